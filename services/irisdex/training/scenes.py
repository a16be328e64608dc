"""Labelled pictures for the segmenter: from the owners' masks, and from the renderer."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles
from irisdex.core.geometry import Boundaries, Ellipse
from irisdex.ingest.decoding import decode
from irisdex.ingest.sources import read_image
from irisdex.rendering import Shot, render_eye
from irisdex.training.corpus import Photo

_KEPT_RADIUS = 56
_RENDERED_IDENTITIES = 10**6
"""Training's rendered eyes start here, clear of those in the demo and the tests."""


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    pixels: Bytes
    visible: Bytes
    boundaries: Boundaries

    @classmethod
    def compact(cls, pixels: Bytes, visible: Bytes, boundaries: Boundaries) -> Self:
        """Shrunk to little more than the detail that a close-up can show."""
        return cls(pixels, visible, boundaries).scaled(min(1, _KEPT_RADIUS / boundaries.iris.radius))

    def scaled(self, zoom: float) -> Self:
        height, width = self.pixels.shape
        size = max(round(width * zoom), 1), max(round(height * zoom), 1)
        x, y = size[0] / width, size[1] / height
        pixels, visible = (
            cast(Bytes, cv2.resize(plane, size, interpolation=cv2.INTER_AREA)) for plane in (self.pixels, self.visible)
        )
        return type(self)(
            pixels, visible, self.boundaries.transformed(np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]]))
        )


def rendered_scene(number: int, *, shut: bool = False) -> Scene:
    rng = np.random.default_rng([number, 3])
    radius = rng.uniform(44, 60)
    width = round(radius * rng.uniform(3, 9))
    askance = 25 if rng.random() < 0.25 else 8
    shot = Shot(
        seed=number,
        width=width,
        height=max(round(width * 0.75), round(2.4 * radius)),
        radius=radius,
        offset=(rng.normal(0, 0.08 * width), rng.normal(0, 0.05 * width)),
        dilation=rng.uniform(0.17, 0.68),
        rotation=rng.normal(0, 4),
        gaze=(1.5 * rng.uniform(-askance, askance), rng.uniform(-askance, askance)),
        openness=rng.uniform(0, 0.08) if shut else rng.uniform(0.48, 1.25),
        blur=rng.uniform(0.3, 1.0),
        colour=rng.random() < 0.35,
        glasses=rng.random() < 0.3,
    )
    eye = render_eye(_RENDERED_IDENTITIES + number, shot)
    return Scene(decode(read_image(eye.pixels)).pixels, eye.visible, eye.boundaries)


def marked_scene(photo: Photo) -> Scene | None:
    """Boundaries fitted to the mask of the visible iris; nothing where they do not fit it."""
    assert photo.mask
    pixels = photo.frame().pixels
    mask = cv2.resize(decode(read_image(photo.mask)).pixels, pixels.shape[::-1], interpolation=cv2.INTER_LINEAR)
    inside = (mask > 127).view(np.uint8)
    outlines, tree = cv2.findContours(inside, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    holes = [outline for index, outline in enumerate(outlines) if tree[0, index, 3] >= 0 and len(outline) > 20]
    if not holes:
        return None
    pupil = _hole_ellipse(cast(Bytes, max(holes, key=cv2.contourArea)))
    iris = _limbus_circle(max(outlines, key=cv2.contourArea)[:, 0].astype(np.float64), pupil, pixels.shape)
    return Scene.compact(pixels, cast(Bytes, mask), Boundaries(pupil, iris)) if iris else None


def _hole_ellipse(outline: Bytes) -> Ellipse:
    (x, y), axes, degrees = cv2.fitEllipse(outline)
    turn = cv2.getRotationMatrix2D((0, 0), -degrees, 1)[:, :2]
    # An outline runs through the last pixels of the mask, half a pixel from its edge.
    return Ellipse.from_spread(x, y, turn @ np.diag((np.array(axes) / 2 - 0.5) ** 2) @ turn.T)


def _limbus_circle(outline: Doubles, pupil: Ellipse, shape: tuple[int, ...]) -> Ellipse | None:
    """Start from the sides, which lids spare, then take in every point that lies near the circle."""
    points = outline[(outline > 1).all(1) & (outline < np.array(shape[::-1]) - 2).all(1)]
    across, down = (points - (pupil.x, pupil.y)).T
    near = (down > -0.25 * np.abs(across)) & (down < 0.6 * np.abs(across))
    for tolerance in (0.06, 0.04, 0.03, 0.03):
        if min((near & (across < 0)).sum(), (near & (across > 0)).sum()) < 20:
            return None
        chosen = points[near]
        x, y, rest = np.linalg.lstsq(np.c_[2 * chosen, np.ones(len(chosen))], (chosen**2).sum(1))[0]
        radius = np.sqrt(rest + x * x + y * y)
        near = np.abs(np.hypot(*(points - (x, y)).T) - radius) < tolerance * radius
    circle = Ellipse.circle(float(x), float(y), float(radius) + 0.5)
    return circle if circle.distance_to(pupil) < 0.15 * circle.radius else None
