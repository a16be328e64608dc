"""Prints what recognition answered."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import TypeVar

from irisdex.cli.session import Session
from irisdex.core.backend import Outcome
from irisdex.core.errors import IrisdexError
from irisdex.core.results import Decision, Enrolment, Result

T = TypeVar("T")


def print_outcomes(session: Session, inputs: Sequence[str], outcomes: Iterable[Outcome]) -> None:
    """A line for each input, and for a batch a count of each kind on standard error."""
    tally: Counter[str] = Counter()
    for typed, outcome in zip(inputs, session.progress(outcomes, len(inputs)), strict=True):
        if isinstance(outcome, IrisdexError):
            tally["rejected"] += 1
            session.reject(outcome, input=typed)
        else:
            tally[outcome.decision] += 1
            session.emit({"input": typed, **asdict(outcome)}, f"{typed}: {in_words(outcome)}")
    if len(inputs) > 1 and not session.json:
        session.note(f"{len(inputs)} images: " + ", ".join(f"{count} {kind}" for kind, count in tally.most_common()))


def in_words(outcome: Result | Enrolment) -> str:
    if outcome.decision is Decision.RETAKE:
        return "retake, " + "; ".join(outcome.advice)
    if isinstance(outcome, Enrolment):
        return f"enrolled as {outcome.subject}" + ("" if outcome.added else " already")
    assert outcome.rate
    words = (
        f"{outcome.decision} {outcome.subject or ' or '.join(outcome.matches)}".strip()
        + ", mirrored" * outcome.mirrored
        + ", sides swapped" * outcome.swapped
    )
    score = "" if outcome.score is None else f"score {outcome.score:.1f}, "
    threshold = "" if outcome.threshold is None else f"threshold {outcome.threshold:.1f} for "
    return f"{words} ({score}{threshold}{outcome.rate.kind.upper()} {outcome.rate.value:g}, {outcome.rate.basis})"


def attempt(work: Callable[[], T]) -> T | IrisdexError:
    try:
        return work()
    except IrisdexError as error:
        return error
