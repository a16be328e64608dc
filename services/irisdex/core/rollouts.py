"""How a gallery changes its recipe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Self

from irisdex.core.recipe import Recipe

Verdict = Literal["better", "same", "worse", "unsafe", "unmeasured"]

Trainer = Callable[[Recipe, Sequence[Sequence[bytes]], Callable[[float], None]], Recipe]
"""Fine-tunes a recipe on the image files of each of some eyes. It reports its progress from 0 to 1, and stops if
that raises. The result still has the calibration of the start."""


@dataclass(frozen=True, slots=True)
class Misses:
    """Shares of the pairs of mates."""

    at_rate: float
    """At the comparison's `rate`."""
    mean: float
    """Over the false match rates from there down to 1e-9, which is what a search of a million asks of each pair."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """The gate's report on a candidate, from people whom neither it nor the active recipe was trained on."""

    verdict: Verdict
    reason: str
    people: int = 0
    mate_pairs: int = 0
    stranger_pairs: int = 0
    mislabelled: int = 0
    """Images that were left out."""
    rate: float | None = None
    active: Misses | None = None
    candidate: Misses | None = None
    gain: tuple[float, float] | None = None
    """The active recipe's mean less the candidate's: the 5th and the 95th percentile, from resampling people."""
    admitted: float | None = None
    """Strangers who pass the candidate at `rate`, as a multiple of it, under thresholds set on other pairs."""

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        misses = {name: fields[name] and Misses(**fields[name]) for name in ("active", "candidate")}
        return cls(**{**fields, **misses, "gain": fields["gain"] and tuple(fields["gain"])})


class Step(StrEnum):
    TRAIN = "train"
    GATE = "gate"
    PUBLISH = "publish"
    BACKFILL = "backfill"
    WARM = "warm"
    FLIP = "flip"
    FORGET = "forget"


@dataclass(frozen=True, slots=True)
class Rollout:
    """The state of a job that retrains, compares or promotes."""

    cause: Literal["request", "enrolments", "erasure"]
    step: Step
    recipe: str | None = None
    """The candidate's id."""
    comparison: Comparison | None = None
    promoted: bool = False
    left_behind: int = 0
    """Samples that the new recipe could not encode, and that are still searched under an earlier one."""
    reason: str = ""
    """Why it ended as it did."""
    waiting_for: str | None = None
    """The code of the error that has held up its present step. The log has the rest."""

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        comparison = fields["comparison"] and Comparison.from_fields(fields["comparison"])
        return cls(**{**fields, "step": Step(fields["step"]), "comparison": comparison})


@dataclass(frozen=True, slots=True)
class RecipeInfo:
    """A recipe that a gallery holds."""

    id: str
    name: str
    method: str
    state: Literal["active", "incoming", "candidate", "previous"]
    tuned_from: str | None
    """The id of the recipe that the gallery's own retraining started from."""
    trained_on: int
    """Subjects, enrolled or not, who have not been erased."""
    left_behind: int
    """Samples that are searched under it, because the active recipe cannot encode them."""
    forget_at: datetime | None
    """It was trained on a subject who has since been erased or excluded. From this time on it is replaced."""
    added_at: datetime
    comparison: Comparison | None
    """The gate's last report on it."""
