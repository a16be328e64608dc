"""What recognition answers."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from irisdex.core.reasons import Reason

Liveness = Literal["passed", "failed", "not_checked"]


class Decision(StrEnum):
    MATCH = "match"
    NO_MATCH = "no_match"
    REVIEW = "review"
    RETAKE = "retake"
    ENROLLED = "enrolled"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, slots=True)
class Rate:
    """The share of strangers that the threshold lets in."""

    kind: Literal["fmr", "fpir"]
    value: float
    basis: Literal["measured", "extrapolated"]


@dataclass(frozen=True, slots=True)
class Candidate:
    subject: str
    score: float
    probability: float | None = None
    """By the gallery's classifier, if it has a current one: that it is this subject, given that it is one of them."""


@dataclass(frozen=True, slots=True)
class Result:
    """Of a comparison, a verification or an identification."""

    decision: Decision
    subject: str | None = None
    """Who it is. Only a match names anybody."""
    score: float | None = None
    threshold: float | None = None
    rate: Rate | None = None
    candidates: tuple[Candidate, ...] = ()
    """The nearest subjects, best first, whether or not they reach the threshold."""
    reasons: tuple[Reason, ...] = ()
    """Why a capture could not be used."""
    mirrored: bool = False
    """The match is with the mirror image of what was shown, as a front camera may give."""
    swapped: bool = False
    """The eye that matched was given as one side, and is enrolled as the other."""
    liveness: Liveness = "not_checked"
    advice: tuple[str, ...] = ()
    """Each reason, in words for the person in front of the camera."""

    def __post_init__(self) -> None:
        _advise(self)

    @property
    def matches(self) -> tuple[str, ...]:
        """The candidates who are over the threshold."""
        return tuple(
            each.subject for each in self.candidates if self.threshold is not None and each.score > self.threshold
        )

    def __bool__(self) -> bool:
        """True for a match alone, so that `if gallery.verify(...)` lets nobody else in."""
        return self.decision is Decision.MATCH


@dataclass(frozen=True, slots=True)
class Enrolment:
    decision: Literal[Decision.ENROLLED, Decision.RETAKE]
    subject: str
    added: int = 0
    """New samples. An image that the subject already has is not stored twice."""
    reasons: tuple[Reason, ...] = ()
    advice: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _advise(self)

    def __bool__(self) -> bool:
        return self.decision is Decision.ENROLLED


@dataclass(frozen=True, slots=True)
class Refusal:
    """The error of one row of a request."""

    code: str
    detail: str
    subject: str | None = None
    """For `duplicate_eye`, if the key may list subjects."""


def _advise(outcome: Result | Enrolment) -> None:
    object.__setattr__(outcome, "advice", tuple(reason.advice for reason in outcome.reasons))
