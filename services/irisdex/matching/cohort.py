"""Normalisation against a gallery's own eyes.

Strangers score higher on some cameras than on others, and against some eyes than others. A template's spread says how
high: the mean of its scores against the cohort, plus twice their standard deviation. A pair's score is divided by the
mean of its two spreads. That needs no labels.
"""

import numpy as np

from irisdex.core.arrays import Bytes, Floats, Indices, Words
from irisdex.core.calibration import Calibration
from irisdex.core.packing import pack_probes, pack_references
from irisdex.core.protection import Protection
from irisdex.matching.kernels import row_spreads, score_rows

COHORT_EYES = 128
LEAST_COHORT_EYES = 32
_AT_ONCE = 256


class Cohort:
    def __init__(self, codes: Bytes, protection: Protection | None = None, same_eye: float | None = None) -> None:
        """One code for each eye. Too few are no cohort, and leave scores as they are.

        Of codes that score above `same_eye` only the first is kept: an eye's mates would hide its matches.
        """
        if same_eye is not None and len(codes) >= LEAST_COHORT_EYES:
            codes = codes[~np.tril(_scores(pack_probes(codes), pack_references(codes)) > same_eye, -1).any(1)]
        codes = codes[:COHORT_EYES] if len(codes) >= LEAST_COHORT_EYES else codes[:0]
        self._as_probes, self._as_references = pack_probes(codes, protection), pack_references(codes, protection)
        self._protection = protection

    def __bool__(self) -> bool:
        return bool(len(self._as_references))

    def probe_spreads(self, probes: Words) -> Floats:
        return _spreads(_scores(probes, self._as_references))

    def scaling(
        self, calibration: Calibration, probes: Bytes, probe: Indices, references: Words, reference: Indices
    ) -> Floats:
        """For each pair of a `probe` and a `reference`."""
        wanted, places = np.unique(probe, return_inverse=True)
        parts = (probes[wanted[first : first + _AT_ONCE]] for first in range(0, len(wanted), _AT_ONCE))
        own = np.concatenate([self.probe_spreads(pack_probes(part, self._protection)) for part in parts])
        return scale(calibration, own[places], self.reference_spreads(references)[reference])

    def reference_spreads(self, references: Words) -> Floats:
        return _spreads(np.ascontiguousarray(_scores(self._as_probes, references).T))


def scale(calibration: Calibration, probes: Floats, references: Floats) -> Floats:
    """What scores are multiplied by, from spreads that broadcast. A spread that could not be measured changes nothing.

    Spreads have a floor. Two pictures that share a fault, or a camera that the cohort lacks, are unlike the cohort but
    may be like each other.
    """
    first, second = (
        np.where(np.isnan(spreads), calibration.spread, np.maximum(spreads, calibration.least_spread))
        for spreads in (probes, references)
    )
    return np.asarray(2 * calibration.spread / (first + second), np.float32)


def raw_floor(calibration: Calibration, threshold: float) -> float:
    """No score that is this low, or lower, can pass the threshold once it has been scaled."""
    return threshold / max(1.0, calibration.spread / calibration.least_spread) * (1 - 1e-6)


def _scores(probes: Words, references: Words) -> Floats:
    scores = np.empty((len(probes), len(references)), np.float32)
    score_rows(probes, references, np.arange(len(references)), scores)
    return scores


def _spreads(scores: Floats) -> Floats:
    spreads = np.empty(len(scores), np.float32)
    row_spreads(scores, LEAST_COHORT_EYES // 2, spreads)
    return spreads
