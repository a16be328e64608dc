"""All the pairs of a set of templates."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from irisdex.core.calibration import DEFAULT_FMR, Calibration
from irisdex.core.duplicates import MOST_PARTNERS
from irisdex.core.packing import WORDS, pack_references, stack
from irisdex.core.stages import Hit
from irisdex.core.template import CODE_BYTES, Template
from irisdex.matching.cohort import COHORT_EYES, Cohort, raw_floor
from irisdex.matching.fusion import AS_SHOWN, MIRRORED
from irisdex.matching.index import EXACT_UP_TO, SEGMENT, Index

BLOCK = 512
"""Templates that are looked for together, among all those before them."""
_COHORT_TRIED = 8 * COHORT_EYES
_SLACK = 1.25
"""The time of a whole search over that of its first pass."""


@dataclass(frozen=True, slots=True)
class Bars:
    """The scores to beat: as shown, and in a mirror."""

    as_shown: float
    mirrored: float

    @classmethod
    def of(cls, calibration: Calibration, samples: int, false_pairs: float) -> "Bars":
        """A few images are held to the default rate of one comparison, unless more than one false pair is allowed."""
        rate = min(false_pairs / max(samples * (samples - 1) / 2, 1), DEFAULT_FMR * max(false_pairs, 1), 0.01)
        return cls(calibration.threshold(rate * AS_SHOWN), calibration.threshold(rate * MIRRORED))

    def passing(self, as_shown: Sequence[Hit], mirrored: Sequence[Hit], before: int) -> dict[int, tuple[float, bool]]:
        """The score of each subject with a lower key who passes, and whether it took the mirror."""
        ways = (mirrored, self.mirrored, True), (as_shown, self.as_shown, False)
        passed = [(hit.score, hit.subject, way) for hits, bar, way in ways for hit in hits if hit.score > bar]
        return {subject: (score, way) for score, subject, way in sorted(passed) if subject < before}


class Pairing:
    def __init__(self, templates: Sequence[Template], calibration: Calibration, false_pairs: float) -> None:
        self._templates, self._calibration = templates, calibration
        self._bars, self._index = Bars.of(calibration, len(templates), false_pairs), Index()
        tried = np.random.default_rng(0).permutation(len(templates))[:_COHORT_TRIED].tolist()
        cohort = Cohort(stack([templates[each] for each in tried]), None, calibration.threshold(DEFAULT_FMR))
        self._scaling = partial(cohort.scaling, calibration) if cohort else None
        for first in range(0, len(templates), SEGMENT):
            references = pack_references(stack(templates[first : first + SEGMENT]))
            self._index.add(first + np.arange(len(references)), references)

    def block(self, first: int) -> list[tuple[int, int, float, bool]]:
        """The pairs whose later member is in the block: both places, the score, and whether it took the mirror."""
        own, calibration = self._templates[first : first + BLOCK], self._calibration
        probes = [*own, *(template.mirrored() for template in own)]
        cut = None if len(self._templates) <= EXACT_UP_TO else calibration.shortlist_cut
        floor, stop = raw_floor(calibration, self._bars.as_shown), first + len(own)
        hits = self._index.search(probes, MOST_PARTNERS, cut, self._scaling, floor=floor, before=stop).hits
        return [
            (earlier, later, *found)
            for later, as_shown, mirrored in zip(range(first, stop), hits, hits[len(own) :], strict=False)
            for earlier, found in self._bars.passing(as_shown, mirrored, later).items()
        ]


def comparison_seconds(samples: int) -> float:
    """How long this machine would take to compare so many, from a short trial."""
    rng, index, rows = np.random.default_rng(0), Index(), min(max(samples, 1), SEGMENT)
    index.add(np.arange(rows), rng.integers(0, 2**64, (rows, WORDS), np.uint64))
    probes = [Template("", rng.bytes(CODE_BYTES)) for _ in range(128)]
    search = partial(index.search, limit=1, cut=None if samples <= EXACT_UP_TO else 10.0)
    search(probes[:1])
    started = time.perf_counter()
    search(probes)
    return _SLACK * (time.perf_counter() - started) / (rows * len(probes)) * samples**2
