"""The compiled loops behind every score. `irisdex.core.scoring` defines it.

The innermost loop of each kernel runs over LANES templates whose words lie side by side, so that it compiles to vector
instructions on any CPU that has them. The kernels release the interpreter's lock, and each uses one core.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from irisdex.core.arrays import Floats, Indices, Words
from irisdex.core.packing import LANES, MASK, TURNS, WORDS
from irisdex.core.scoring import DAMPING, LEAST_OVERLAP, NO_OVERLAP, SECTORS, SLIP_COST
from irisdex.core.template import PLANES

_CACHE_LINE = 64
_AHEAD = 6
"""Rows."""
_TILE = 2
"""Blocks whose first-pass scores are looked at together, while they are in the nearest cache."""
_MATE = 2.6
"""Times the mean of a template's scores: about one stranger in 100,000 is above it."""


@intrinsic
def _ones(_context: Any, _word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


@intrinsic
def _prefetch(_context: Any, _address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, number = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), number(0), number(3), number(1)])

    return numba.void(numba.int64), generate


@numba.njit(inline="always")
def _fetch_ahead(first: Any, length: int) -> None:
    """Ask for the bytes at that address now, so that they arrive while others are worked on. It cannot fault."""
    for offset in range(0, length, _CACHE_LINE):
        _prefetch(np.int64(first) + offset)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def score_rows(probes: Words, references: Words, rows: Indices, scores: Floats) -> None:
    """scores[p, i] becomes the exact score of probes[p] against references[rows[i]]."""
    block = np.zeros((WORDS, LANES), np.uint64)
    evidence = np.empty((TURNS, SECTORS, LANES), np.int32)
    shared = np.empty((TURNS, LANES), np.int32)
    best = np.empty(LANES, np.float32)
    for start in range(0, len(rows), LANES):
        lanes = min(LANES, len(rows) - start)
        for lane in range(lanes):
            if start + lane + _AHEAD < len(rows):
                _fetch_ahead(references[rows[start + lane + _AHEAD]].ctypes.data, 8 * WORDS)
            reference = references[rows[start + lane]]
            for word in range(WORDS):
                block[word, lane] = reference[word]
        for p in range(len(probes)):
            _weigh_sectors(probes[p], block, lanes, evidence, shared)
            _best_rotation(evidence, shared, lanes, best)
            for lane in range(lanes):
                scores[p, start + lane] = best[lane]


@numba.njit(inline="always")
def _weigh_sectors(probe: Any, block: Any, lanes: int, evidence: Any, shared: Any) -> None:
    for turn in range(TURNS):
        words, cells = probe[turn], shared[turn]
        for lane in range(LANES):
            cells[lane] = 0
        for s in range(SECTORS):
            # Read once, outside the loop: the compiler cannot tell that the stores in it leave them alone.
            a, b, c, d = words[s], words[SECTORS + s], words[2 * SECTORS + s], words[3 * SECTORS + s]
            e, f, g, h = words[4 * SECTORS + s], words[5 * SECTORS + s], words[6 * SECTORS + s], words[7 * SECTORS + s]
            mask, weights = words[MASK + s], evidence[turn, s]
            for lane in range(lanes):
                both = mask & block[MASK + s, lane]
                differing = (
                    _ones((a ^ block[s, lane]) & both)
                    + _ones((b ^ block[SECTORS + s, lane]) & both)
                    + _ones((c ^ block[2 * SECTORS + s, lane]) & both)
                    + _ones((d ^ block[3 * SECTORS + s, lane]) & both)
                    + _ones((e ^ block[4 * SECTORS + s, lane]) & both)
                    + _ones((f ^ block[5 * SECTORS + s, lane]) & both)
                    + _ones((g ^ block[6 * SECTORS + s, lane]) & both)
                    + _ones((h ^ block[7 * SECTORS + s, lane]) & both)
                )
                weights[lane] = PLANES * _ones(both) - 2 * differing
                cells[lane] += _ones(both)


@numba.njit(inline="always")
def _best_rotation(evidence: Any, shared: Any, lanes: int, best: Any) -> None:
    for lane in range(LANES):
        best[lane] = NO_OVERLAP
    for turn in range(1, TURNS - 1):
        before, here, after, cells = evidence[turn - 1], evidence[turn], evidence[turn + 1], shared[turn]
        for lane in range(lanes):
            total = np.int32(0)
            for s in range(SECTORS):
                slipped = np.int32(max(before[s, lane], after[s, lane]) - SLIP_COST)
                total = np.int32(total + max(here[s, lane], slipped))
            bits = np.int32(PLANES * cells[lane])
            score = np.float32(max(total, np.int32(0))) / np.sqrt(np.float32(np.int32(bits + DAMPING)))
            best[lane] = score if (bits >= LEAST_OVERLAP) & (score > best[lane]) else best[lane]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def sketch_scores(probes: Words, sketches: Words, scores: Floats) -> None:
    """The first pass: one plane, at every other rotation, with no slip.

    `sketches` is (blocks, 16, LANES). scores[p, block, lane] becomes the square of the score, which orders pairs
    in the same way and needs no root.
    """
    for index in range(len(sketches)):
        block = sketches[index]
        for p in range(len(probes)):
            best = scores[p, index]
            for lane in range(LANES):
                best[lane] = 0
            for turn in range(1, TURNS - 1, 2):
                if p == 0 and turn < TURNS - 2:  # An eighth of the next block, with each rotation but the last.
                    _fetch_ahead(np.int64(block.ctypes.data) + block.nbytes * (8 + turn // 2) // 8, block.nbytes // 8)
                words = probes[p, turn]
                a, b, c, d, e, f, g, h = words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7]
                masks = words[MASK:]
                i, j, k, m, n, o, q, r = masks[0], masks[1], masks[2], masks[3], masks[4], masks[5], masks[6], masks[7]
                for lane in range(LANES):
                    # Cells in the high half and differing bits in the low: one sum keeps both counts.
                    counts = (
                        _count(a, i, block[0, lane], block[8, lane])
                        + _count(b, j, block[1, lane], block[9, lane])
                        + _count(c, k, block[2, lane], block[10, lane])
                        + _count(d, m, block[3, lane], block[11, lane])
                        + _count(e, n, block[4, lane], block[12, lane])
                        + _count(f, o, block[5, lane], block[13, lane])
                        + _count(g, q, block[6, lane], block[14, lane])
                        + _count(h, r, block[7, lane], block[15, lane])
                    )
                    cells = np.int32(counts >> 32)
                    total = np.float32(np.int32(cells - 2 * np.int32(counts)))
                    square = total * abs(total) / np.float32(np.int32(cells + DAMPING // PLANES))
                    best[lane] = square if square > best[lane] else best[lane]


@numba.njit(inline="always")
def _count(bits: Any, mask: Any, other_bits: Any, other_mask: Any) -> Any:
    both = mask & other_mask
    return (_ones(both) << 32) + _ones((bits ^ other_bits) & both)


@numba.njit(nogil=True, cache=True)
def keep_best(scores: Floats, owners: Indices, best_scores: Floats, best_owners: Indices) -> None:
    """Merge scores into a list, best first, that holds each subject once.

    An owner is a subject and a row. A negative subject is an erased row.
    """
    last = len(best_scores) - 1
    for index in range(len(scores)):
        score = scores[index]
        if score <= best_scores[last] or owners[index, 0] < 0:
            continue
        place = 0
        while place < last and best_owners[place, 0] != owners[index, 0]:
            place += 1
        if score <= best_scores[place]:
            continue
        while place > 0 and best_scores[place - 1] < score:
            best_scores[place], best_owners[place] = best_scores[place - 1], best_owners[place - 1]
            place -= 1
        best_scores[place], best_owners[place] = score, owners[index]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def shortlist(probes: Words, sketches: Words, count: int, cut: float, rows: Any, found: Indices) -> None:
    """rows[p, :found[p]] become those of the first `count` whose first-pass score against probes[p] is above `cut`."""
    squares, least = np.empty((len(probes), _TILE, LANES), np.float32), np.float32(cut * cut)
    for first in range(0, (count + LANES - 1) // LANES, _TILE):
        tile = sketches[first : min(first + _TILE, (count + LANES - 1) // LANES)]
        sketch_scores(probes, tile, squares)
        for p in range(len(probes)):
            for index in range(len(tile)):
                block, above = squares[p, index], np.uint64(0)
                for lane in range(LANES):
                    above |= np.uint64(block[lane] > least) << np.uint64(lane)
                while above:
                    rest = above & (above - np.uint64(1))
                    row = (first + index) * LANES + _ones((above ^ rest) - np.uint64(1))
                    if row < count:
                        rows[p, found[p]] = row
                        found[p] += 1
                    above = rest


@numba.njit(nogil=True, cache=True, error_model="numpy")
def row_spreads(scores: Floats, least: int, spreads: Floats) -> None:
    """Mean plus twice the standard deviation of each row; NaN with fewer than `least` scores to go by.

    A score far above the rest is a mate's, and is left out.
    """
    for index in range(len(scores)):
        total, count = 0.0, 0
        for score in scores[index]:
            if score >= 0:
                total, count = total + score, count + 1
        highest, total, squares, count = _MATE * total / count, 0.0, 0.0, 0
        for score in scores[index]:
            if 0 <= score <= highest:
                total, squares, count = total + score, squares + score * score, count + 1
        mean = total / count
        spreads[index] = mean + 2 * np.sqrt(max(squares / count - mean * mean, 0)) if count >= least else np.nan
