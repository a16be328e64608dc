"""Codes to fill a large gallery with. They support no claim about accuracy."""

from collections.abc import Iterator

import numpy as np

from irisdex.core.arrays import Bytes
from irisdex.core.template import ANGLES, PLANES

_PIECES = 4
_AT_ONCE = 2**14


def fillers(eyes: Bytes, count: int, rng: np.random.Generator) -> Iterator[Bytes]:
    """Batches of codes, spliced from arcs of `eyes` and given the mask of one.

    Random bits would score far below real strangers, and so flatter the shortlist. These keep the likeness between
    neighbouring bits that makes strangers' scores spread.
    """
    width = ANGLES // _PIECES
    wrapped = np.concatenate([eyes[:, :PLANES], eyes[:, :PLANES, : width - 1]], 2)
    arcs = np.lib.stride_tricks.sliding_window_view(wrapped, width, 2).transpose(0, 2, 1, 3).reshape(-1, PLANES, width)
    arcs = np.concatenate([arcs, ~arcs])
    for start in range(0, count, _AT_ONCE):
        codes = eyes[rng.integers(len(eyes), size=min(_AT_ONCE, count - start))]
        for piece in range(_PIECES):
            codes[:, :PLANES, piece * width : (piece + 1) * width] = arcs[rng.integers(len(arcs), size=len(codes))]
        yield codes
