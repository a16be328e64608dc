"""Light that comes back from the cornea and from spectacles. Pictures are (height, width, channels), 1 for white."""

import cv2
import numpy as np

from irisdex.core.arrays import Floats
from irisdex.core.geometry import Boundaries, Ellipse


def add_glints(picture: Floats, eye: Boundaries, opening: Floats, rng: np.random.Generator, *, colour: bool) -> None:
    """One lamp, a pair, or a ring of them; in visible light, sometimes a window too."""
    light = np.zeros(picture.shape[:2], np.float32)
    radius = eye.iris.radius
    centre = np.array([eye.pupil.x, eye.pupil.y]) + rng.normal(0, 0.12, 2) * radius
    lamps = int(rng.choice([1, 2, 2, 8, 24]))
    spread, size = rng.uniform(0.08, 0.2) * radius, rng.uniform(0.02, 0.07 if lamps < 3 else 0.03) * radius
    for angle in np.arange(lamps) * 2 * np.pi / lamps:
        x, y = centre + spread * np.array([np.cos(angle), np.sin(angle)])
        cv2.circle(light, (round(x), round(y)), max(1, round(size)), (1.5,), cv2.FILLED)
    if colour and rng.random() < 0.5:
        _patch(light, centre + rng.normal(0, 0.3, 2) * radius, rng.uniform(0.1, 0.45) * radius, 0.25, rng)
    picture += (light * opening)[..., None]


def add_glasses(picture: Floats, iris: Ellipse, rng: np.random.Generator) -> None:
    """A rim, haze, and the glare of the lamps on the lens."""
    radius, centre = iris.radius, np.array([iris.x, iris.y])
    x, y = centre + rng.normal(0, 0.5, 2) * radius
    axes = round(radius * rng.uniform(2.8, 4.5)), round(radius * rng.uniform(1.3, 2.6))
    tone = float(rng.choice([0.03, 0.1, 0.7]))
    thickness = max(1, round(radius * rng.uniform(0.03, 0.3)))
    cv2.ellipse(picture, (round(x), round(y)), axes, rng.uniform(-8, 8), 0, 360, (tone,) * 3, thickness)
    light = np.zeros(picture.shape[:2], np.float32)
    for _ in range(rng.integers(1, 5)):
        _patch(light, centre + rng.normal(0, 1.3, 2) * radius, rng.uniform(0.15, 0.7) * radius, 3, rng)
    halo = cv2.blur(cv2.blur(light, (round(radius / 3) + 1,) * 2), (round(radius / 3) + 1,) * 2)
    picture += (light + rng.uniform(0.05, 0.3) * halo + rng.uniform(0, 0.08))[..., None]


def _patch(light: Floats, centre: Floats, side: float, brightness: float, rng: np.random.Generator) -> None:
    corners = cv2.boxPoints((centre.tolist(), (side, side * rng.uniform(0.6, 1.4)), rng.uniform(-20, 20)))
    cv2.fillConvexPoly(light, np.rint(corners).astype(np.int32), (brightness * rng.uniform(0.3, 1),))
