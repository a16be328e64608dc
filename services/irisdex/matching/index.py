"""A gallery's templates in memory, and the search over them."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from irisdex.core.arrays import Bytes, Floats, Indices, Words
from irisdex.core.protection import Protection
from irisdex.core.stages import Found, Hit
from irisdex.core.template import Template
from irisdex.matching.kernels import keep_best, score_rows, sketch_scores
from irisdex.matching.packing import LANES, SKETCH, WORDS, pack_probes, pack_references, stack
from irisdex.parallel import in_parallel

SEGMENT = 2**16
_PROBES_PER_TASK = 16
_ERASED = -1

Scaling = Callable[[Bytes, Indices, Words], Floats]
"""What to multiply the scores of hits by, given the probes' codes, and each hit's probe and reference."""


class _Segment:
    """Rows that never move. The system gives them memory only as they are written."""

    def __init__(self, capacity: int, first: int = 0) -> None:
        self.count, self._first = 0, first
        self.owners = np.zeros((capacity, 2), np.int64)
        """Each row's subject, and its number in the index."""
        self.references = np.zeros((capacity, WORDS), np.uint64)
        self.sketches = np.zeros((-(-capacity // LANES), len(SKETCH), LANES), np.uint64)

    def write(self, rows: Indices, subjects: Indices | int, references: Words) -> None:
        self.owners[rows, 0], self.owners[rows, 1] = subjects, self._first + rows
        self.references[rows] = references
        self.sketches[rows // LANES, :, rows % LANES] = references[:, SKETCH]

    def first_pass(self, probes: Words) -> Floats:
        """Squared scores, shaped (probes, rows)."""
        count = self.count
        sketches = self.sketches[: -(-count // LANES)]
        squares = np.empty((len(probes), len(sketches), LANES), np.float32)
        sketch_scores(probes, sketches, squares)
        return squares.reshape(len(probes), -1)[:, :count]

    def search(self, probes: Words, limit: int, cut: float | None) -> tuple[Floats, Indices]:
        best = _no_hits(len(probes), limit)
        if cut is None:
            count = self.count
            scores = np.empty((len(probes), count), np.float32)
            score_rows(probes, self.references, np.arange(count), scores)
            for p, row in enumerate(scores):
                keep_best(row, self.owners, best[0][p], best[1][p])
            return best
        for p, squares in enumerate(self.first_pass(probes)):
            rows = np.flatnonzero(squares > cut**2)
            scores = np.empty((1, len(rows)), np.float32)
            score_rows(probes[p : p + 1], self.references, rows, scores)
            keep_best(scores[0], self.owners[rows], best[0][p], best[1][p])
        return best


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
            segment = self._segments[-1]
            taken = min(len(subjects), self._capacity - segment.count)
            segment.write(segment.count + np.arange(taken), subjects[:taken], references[:taken])
            segment.count += taken
            self.size += taken
            subjects, references = subjects[taken:], references[taken:]

    def erase(self, subjects: Collection[int]) -> None:
        """Their rows are overwritten, and stay as holes."""
        for segment in self._segments if subjects else ():
            rows = np.flatnonzero(np.isin(segment.owners[: segment.count, 0], list(subjects)))
            segment.write(rows, _ERASED, np.zeros((len(rows), WORDS), np.uint64))
            self.size -= len(rows)
            self.holes += len(rows)

    def search(
        self, probes: Sequence[Template], limit: int, cut: float | None, scaling: Scaling | None = None
    ) -> Found:
        """Only templates whose first-pass score is above `cut` are scored exactly; all are, without one."""
        codes, segments = stack(probes), list(self._segments)
        tasks = [(segment, first) for segment in segments for first in range(0, len(probes), _PROBES_PER_TASK)]

        def scan(task: tuple[_Segment, int]) -> tuple[Floats, Indices]:
            segment, first = task
            return segment.search(pack_probes(codes[first : first + _PROBES_PER_TASK], self.protection), limit, cut)

        raw, owners = _no_hits(len(probes), limit)
        for (_, first), part in zip(tasks, in_parallel(scan, tasks), strict=True):
            for p, (part_scores, part_owners) in enumerate(zip(*part, strict=True), first):
                keep_best(part_scores, part_owners, raw[p], owners[p])
        scores, (hit, place) = raw.copy(), np.nonzero(raw >= 0)
        if scaling and len(hit):
            places = (divmod(row, self._capacity) for row in owners[hit, place, 1].tolist())
            scores[hit, place] *= scaling(
                codes, hit, np.array([segments[number].references[row] for number, row in places])
            )
        return Found(list(map(_hits, owners[..., 0].tolist(), raw.tolist(), scores.tolist())), self.size)


def first_pass_scores(templates: Sequence[Template]) -> Floats:
    """Of all pairs: what the shortlist's cut is chosen from."""
    codes, segment = stack(templates), _Segment(len(templates))
    segment.write(np.arange(len(codes)), 0, pack_references(codes))
    segment.count = len(codes)
    return np.sqrt(segment.first_pass(pack_probes(codes)))


def _no_hits(probes: int, limit: int) -> tuple[Floats, Indices]:
    return np.full((probes, limit), -np.inf, np.float32), np.full((probes, limit, 2), _ERASED, np.int64)


def _hits(subjects: Iterable[int], raw: Iterable[float], scores: Iterable[float]) -> list[Hit]:
    return [hit for hit in map(Hit, subjects, raw, scores) if hit.subject != _ERASED]
