"""From scores to a decision, at the error rate that was asked for."""

from collections.abc import Mapping
from dataclasses import replace

from irisdex.core.calibration import Calibration
from irisdex.core.reasons import Reason
from irisdex.core.results import Candidate, Decision, Result
from irisdex.core.scoring import NO_OVERLAP
from irisdex.engine.presenting import Presented
from irisdex.matching.fusion import AS_SHOWN, MIRRORED, Bar
from irisdex.matching.similarity import similarity

CANDIDATES = 5


def decide(scores: Mapping[str, float], bar: Bar, reasons: tuple[Reason, ...]) -> Result:
    """`reasons` are those against captures that could not be used."""
    ranked = [Candidate(*pair) for pair in sorted(scores.items(), key=lambda pair: -pair[1]) if pair[1] != NO_OVERLAP]
    if scores and not ranked:
        reasons = (*reasons, Reason.TOO_LITTLE_OVERLAP)
    threshold = bar.threshold
    over = [candidate.subject for candidate in ranked if candidate.score > threshold]
    # Without a match, an unusable capture may have been the very eye that is enrolled.
    unmatched = Decision.RETAKE if reasons else Decision.NO_MATCH
    return Result(
        decision=Decision.REVIEW if len(over) > 1 else Decision.MATCH if over else unmatched,
        subject=over[0] if len(over) == 1 else None,
        score=ranked[0].score if ranked else None,
        threshold=threshold,
        rate=bar.rate,
        candidates=tuple(ranked[:CANDIDATES]),
        reasons=reasons,
    )


def either_way(as_shown: Result, mirrored: Result) -> Result:
    return replace(mirrored, mirrored=True) if mirrored.matches and not as_shown.matches else as_shown


def compare(a: Presented, b: Presented, calibration: Calibration, fmr: float) -> Result:
    """The answer does not depend on which of the two came first."""
    probe, reference = (a, b) if is_probe(a, b) else (b, a)

    def judge(shown: Presented, share: float) -> Result:
        scores = similarity(shown.templates, reference.templates)
        bar = Bar.at(calibration, "fmr", fmr, share, *scores.shape)
        return decide(
            {"": float(scores.max())} if scores.size else {}, bar, tuple(dict.fromkeys(a.reasons + b.reasons))
        )

    result = judge(probe, AS_SHOWN)
    if not result:
        result = either_way(result, judge(probe.mirrored(), MIRRORED))
    return replace(result, subject=None, candidates=())


def is_probe(one: Presented, other: Presented) -> bool:
    """Only one of a pair is turned. Their codes decide which."""
    return [template.code for template in one.templates] <= [template.code for template in other.templates]
