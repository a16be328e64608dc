"""The encoder's training examples: strips of real eyes, under other cameras and imperfect boundaries."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irisdex.core.arrays import Bytes, Flags
from irisdex.core.geometry import Boundaries, Ellipse
from irisdex.inference.session import Session
from irisdex.rendering.reflections import add_glasses, add_glints
from irisdex.strip import unwrap
from irisdex.training import lids
from irisdex.training.camera import Camera
from irisdex.training.corpus import Picture
from irisdex.training.labelling import locate
from irisdex.training.scenes import Scene
from irisdex.training.spoiling import Fault, random_fault
from irisdex.training.workers import in_workers

SHOTS = 3
_EYES_PER_GROUP = 8
_SPOILT_EVERY = 4
"""Groups."""
_MOST_RADIUS = 110
_AS_TAKEN = 0.3
FULL_BATCH_EYES = _EYES_PER_GROUP * _SPOILT_EVERY

Mates = list[Scene]
"""The images of one eye."""


def located_eyes(eyes: Sequence[Sequence[Picture]], session: Session) -> list[Mates]:
    """Those that have two usable images or more, cropped to the iris and its lids."""

    def crop(number: int) -> Mates:
        found = filter(None, (locate(photo, session) for photo in eyes[number]))
        return [Scene.of(eye).cropped(1.15, 1.5, 1.15, 1.4).compact(_MOST_RADIUS) for eye in found]

    return [mates for mates in in_workers(crop, range(len(eyes))) if len(mates) > 1]


def draw_batch(
    cameras: Sequence[Sequence[Mates]], size: int, rng: np.random.Generator, *, gently: bool = False
) -> tuple[Bytes, Flags]:
    """About `size` strips of different eyes, SHOTS of each in a row; and which of them are spoilt.

    The eyes come in groups that share a camera, real and simulated: strangers are most alike when only their irises
    differ. With `gently`, some pictures stay as they were taken, and a small iris is blurred less.
    """
    groups = [
        (eyes, group)
        for eyes in cameras
        for group in np.resize(rng.permutation(len(eyes)), (len(eyes) // _EYES_PER_GROUP, _EYES_PER_GROUP))
    ]
    chances = np.array([len(eyes) for eyes, _ in groups]) ** -0.25
    count = min(max(size // (SHOTS * _EYES_PER_GROUP), _SPOILT_EVERY), len(groups))
    strips, spoilt = [], []
    for number, chosen in enumerate(rng.choice(len(groups), count, replace=False, p=chances / chances.sum())):
        (eyes, group), fault, mirror = groups[chosen], random_fault(rng), rng.choice([1, -1])
        camera, radius = Camera.random(rng, most_blur=2.2), _radius(rng)
        for mates in (eyes[index] for index in group):
            for index in np.resize(rng.permutation(len(mates)), SHOTS):
                spoilt.append(number % _SPOILT_EVERY == 0 and rng.random() < 0.7)
                own, own_radius = camera, radius
                if rng.random() >= 0.8:
                    own, own_radius = Camera.random(rng, most_blur=1.8), _radius(rng)
                if gently and not spoilt[-1] and rng.random() < _AS_TAKEN:
                    own, own_radius = Camera(1, 0, 0, 0, None), _MOST_RADIUS
                elif gently:
                    own = replace(own, blur=own.blur * min(mates[index].boundaries.iris.radius / _MOST_RADIUS, 1))
                strips.append(_strip(mates[index], own, own_radius, fault if spoilt[-1] else None, rng)[..., ::mirror])
    return np.stack(strips), np.array(spoilt)


def _radius(rng: np.random.Generator) -> float:
    return rng.uniform(35, 80) if rng.random() < 0.2 else _MOST_RADIUS


def _strip(scene: Scene, camera: Camera, radius: float, fault: Fault | None, rng: np.random.Generator) -> Bytes:
    if rng.random() < 0.12:
        narrow = lids.squinting(scene, rng)
        # Now and then the mask misses the lid, as the segmenter's may.
        scene = narrow if rng.random() < 0.8 else replace(narrow, visible=scene.visible)
    scene = scene.cropped(1.15, 1.1, 1.15, 1.1)
    if radius < _MOST_RADIUS and not fault:
        scene, camera = scene.compact(radius), replace(camera, blur=camera.blur * radius / _MOST_RADIUS)
    picture = np.divide(scene.pixels, 255, dtype=np.float32)
    if rng.random() < 0.08:
        add_glasses(picture[..., None], scene.boundaries.iris, rng)
    if rng.random() < 0.15:
        add_glints(picture[..., None], scene.boundaries, np.ones_like(picture), rng, colour=rng.random() < 0.5)
    error = scene.boundaries.iris.radius * rng.uniform(0, 1)
    boundaries = Boundaries(
        _jolt(scene.boundaries.pupil, 0.007 * error, rng),
        _jolt(scene.boundaries.iris, (0.018 if rng.random() < 0.9 else 0.045) * error, rng),
    )
    pixels = camera.shoot(fault(picture) if fault else picture, rng)
    return np.roll(unwrap(Scene(pixels, scene.visible, boundaries).eye), rng.integers(-3, 4), 2)


def _jolt(ellipse: Ellipse, spread: float, rng: np.random.Generator) -> Ellipse:
    x, y, size, wide, skew = (float(value) for value in rng.normal(0, spread, 5) * (1, 1, 1, 0.5, 0.5))
    return Ellipse(ellipse.x + x, ellipse.y + y, ellipse.xx + size + wide, ellipse.xy + skew, ellipse.yy + size - wide)
