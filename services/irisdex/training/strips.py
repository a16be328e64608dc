"""The encoder's training examples: strips of real eyes, under other cameras and imperfect boundaries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Flags
from irisdex.core.capture import Frame, LocatedEye
from irisdex.core.errors import InvalidManifest
from irisdex.core.geometry import Boundaries, Ellipse, Window
from irisdex.encoding.strip import COLUMNS, ROWS, mirrored, unwrap
from irisdex.imaging import cut
from irisdex.inference.session import Session
from irisdex.parallel import in_parallel
from irisdex.rendering.reflections import add_glasses, add_glints
from irisdex.training.camera import Camera
from irisdex.training.corpus import Photo
from irisdex.training.labelling import locate
from irisdex.training.spoiling import Fault, random_fault

EYES_PER_GROUP = 8
GROUPS = 4
SHOTS = 3

Mates = list[LocatedEye]
"""The images of one eye."""

_MARGIN = 1.12
_MOST_RADIUS = 110


def located_eyes(photos: Sequence[Photo], session: Session) -> list[list[Mates]]:
    """For each camera, its eyes that have two images or more, cropped to the iris."""

    def crop(photo: Photo) -> LocatedEye | None:
        eye = locate(photo, session)
        return eye and _cropped(eye)

    cameras: dict[str, dict[tuple[str, str, str], Mates]] = defaultdict(lambda: defaultdict(list))
    for photo, eye in zip(photos, in_parallel(crop, photos), strict=True):
        if eye:
            cameras[photo.camera][photo.eye].append(eye)
    paired = [[mates for mates in eyes.values() if len(mates) > 1] for eyes in cameras.values()]
    if enough := [eyes for eyes in paired if len(eyes) >= EYES_PER_GROUP * GROUPS]:
        return enough
    raise InvalidManifest(
        f"too few eyes to train on: some camera needs {EYES_PER_GROUP * GROUPS} with two usable images"
    )


def _cropped(eye: LocatedEye) -> LocatedEye:
    iris = eye.boundaries.iris
    window = Window.around(iris.x, iris.y, 2 * _MARGIN * max(iris.xx, iris.yy))
    size = round(window.side * min(1, _MOST_RADIUS / iris.radius))
    zoom, old = size / window.side, eye.masks.window
    moved = Window(round((old.left - window.left) * zoom), round((old.top - window.top) * zoom), round(old.side * zoom))
    return LocatedEye(
        Frame(cut(eye.frame.pixels, window, size)),
        replace(eye.masks, window=moved),
        eye.boundaries.transformed(window.from_frame(size)),
    )


def draw_batch(cameras: Sequence[Sequence[Mates]], rng: np.random.Generator) -> tuple[Bytes, Flags]:
    """Strips of GROUPS x EYES_PER_GROUP different eyes, SHOTS of each in a row; and which of them are spoilt.

    The eyes of a group share a camera, real and simulated: strangers are most alike when only their irises differ.
    """
    shares = np.array([len(eyes) for eyes in cameras]) ** 0.75
    unused = [iter(rng.permutation(len(eyes))) for eyes in cameras]
    strips, spoilt = [], []
    for group, source in enumerate(rng.choice(len(cameras), GROUPS, p=shares / shares.sum())):
        camera, fault = Camera.random(rng, most_blur=2.2), random_fault(rng)
        mirror = rng.random() < 0.5
        for _ in range(EYES_PER_GROUP):
            mates = cameras[source][next(unused[source])]
            for index in np.resize(rng.permutation(len(mates)), SHOTS):
                spoilt.append(group == 0 and rng.random() < 0.7)
                own = camera if rng.random() < 0.8 else Camera.random(rng, most_blur=1.8)
                strip = _strip(mates[index], own, fault if spoilt[-1] else None, rng)
                strips.append(mirrored(strip) if mirror else strip)
    return np.stack(strips), np.array(spoilt)


def _strip(eye: LocatedEye, camera: Camera, fault: Fault | None, rng: np.random.Generator) -> Bytes:
    picture = np.divide(eye.frame.pixels, 255, dtype=np.float32)
    if rng.random() < 0.08:
        add_glasses(picture[..., None], eye.boundaries.iris, rng)
    if rng.random() < 0.15:
        add_glints(picture[..., None], eye.boundaries, np.ones_like(picture), rng, colour=rng.random() < 0.3)
    error = eye.boundaries.iris.radius * rng.uniform(0, 1)
    boundaries = Boundaries(
        _jolt(eye.boundaries.pupil, 0.007 * error, rng), _jolt(eye.boundaries.iris, 0.018 * error, rng)
    )
    strip = unwrap(LocatedEye(Frame(camera.shoot(fault(picture) if fault else picture, rng)), eye.masks, boundaries))
    if rng.random() < 0.1:
        _occlude(strip, rng)
    return np.roll(strip, rng.integers(-3, 4), 2)


def _jolt(ellipse: Ellipse, spread: float, rng: np.random.Generator) -> Ellipse:
    x, y, size, wide, skew = (float(value) for value in rng.normal(0, spread, 5) * (1, 1, 1, 0.5, 0.5))
    return Ellipse(ellipse.x + x, ellipse.y + y, ellipse.xx + size + wide, ellipse.xy + skew, ellipse.yy + size - wide)


def _occlude(strip: Bytes, rng: np.random.Generator) -> None:
    """A lower lid or a drooping upper one."""
    lid = np.full((ROWS, COLUMNS), 255, np.uint8)
    axes = int(rng.uniform(0.08, 0.22) * COLUMNS), int(rng.uniform(0.4, 1.2) * ROWS)
    cv2.ellipse(lid, (COLUMNS // 2, ROWS), axes, 0, 0, 360, (0,), cv2.FILLED)
    strip[1] &= cast(Bytes, np.roll(lid, rng.choice([0, COLUMNS // 2]), 1))
