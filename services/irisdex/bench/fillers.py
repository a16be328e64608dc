"""Codes to fill a large gallery with. They support no claim about accuracy."""

from collections.abc import Iterator, Sequence

import numpy as np

from irisdex.core.arrays import Bytes
from irisdex.core.packing import stack
from irisdex.core.template import ANGLES, Template
from irisdex.matching.similarity import similarity

_ALIKE = 0.02
"""The share of the donors, those who look most like the first, that a filler's second arc comes from."""
_LEAST_ALIKE = 4
_MATE = 3
"""Times the median score."""
_SHORTEST, _LONGEST = ANGLES // 8, ANGLES // 3
_UNRELATED_PIECES = 8
_AT_ONCE = 2**14


class Fillers:
    """Random bits would score far below real strangers, and so flatter the shortlist. These are made of real arcs."""

    def __init__(self, donors: Sequence[Template]) -> None:
        scores = similarity(donors, donors)
        scores[scores > _MATE * np.median(scores)] = -np.inf
        self._codes = stack(donors)
        self._alike = np.argsort(-scores, 1)[:, : max(round(_ALIKE * len(donors)), _LEAST_ALIKE)]

    def strangers(self, count: int, seed: int) -> Iterator[Bytes]:
        """Batches that score as strangers do against anybody but a donor: each is one's code, with an arc of another's.

        More seams, or arcs that were moved, would narrow the spread. So many of these match each other.
        """
        for size, rng in _batches(count, seed):
            first = rng.integers(len(self._codes), size=size)
            second = self._alike[first, rng.integers(self._alike.shape[1], size=size)]
            start, length = rng.integers(ANGLES, size=(size, 1, 1)), rng.integers(_SHORTEST, _LONGEST, (size, 1, 1))
            yield np.where((np.arange(ANGLES) - start) % ANGLES < length, self._codes[second], self._codes[first])

    def unrelated(self, count: int, seed: int) -> Iterator[Bytes]:
        """Batches that do not match each other, for deduplication. They score a tenth lower than strangers."""
        arcs = np.lib.stride_tricks.sliding_window_view(self._codes, ANGLES // _UNRELATED_PIECES, 2)
        for size, rng in _batches(count, seed):
            donors, places = (rng.integers(arcs.shape[axis], size=(size, _UNRELATED_PIECES)) for axis in (0, 2))
            yield arcs[donors, :, places].transpose(0, 2, 1, 3).reshape(size, -1, ANGLES)


def as_templates(batches: Iterator[Bytes], recipe: str) -> list[Template]:
    return [Template(recipe, code.tobytes()) for codes in batches for code in codes]


def _batches(count: int, seed: int) -> Iterator[tuple[int, np.random.Generator]]:
    rng = np.random.default_rng(seed)
    return ((min(_AT_ONCE, count - start), rng) for start in range(0, count, _AT_ONCE))
