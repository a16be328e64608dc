"""The YOLO paper's code: local binary patterns of the equalised strip."""

from collections.abc import Callable
from functools import partial
from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Flags, Floats
from irisdex.core.capture import LocatedEye
from irisdex.core.template import ANGLES, RINGS, Template
from irisdex.encoding.gates import check_own_texture, checked_strip, checked_template
from irisdex.strip import COLUMNS, along_rings, without_shading

_SHADING = 14
_STEP = COLUMNS // ANGLES
_SEEN = 0.8

INNER, AHEAD, OUTER, BEHIND, INNER_AHEAD, OUTER_AHEAD, OUTER_BEHIND, INNER_BEHIND = range(8)
_NEIGHBOURS = ((-1, 0), (0, 1), (1, 0), (0, -1), (-1, 1), (1, 1), (1, -1), (-1, -1))
_PLANES = [AHEAD, INNER_AHEAD, OUTER_AHEAD, OUTER, BEHIND, INNER_BEHIND, OUTER_BEHIND, OUTER]
"""A code's planes come in mirrored pairs. The inner bit is the outer one of the ring before, inverted, so that one
stands for both."""


class LbpEncoder:
    def __init__(self, recipe: str) -> None:
        self._recipe = recipe

    def encode(self, eye: LocatedEye) -> Template:
        strip = checked_strip(eye)
        bits, seen = checked_patterns(eye, strip)
        return checked_template(self._recipe, np.concatenate([bits, seen[None]]), strip)


def checked_patterns(eye: LocatedEye, strip: Bytes) -> tuple[Flags, Flags]:
    """The planes of a code, and its mask, if they show the iris's own texture."""
    bits, seen = strip_patterns(strip, improved=True, level=True)
    check_own_texture(eye, bits[_PLANES], seen)
    return bits[_PLANES], seen


def patterns(at: Callable[[int, int], Floats], *, improved: bool) -> Flags:
    """Eight planes of bits, in the order of their names above. `at` gives the picture moved by a row and a column.

    A neighbour is compared with the centre. If `improved`, a corner is compared with the mean of the two beside it.
    """
    return np.stack(
        [
            at(row, column) >= ((at(row, 0) + at(0, column)) / 2 if improved and row and column else at(0, 0))
            for row, column in _NEIGHBOURS
        ]
    )


def strip_patterns(strip: Bytes, *, improved: bool, level: bool) -> tuple[Flags, Flags]:
    """The bits of each cell, and whether it is seen. With `level`, slow changes of light are taken out first."""
    light, visible = (
        cast(Floats, cv2.resize(plane.astype(np.float32), (COLUMNS, RINGS + 2), interpolation=cv2.INTER_AREA))
        for plane in (cv2.equalizeHist(strip[0]), strip[1] / 255)
    )
    light = along_rings(without_shading(light, visible, _SHADING) if level else light, 1)

    def at(picture: Floats, row: int, column: int) -> Floats:
        return np.roll(picture, -column * _STEP, 1)[1 + row :][:RINGS, _STEP // 2 :: _STEP]

    seen = np.min([at(visible, 0, column) for column in (-1, 0, 1)], 0) > _SEEN
    return patterns(partial(at, light), improved=improved), seen
