"""From scores to a decision, at the error rate that was asked for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from irisdex.core.backend import Probe
from irisdex.core.calibration import Calibration
from irisdex.core.errors import UnusableCapture
from irisdex.core.reasons import Reason
from irisdex.core.results import Candidate, Decision, Rate, Result
from irisdex.core.scoring import NO_OVERLAP
from irisdex.core.stages import Ingest
from irisdex.core.template import Template
from irisdex.matching.similarity import check_one_recipe, similarity

CANDIDATES = 5


@dataclass(frozen=True, slots=True)
class Presented:
    """What a probe gave: a template for each usable capture, and the reasons against the others."""

    templates: list[Template]
    reasons: tuple[Reason, ...]


def present(probe: Probe, ingest: Ingest, recipe: str) -> Presented:
    templates: list[Template] = []
    reasons: list[Reason] = []
    for capture in probe:
        try:
            templates.append(capture if isinstance(capture, Template) else ingest.extract(capture).template)
        except UnusableCapture as unusable:
            reasons += unusable.reasons
    check_one_recipe(templates, recipe)
    return Presented(templates, tuple(dict.fromkeys(reasons)))


@dataclass(frozen=True, slots=True)
class Bar:
    """The score to beat."""

    threshold: float
    rate: Rate

    @classmethod
    def at(cls, calibration: Calibration, kind: Literal["fmr", "fpir"], rate: float, comparisons: int) -> "Bar":
        """A stranger gets a chance with every comparison, so each is held to its share of the rate."""
        each = rate / max(comparisons, 1)
        basis: Literal["measured", "extrapolated"] = "measured" if each >= calibration.measured_to else "extrapolated"
        return cls(calibration.threshold(each), Rate(kind, rate, basis))


def decide(scores: Iterable[tuple[str, float]], bar: Bar, reasons: tuple[Reason, ...]) -> Result:
    """`scores` may name a subject more than once. `reasons` are those against captures that could not be used."""
    best = dict(sorted(scores, key=lambda pair: pair[1]))
    ranked = [Candidate(*pair) for pair in sorted(best.items(), key=lambda pair: -pair[1]) if pair[1] != NO_OVERLAP]
    if best and not ranked:
        reasons = (*reasons, Reason.TOO_LITTLE_OVERLAP)
    over = [candidate.subject for candidate in ranked if candidate.score > bar.threshold]
    # Without a match, an unusable capture may have been the very eye that is enrolled.
    unmatched = Decision.RETAKE if reasons else Decision.NO_MATCH
    return Result(
        decision=Decision.REVIEW if len(over) > 1 else Decision.MATCH if over else unmatched,
        subject=over[0] if len(over) == 1 else None,
        score=ranked[0].score if ranked else None,
        threshold=bar.threshold,
        rate=bar.rate,
        candidates=tuple(ranked[:CANDIDATES]),
        reasons=reasons,
    )


def compare(pair: Presented, calibration: Calibration, fmr: float) -> Result:
    """The answer does not depend on which of the two came first."""
    scores = []
    if not pair.reasons:
        probe, reference = sorted(pair.templates, key=lambda template: template.code)
        scores = [("", float(similarity([probe], [reference])[0, 0]))]
    result = decide(scores, Bar.at(calibration, "fmr", fmr, 1), pair.reasons)
    return Result(result.decision, None, result.score, result.threshold, result.rate, (), result.reasons)
