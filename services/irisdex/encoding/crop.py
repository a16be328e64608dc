"""KEYE's picture of an iris: the square around it, black wherever it is not seen, and its turned copies."""

from typing import cast

import cv2

from irisdex.core.arrays import Bytes
from irisdex.core.capture import LocatedEye
from irisdex.core.geometry import Window
from irisdex.imaging import cut, visible_iris

CROP = 300
TURNS = (-60, -40, -20, 20, 40, 60)
"""Degrees."""


def square(eye: LocatedEye) -> Window:
    iris = eye.boundaries.iris
    return Window.around(iris.x, iris.y, 2 * iris.radius)


def masked_crop(eye: LocatedEye) -> Bytes:
    """(CROP, CROP, 3)"""
    window = square(eye)
    visible = visible_iris(eye.masks, (CROP, CROP), window.from_frame(CROP)) > 127
    return cut(eye.frame.rgb, window, CROP) * visible[..., None]


def turned(crop: Bytes, degrees: float) -> Bytes:
    affine = cv2.getRotationMatrix2D(((CROP - 1) / 2,) * 2, degrees, 1)
    return cast(Bytes, cv2.warpAffine(crop, affine, (CROP, CROP)))
