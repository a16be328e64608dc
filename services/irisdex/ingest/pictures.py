"""Pictures of one eye: to store, and to show what was found."""

from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles
from irisdex.core.capture import Frame, LocatedEye
from irisdex.core.geometry import Window
from irisdex.imaging import cut, fitted, outward, visible_iris
from irisdex.strip import unwrap

_SIDE = 400
_PUPIL, _IRIS, _HIDDEN = (255, 200, 60), (80, 220, 255), (150, 40, 210)
"""Blue, green and red."""
_SUBPIXEL_BITS = 4


def eye_alone(eye: LocatedEye) -> bytes:
    iris = eye.boundaries.iris
    left, top = max(round(iris.x - 2.2 * iris.radius), 0), max(round(iris.y - 1.65 * iris.radius), 0)
    part = np.s_[top : round(iris.y + 1.65 * iris.radius), left : round(iris.x + 2.2 * iris.radius)]
    pixels = eye.frame.pixels[part] if eye.frame.colour is None else eye.frame.colour[part][..., ::-1]
    return cv2.imencode(".png", pixels)[1].tobytes()


def outlined(eye: LocatedEye) -> bytes:
    """The iris and what is near it, with both boundaries drawn, and its hidden part tinted."""
    window = Window.around(eye.boundaries.iris.x, eye.boundaries.iris.y, 2.9 * eye.boundaries.iris.radius)
    grey, affine = cut(eye.frame.pixels, window, _SIDE), window.from_frame(_SIDE)
    boundaries = eye.boundaries.transformed(affine)
    ring = (outward(boundaries.iris, grey.shape) < 1) & (outward(boundaries.pupil, grey.shape) > 1)
    picture = _tinted(grey, ring * (1 - visible_iris(eye.masks, grey.shape, affine) / 255))
    for ellipse, colour in ((boundaries.pupil, _PUPIL), (boundaries.iris, _IRIS)):
        points = (ellipse.points(np.linspace(0, 2 * np.pi, 90)).T * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(picture, [points], True, colour, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
    return cv2.imencode(".jpg", picture)[1].tobytes()


def unwrapped(eye: LocatedEye) -> bytes:
    """Its contrast is stretched."""
    light, visible = unwrap(eye)
    low, high = np.percentile(light[visible >= min(visible.max(), 128)], (1, 99))
    stretched = np.interp(light, (low, max(high, low + 1)), (0, 255)).astype(np.uint8)
    return cv2.imencode(".png", _tinted(stretched, 1 - visible / 255))[1].tobytes()


def thumbnail(frame: Frame) -> bytes:
    canvas, (rows, columns) = fitted(frame.pixels, (_SIDE, _SIDE))
    return cv2.imencode(".jpg", canvas[:rows, :columns])[1].tobytes()


def _tinted(grey: Bytes, hidden: Doubles) -> Bytes:
    share = 0.55 * hidden[..., None]
    return cast(Bytes, (grey[..., None] * (1 - share) + share * _HIDDEN).astype(np.uint8))
