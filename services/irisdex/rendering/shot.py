"""Everything about a picture of an eye that is not its identity."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, slots=True)
class Shot:
    seed: int = 0
    """Picks the lashes, glints, shading and sensor noise."""
    width: int = 640
    height: int = 480
    radius: float = 105.0
    """Of the iris, in pixels."""
    offset: tuple[float, float] = (0.0, 0.0)
    """Of the iris from the middle of the picture, in pixels."""
    dilation: float = 0.38
    """Pupil radius over iris radius."""
    rotation: float = 0.0
    """Degrees clockwise."""
    gaze: tuple[float, float] = (0.0, 0.0)
    """Degrees to the right and down."""
    openness: float = 0.85
    """0 is shut; from about 1.15 the lids clear the iris."""
    blur: float = 0.8
    """The standard deviation, in pixels."""
    noise: float = 1.5
    """The standard deviation, in grey levels."""
    colour: bool = False
    """Visible light and three channels, in place of near infrared and one."""
    glasses: bool = False

    @classmethod
    def typical(cls, seed: int, *, colour: bool = False) -> Self:
        """A cooperative person in front of an iris camera."""
        rng = np.random.default_rng([seed, 1])
        return cls(
            seed=seed,
            radius=rng.uniform(92, 118),
            offset=(rng.uniform(-60, 60), rng.uniform(-40, 40)),
            dilation=rng.uniform(0.3, 0.48),
            rotation=rng.uniform(-6, 6),
            gaze=(rng.uniform(-5, 5), rng.uniform(-4, 4)),
            openness=rng.uniform(0.75, 1.05),
            blur=rng.uniform(0.6, 1.2),
            colour=colour,
        )
