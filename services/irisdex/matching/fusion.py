"""One score for a subject, from all the captures of a probe.

A subject's score is that of their best sample or, if it is higher, the joint score of two different eyes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, Self

from irisdex.core.calibration import Calibration
from irisdex.core.results import Rate
from irisdex.core.scoring import NO_OVERLAP
from irisdex.core.template import Template
from irisdex.matching.similarity import similarity

AS_SHOWN, MIRRORED = 0.8, 0.2
"""The shares of an error rate that go to a probe as it is, and to its mirror image."""

_JOINT_SHARE = 0.3
"""Of a probe with two eyes: the share that goes to their joint score."""
_JOINT_WEIGHT = 0.62
"""Keeps the spread of strangers' scores as it is for one eye, if their two eyes' scores correlate by up to 0.3."""
_DIFFERENT_FMR = 1e-2


@dataclass(frozen=True, slots=True)
class Bar:
    """The score to beat. A stranger gets a chance with every comparison, so each is held to its share of the rate."""

    calibration: Calibration
    rate: Rate
    each: float
    captures: int
    eye_pairs: tuple[tuple[int, int], ...]
    """The pairs of captures that are of different eyes."""

    @classmethod
    def at(
        cls,
        calibration: Calibration,
        kind: Literal["fmr", "fpir"],
        rate: float,
        share: float,
        captures: int,
        samples: int,
        eye_pairs: Sequence[tuple[int, int]] = (),
    ) -> Self:
        each = rate * share * (1 - _JOINT_SHARE * bool(eye_pairs)) / max(captures * samples, 1)
        basis: Literal["measured", "extrapolated"] = "measured" if each >= calibration.measured_to else "extrapolated"
        return cls(calibration, Rate(kind, rate, basis), each, captures, tuple(eye_pairs))

    @property
    def threshold(self) -> float:
        return self.calibration.threshold(self.each)

    def fused(self, scores: Sequence[Mapping[int, float]], samples: Mapping[int, int]) -> dict[int, float]:
        """`scores` has each capture's best score for some subjects, and `samples` how many each has."""
        best: dict[int, float] = {}
        for row in scores:
            for subject, score in row.items():
                best[subject] = max(score, best.get(subject, NO_OVERLAP))
        for first, second in self.eye_pairs:
            for subject in scores[first].keys() & scores[second].keys():
                if (count := samples.get(subject, 0)) > 1:
                    best[subject] = max(
                        best[subject], self._joint(scores[first][subject], scores[second][subject], count)
                    )
        return best

    def _joint(self, first: float, second: float, samples: int) -> float:
        """Less an allowance for the ways in which two captures can be paired with the subject's samples."""
        if NO_OVERLAP in (first, second):
            return NO_OVERLAP
        middle = self.calibration.threshold(0.5)
        allowed = self.each * self.captures * samples * _JOINT_SHARE / (1 - _JOINT_SHARE)
        allowance = self.calibration.threshold(allowed / (len(self.eye_pairs) * samples**2)) - self.threshold
        return middle + _JOINT_WEIGHT * (first + second - 2 * middle) - allowance


def different_eyes(captures: Sequence[Template], calibration: Calibration) -> list[tuple[int, int]]:
    """Two pictures of one eye are not two pieces of evidence, whatever they are called. So the codes decide."""
    if len(captures) < 2:
        return []
    alike = similarity(captures, [*captures, *(capture.mirrored() for capture in captures)])
    apart = alike.reshape(len(captures), 2, -1).max(1) < calibration.threshold(_DIFFERENT_FMR)
    return [(a, b) for a, b in combinations(range(len(captures)), 2) if apart[a, b] and apart[b, a]]
