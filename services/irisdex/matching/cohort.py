"""Normalisation against a gallery's own eyes.

Strangers score higher on some cameras than on others, and against some eyes than others. A template's spread says how
high: the mean of its scores against the cohort, plus twice their standard deviation. A pair's score is divided by the
mean of its two spreads. That needs no labels.
"""

import numpy as np

from irisdex.core.arrays import Bytes, Floats, Indices, Words
from irisdex.core.calibration import Calibration
from irisdex.core.protection import Protection
from irisdex.matching.kernels import row_spreads, score_rows
from irisdex.matching.packing import pack_probes, pack_references

COHORT_EYES = 128
LEAST_COHORT_EYES = 32
_AT_ONCE = 256


class Cohort:
    def __init__(self, codes: Bytes, protection: Protection | None = None) -> None:
        """One code for each eye. Too few are no cohort, and leave scores as they are."""
        codes = codes[: len(codes) * (len(codes) >= LEAST_COHORT_EYES)]
        self._as_probes, self._as_references = pack_probes(codes, protection), pack_references(codes, protection)
        self._protection = protection

    def __bool__(self) -> bool:
        return bool(len(self._as_references))

    def probe_spreads(self, probes: Words) -> Floats:
        return _spreads(_scores(probes, self._as_references))

    def scaling(self, calibration: Calibration, probes: Bytes, hits: Indices, references: Words) -> Floats:
        """For each reference, against the probe that `hits` names."""
        parts = (
            pack_probes(probes[first : first + _AT_ONCE], self._protection) for first in range(0, len(probes), _AT_ONCE)
        )
        own = np.concatenate(list(map(self.probe_spreads, parts)))
        return scale(calibration, own[hits], _spreads(np.ascontiguousarray(_scores(self._as_probes, references).T)))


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


def _scores(probes: Words, references: Words) -> Floats:
    scores = np.empty((len(probes), len(references)), np.float32)
    score_rows(probes, references, np.arange(len(references)), scores)
    return scores


def _spreads(scores: Floats) -> Floats:
    spreads = np.empty(len(scores), np.float32)
    row_spreads(scores, LEAST_COHORT_EYES // 2, spreads)
    return spreads
