"""What a person's eye looks like in every picture of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from irisdex.core.arrays import Floats
from irisdex.rendering.texture import iris_texture

_IRIS_COLOURS = [(0.2, 0.1, 0.06), (0.4, 0.21, 0.09), (0.5, 0.38, 0.17), (0.36, 0.42, 0.3), (0.33, 0.44, 0.55)]


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """Tones are reflectances from 0 to 1: red, green and blue, or near infrared alone. Lengths are in iris radii."""

    texture: Floats
    iris: Floats
    pupil: Floats
    sclera: Floats
    skin: Floats
    half_width: float
    limbus_softness: float
    limbal_ring: float
    pupil_offset: tuple[float, float]
    lash_length: float
    lash_count: int

    @classmethod
    def of(cls, identity: int, *, colour: bool) -> Self:
        rng = np.random.default_rng([identity, 0])
        texture = iris_texture(rng)
        white, pigment, fairness = rng.uniform(0.5, 0.9), rng.uniform(0.45, 0.85), rng.uniform(0, 1)
        hue = np.array(_IRIS_COLOURS[rng.integers(len(_IRIS_COLOURS))]) * rng.uniform(0.8, 1.3)
        black = rng.uniform(0.02, 0.14)
        if colour:
            skin = np.array([0.38, 0.24, 0.17]) + fairness * np.array([0.55, 0.52, 0.5])
            tones = [hue, np.minimum(black * np.array([1.2, 1.2, 1.4]), hue[0] / 2), [0.9, 0.85, 0.82], skin]
        else:
            tones = [[white * pigment], [black * white], [white], [white * (0.8 + 0.45 * fairness)]]
        iris, pupil, sclera, skin = (np.asarray(tone, np.float32) for tone in tones)
        return cls(
            texture,
            iris,
            pupil,
            sclera,
            skin,
            half_width=rng.uniform(2.0, 2.7),
            limbus_softness=rng.uniform(0.05, 0.16),
            limbal_ring=rng.uniform(0, 0.6 if colour else 0.2),
            pupil_offset=(rng.normal(0, 0.035), rng.normal(0, 0.025)),
            lash_length=rng.uniform(0.25, 0.7),
            lash_count=int(rng.integers(30, 110)),
        )
