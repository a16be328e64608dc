"""The pixel operations that several stages share."""

from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles, Flags, Floats
from irisdex.core.capture import Masks
from irisdex.core.geometry import Ellipse, Window

_SURE = 128
_EDGE_WIDTH = 2.0
_EDGE = np.ones((5, 5), np.uint8)


def cut(pixels: Bytes, window: Window, size: int) -> Bytes:
    """A picture of `window`, `size` pixels across and free of aliasing. Beyond the frame, its edge is repeated."""
    height, width = pixels.shape[:2]
    left, top = min(max(window.left, 0), width - 1), min(max(window.top, 0), height - 1)
    inside = pixels[top : max(window.top + window.side, top + 1), left : max(window.left + window.side, left + 1)]
    # Shrink by a whole factor first: that is the fast case of area averaging, and it bounds the work that follows.
    factor = max(1, min(round(window.side / size), *inside.shape[:2]))
    if factor > 1:
        rows, columns = inside.shape[0] // factor, inside.shape[1] // factor
        whole = inside[: rows * factor, : columns * factor]
        inside = cast(Bytes, cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))
    affine = window.to_frame(size)
    affine[:, 2] -= (left + (factor - 1) / 2, top + (factor - 1) / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(Bytes, cv2.warpAffine(inside, affine / factor, (size, size), None, flags, cv2.BORDER_REPLICATE))


def fitted(pixels: Bytes, size: tuple[int, int]) -> tuple[Bytes, tuple[int, int]]:
    """The picture in the top left of a black one with so many rows and columns, and how many of those it fills."""
    zoom = min(size[0] / pixels.shape[0], size[1] / pixels.shape[1])
    rows, columns = (max(round(length * zoom), 1) for length in pixels.shape[:2])
    canvas = np.zeros((*size, *pixels.shape[2:]), np.uint8)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    canvas[:rows, :columns] = cv2.resize(pixels, (columns, rows), interpolation=method)
    return canvas, (rows, columns)


def resizing(old: tuple[int, ...], new: tuple[int, ...]) -> Doubles:
    """The 2x3 affine map from a picture of one shape to the same picture, resized to another."""
    x, y = new[1] / old[1], new[0] / old[0]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]])


def blobs(likelihood: Bytes, most: int = 1) -> list[Ellipse]:
    """The largest regions of a soft map, each as the ellipse with the same area, centre and second moments."""
    outlines, _ = cv2.findContours((likelihood >= _SURE).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    found = []
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:most]:
        region = np.zeros_like(likelihood)
        cv2.drawContours(region, [outline], 0, (255,), cv2.FILLED)
        # The soft edge lies on both sides of the outline, and is what places the boundary between pixels.
        moments = cv2.moments(cv2.bitwise_and(likelihood, cv2.dilate(region, _EDGE)))
        mass = moments["m00"]
        shape = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / mass
        shape += np.eye(2) / 12
        shape *= mass / 255 / np.pi / np.sqrt(shape[0, 0] * shape[1, 1] - shape[0, 1] ** 2)
        found.append(Ellipse.from_spread(moments["m10"] / mass, moments["m01"] / mass, shape))
    return found


def visible_iris(masks: Masks, shape: tuple[int, ...], from_frame: Doubles | None = None) -> Bytes:
    """The map of the visible iris, laid over the frame or over the picture that `from_frame` makes of it."""
    affine = masks.window.to_frame(len(masks.visible))
    if from_frame is not None:
        affine = from_frame @ np.vstack([affine, (0, 0, 1)])
    return cast(Bytes, cv2.warpAffine(masks.visible, affine, shape[::-1]))


def outward(ellipse: Ellipse, shape: tuple[int, ...]) -> Floats:
    """For each pixel: 0 at the centre of the ellipse, and 1 on its outline."""
    area = ellipse.radius**2
    a, b, c = float(ellipse.yy / area), float(-ellipse.xy / area), float(ellipse.xx / area)
    x = np.arange(shape[1], dtype=np.float32) - float(ellipse.x)
    y = np.arange(shape[0], dtype=np.float32)[:, None] - float(ellipse.y)
    return cast(Floats, cv2.magnitude(a * x + b * y, b * x + c * y))


def disc(ellipse: Ellipse, size: int) -> Floats:
    """A square map that is 1 inside the ellipse, with a soft edge."""
    inward = (1 - outward(ellipse, (size, size))) * np.float32(ellipse.radius / _EDGE_WIDTH)
    return cast(Floats, np.clip(inward + 0.5, 0, 1))


def circle_through(points: Doubles) -> Ellipse:
    """By least squares."""
    x, y, rest = np.linalg.lstsq(np.c_[2 * points, np.ones(len(points))], (points**2).sum(1))[0].tolist()
    return Ellipse.circle(x, y, float(np.sqrt(rest + x * x + y * y)))


def convex_hull(region: Flags) -> Bytes:
    """1 inside it, and 0 outside."""
    hull = np.zeros(region.shape, np.uint8)
    if (points := cv2.findNonZero(region.view(np.uint8))) is not None:
        cv2.fillConvexPoly(hull, cv2.convexHull(points), (1,))
    return hull
