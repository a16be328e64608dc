"""Scenes from the owners' masks. A mask shows what is visible, so the boundaries have to be fitted to it."""

from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles, Flags
from irisdex.core.geometry import Boundaries, Ellipse
from irisdex.evaluation.masks import IRIS, PUPIL, SCLERA, has_classes, iris_of, read_mask
from irisdex.imaging import circle_through
from irisdex.training.corpus import Photo
from irisdex.training.scenes import Scene

_ROUNDNESS = 0.004
"""How strongly an ellipse is drawn to a circle, which settles it when only a short arc can be seen."""
_NEAR = np.ones((7, 7), np.uint8)


def marked_scene(photo: Photo) -> Scene | None:
    """Nothing where no boundaries fit the mask."""
    assert photo.entry.mask
    pixels, mask = photo.frame().pixels, read_mask(photo.entry.mask)
    visible = iris_of(mask, pixels.shape)
    classes = has_classes(mask) and mask.shape == pixels.shape
    boundaries = _from_classes(mask) if classes else _from_ring(visible)
    shows_pupil = not classes or bool((mask == PUPIL).any())
    return Scene(pixels, visible, boundaries, True, shows_pupil).compact() if boundaries else None


def _from_classes(mask: Bytes) -> Boundaries | None:
    """The limbus is where iris meets sclera, and the pupil's edge where it meets iris."""
    iris = _ellipse(mask >= IRIS, mask == SCLERA)
    if not iris:
        return None
    if not (mask == PUPIL).any():
        return Boundaries(Ellipse(iris.x, iris.y, *(0.4 * axis for axis in (iris.xx, iris.xy, iris.yy))), iris)
    pupil = _ellipse(mask == PUPIL, mask == IRIS)
    return Boundaries(pupil, iris) if pupil and pupil.radius < 0.9 * iris.radius else None


def _ellipse(region: Flags, neighbour: Flags) -> Ellipse | None:
    """Through the edge that the two share or, where that is too little to go by, through the whole outline."""
    return _through_edge(region, neighbour) or _through_edge(region, ~region)


def _through_edge(region: Flags, neighbour: Flags) -> Ellipse | None:
    """Nothing unless it holds the region, and is not far larger."""
    edge = region & (cv2.erode(region.view(np.uint8), _NEAR[:3, :3]) == 0)
    points = np.argwhere(edge & (cv2.dilate(neighbour.view(np.uint8), _NEAR) > 0))[:, ::-1]
    if len(points) < 20:
        return None
    inside = np.argwhere(region)[:, ::-1]
    middle, unit = inside.mean(0), np.sqrt(len(inside) / np.pi)
    x, y = ((points - middle) / unit).T
    terms = np.c_[x * x - y * y, 2 * x * y, 2 * x, 2 * y, np.ones(len(x))]
    ridge = np.diag([_ROUNDNESS * len(x)] * 2 + [1e-6] * 3)
    a, b, c, d, e = np.linalg.solve(terms.T @ terms + ridge, terms.T @ (x * x + y * y))
    if np.hypot(a, b) > 0.8:
        return None
    form = np.array([[1 - a, -b], [-b, 1 + a]])
    centre = np.linalg.solve(form, (c, d))
    size = (e + centre @ form @ centre) * (1 + 1 / unit)  # The edge's pixels are half a pixel inside it.
    x, y = middle + unit * centre
    ellipse = Ellipse.from_spread(x, y, np.linalg.inv(form) * size * unit**2)
    depth = np.hypot(*np.linalg.solve(ellipse.stretch, (inside - (ellipse.x, ellipse.y)).T))
    return ellipse if (depth > 1.08).mean() < 0.06 and ellipse.radius < 1.9 * unit else None


def _from_ring(visible: Bytes) -> Boundaries | None:
    outlines, tree = cv2.findContours((visible > 127).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    holes = [outline for index, outline in enumerate(outlines) if tree[0, index, 3] >= 0 and len(outline) > 20]
    if not holes:
        return None
    pupil = _hole_ellipse(cast(Bytes, max(holes, key=cv2.contourArea)))
    iris = _limbus_circle(max(outlines, key=cv2.contourArea)[:, 0].astype(np.float64), pupil, visible.shape)
    return Boundaries(pupil, iris) if iris else None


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
        circle = circle_through(points[near])
        near = np.abs(np.hypot(*(points - (circle.x, circle.y)).T) - circle.radius) < tolerance * circle.radius
    circle = Ellipse.circle(circle.x, circle.y, circle.radius + 0.5)
    return circle if circle.distance_to(pupil) < 0.15 * circle.radius else None
