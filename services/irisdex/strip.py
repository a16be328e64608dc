"""Daugman's rubber sheet: the ring between the two boundaries, unwrapped to a rectangle."""

from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles, Floats
from irisdex.core.capture import LocatedEye
from irisdex.core.geometry import Boundaries, Window
from irisdex.imaging import cut

ROWS = 48
COLUMNS = 384

_MOST_RADIUS = 100
"""Larger irises are shrunk to this before they are sampled, or their finest detail would alias."""
_MARGIN = 1.3
_DEPTHS = (np.arange(ROWS) + 0.5) / ROWS


def unwrap(eye: LocatedEye) -> Bytes:
    """Brightness and visibility, shaped (2, ROWS, COLUMNS): from the pupil out, and clockwise from twelve o'clock."""
    pixels, boundaries, masks = eye.frame.pixels, eye.boundaries, eye.masks
    x, y = ring_points(boundaries, np.eye(2, 3))
    in_frame = (x >= 0) & (y >= 0) & (x <= pixels.shape[1] - 1) & (y <= pixels.shape[0] - 1)
    visible = _sample(masks.visible, *ring_points(boundaries, masks.window.from_frame(len(masks.visible)))) * in_frame
    iris = boundaries.iris
    if iris.radius > _MOST_RADIUS * _MARGIN:
        window, size = Window.around(iris.x, iris.y, 2 * _MARGIN * iris.radius), round(2 * _MARGIN * _MOST_RADIUS)
        pixels, (x, y) = cut(pixels, window, size), ring_points(boundaries, window.from_frame(size))
    return np.stack([_sample(pixels, x, y), visible])


def ring_points(boundaries: Boundaries, affine: Doubles, depths: Doubles = _DEPTHS, columns: int = COLUMNS) -> Floats:
    """x and y, each with a row for each depth from the pupil (0) to the limbus (1)."""
    angles = (np.arange(columns) + 0.5) * (2 * np.pi / columns) - np.pi / 2
    inner, outer = (
        (affine[:, :2] @ ellipse.points(angles) + affine[:, 2:]).astype(np.float32)[:, None]
        for ellipse in (boundaries.pupil, boundaries.iris)
    )
    return inner + depths.astype(np.float32)[:, None] * (outer - inner)


def along_rings(values: Floats, width: float) -> Floats:
    """Blurred round the last axis, by a Gaussian of so many columns."""
    reach = round(3 * width)
    wrapped = np.concatenate([values[..., -reach:], values, values[..., :reach]], -1)
    blurred = cv2.GaussianBlur(wrapped.reshape(-1, wrapped.shape[-1]), (2 * reach + 1, 1), width)
    return cast(Floats, blurred[:, reach:-reach].reshape(values.shape))


def without_shading(values: Floats, weights: Floats, width: float) -> Floats:
    """Less the weighted mean of what lies near on the same ring."""
    return values - along_rings(values * weights, width) / (along_rings(weights, width) + 1e-3)


def _sample(pixels: Bytes, x: Floats, y: Floats) -> Bytes:
    return cast(Bytes, cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
