"""A gallery's templates in memory, and the search over them."""

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np

from irisdex.core.arrays import Bytes, Floats, Indices, Words
from irisdex.core.packing import LANES, SKETCH, WORDS, pack_probes, pack_references, stack
from irisdex.core.protection import Protection
from irisdex.core.stages import Found, Hit
from irisdex.core.template import Template
from irisdex.matching.kernels import keep_best, score_rows, shortlist, sketch_scores
from irisdex.parallel import cores, in_parallel

SEGMENT = 2**16
EXACT_UP_TO = 8192
"""Samples up to which scoring them all takes about a millisecond, and a shortlist gains nothing."""
_PROBES_PER_TASK = 16
"""They share one pass over memory, and with a block of sketches they fit the nearest cache."""
_PAIRS_PER_TASK = 2**21
_ERASED = -1

Scaling = Callable[[Bytes, Indices, Words, Indices], Floats]
"""What to multiply the scores of hits by, given the probes and each hit's, and the references and each hit's."""
_Best = tuple[Floats, Indices]
"""For each probe: its best scores in order, and the subject and the row of each."""


class _Segment:
    """Rows that never move. The system gives them memory only as they are written."""

    def __init__(self, capacity: int, first: int = 0) -> None:
        self.count, self._first = 0, first
        self.owners = np.zeros((capacity, 2), np.int64)
        """Each row's subject, and its number in the index."""
        self.references = np.zeros((capacity, WORDS), np.uint64)
        self.sketches = np.zeros((-(-capacity // LANES), len(SKETCH), LANES), np.uint64)
        self.lowest, self.highest = math.inf, -math.inf
        """Of its subjects."""

    def append(self, subjects: Indices, references: Words) -> None:
        self.write(self.count + np.arange(len(subjects)), subjects, references)
        self.lowest, self.highest = min(self.lowest, subjects.min()), max(self.highest, subjects.max())
        self.count += len(subjects)

    def write(self, rows: Indices, subjects: Indices | int, references: Words) -> None:
        self.owners[rows, 0], self.owners[rows, 1] = subjects, self._first + rows
        self.references[rows] = references
        self.sketches[rows // LANES, :, rows % LANES] = references[:, SKETCH]

    def reach(self, before: int | None) -> int:
        """How many rows it takes to include every subject with a lower key."""
        if before is None or self.highest < before:
            return self.count
        return (
            int(np.flatnonzero(self.owners[: self.count, 0] < before).max(initial=-1)) + 1
            if self.lowest < before
            else 0
        )

    def search(self, probes: Words, count: int, cut: float | None, best: _Best) -> None:
        if cut is None:
            scores = np.empty((len(probes), count), np.float32)
            score_rows(probes, self.references, np.arange(count), scores)
            for p, row in enumerate(scores):
                keep_best(row, self.owners, best[0][p], best[1][p])
            return
        listed, found = np.empty((len(probes), count), np.int32), np.zeros(len(probes), np.int64)
        shortlist(probes, self.sketches, count, cut, listed, found)
        for p, length in enumerate(found.tolist()):
            rows, scores = listed[p, :length].astype(np.int64), np.empty((1, length), np.float32)
            score_rows(probes[p : p + 1], self.references, rows, scores)
            keep_best(scores[0], self.owners[rows], best[0][p], best[1][p])


class Index:
    """One thread at a time may change it, while any number search it."""

    def __init__(self, segment: int = SEGMENT, protection: Protection | None = None) -> None:
        self._capacity, self.protection = segment, protection
        self._segments: list[_Segment] = []
        self.size = 0
        self.holes = 0

    def add(self, subjects: Indices, references: Words) -> None:
        while len(subjects):
            if not self._segments or self._segments[-1].count == self._capacity:
                self._segments.append(_Segment(self._capacity, self._capacity * len(self._segments)))
            taken = min(len(subjects), self._capacity - self._segments[-1].count)
            self._segments[-1].append(subjects[:taken], references[:taken])
            self.size += taken
            subjects, references = subjects[taken:], references[taken:]

    def erase(self, subjects: Collection[int]) -> None:
        """Their rows are overwritten, and stay as holes."""
        for segment in self._segments:
            if within := [subject for subject in subjects if segment.lowest <= subject <= segment.highest]:
                rows = np.flatnonzero(np.isin(segment.owners[: segment.count, 0], within))
                segment.write(rows, _ERASED, np.zeros((len(rows), WORDS), np.uint64))
                self.size -= len(rows)
                self.holes += len(rows)

    def search(
        self,
        probes: Sequence[Template],
        limit: int,
        cut: float | None,
        scaling: Scaling | None = None,
        *,
        floor: float | None = None,
        before: int | None = None,
    ) -> Found:
        """Only templates whose first-pass score is above `cut` are scored exactly; all are, without one.

        `floor` and `before` are those of a `Search`.
        """
        codes, segments = stack(probes), list(self._segments)
        parts = [(segment, count) for segment in segments if (count := segment.reach(before))]
        pairs = min(len(probes), _PROBES_PER_TASK) * sum(count for _, count in parts)
        # A task takes a run of segments. Few probes are given one run for each core, or the threads would cost more.
        runs = min(len(parts), cores() * -(-pairs // (cores() * _PAIRS_PER_TASK)))
        tasks = [(first, run) for first in range(0, len(probes), _PROBES_PER_TASK) for run in range(runs)]

        def scan(task: tuple[int, int]) -> _Best:
            first, run = task
            packed = pack_probes(codes[first : first + _PROBES_PER_TASK], self.protection)
            best = _no_hits(len(packed), limit, floor)
            for segment, count in parts[len(parts) * run // runs : len(parts) * (run + 1) // runs]:
                segment.search(packed, count, cut, best)
            return best

        raw, owners = _no_hits(len(probes), limit, floor)
        for (first, _), (part_raw, part_owners) in zip(tasks, in_parallel(scan, tasks), strict=True):
            for p in np.flatnonzero(part_owners[:, 0, 0] != _ERASED).tolist():
                keep_best(part_raw[p], part_owners[p], raw[first + p], owners[first + p])
        probe, place = np.nonzero(owners[..., 0] != _ERASED)
        found, (subjects, rows) = raw[probe, place], owners[probe, place].T
        scores = found.copy()
        if scaling and (scored := found >= 0).any():
            wanted, reference = np.unique(rows[scored], return_inverse=True)
            places = (divmod(row, self._capacity) for row in wanted.tolist())
            references = np.array([segments[number].references[row] for number, row in places])
            scores[scored] *= scaling(codes, probe[scored], references, reference)
        hits: list[list[Hit]] = [[] for _ in probes]
        for p, hit in zip(probe.tolist(), map(Hit, subjects.tolist(), found.tolist(), scores.tolist()), strict=True):
            hits[p].append(hit)
        return Found(hits, self.size)


def first_pass_scores(probes: Sequence[Template], references: Sequence[Template]) -> Floats:
    """Of all pairs: what the shortlist's cut is chosen from."""
    segment = _Segment(len(references))
    segment.append(np.zeros(len(references), np.int64), pack_references(stack(references)))
    squares = np.empty((len(probes), len(segment.sketches), LANES), np.float32)
    sketch_scores(pack_probes(stack(probes)), segment.sketches, squares)
    return np.sqrt(squares.reshape(len(probes), -1)[:, : len(references)])


def _no_hits(probes: int, limit: int, floor: float | None) -> _Best:
    scores = np.full((probes, limit), -np.inf if floor is None else floor, np.float32)
    return scores, np.full((probes, limit, 2), _ERASED, np.int64)
