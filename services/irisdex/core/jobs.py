"""Jobs: batches of images, and changes of recipe."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import IO, Protocol

from irisdex.core.records import Page
from irisdex.core.rollouts import Rollout
from irisdex.core.terms import Terms


class JobKind(StrEnum):
    IDENTIFY = "identify"
    ENROLL = "enroll"
    DEDUPE = "dedupe"
    RETRAIN = "retrain"
    COMPARE = "compare"
    PROMOTE = "promote"


BATCH_KINDS = (JobKind.IDENTIFY, JobKind.ENROLL)


class JobState(StrEnum):
    RECEIVING = "receiving"
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class JobOrder:
    kind: JobKind
    fpir: float | None = None
    allow_duplicate: bool = False
    terms: Terms = field(default_factory=Terms)


@dataclass(frozen=True, slots=True)
class Job:
    """`done` counts inputs that have an outcome, and `rejected` those of them whose outcome is an error."""

    id: str
    gallery: str
    kind: JobKind
    state: JobState
    total: int
    done: int
    rejected: int
    key: str | None
    """The id of the API key that submitted it."""
    created_at: datetime
    finished_at: datetime | None
    rollout: Rollout | None
    """Of a job that retrains, compares or promotes. `done` and `total` then measure its present step."""
    false_pairs: float | None
    """Of a deduplication, whose inputs are subjects."""


@dataclass(frozen=True, slots=True)
class Fault:
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class JobResult:
    """One input's outcome. Once a subject whom it names is erased, only `position` and the decision "erased" remain."""

    position: int
    input: str | None = None
    decision: str | None = None
    subject: str | None = None
    score: float | None = None
    threshold: float | None = None
    matches: tuple[str, ...] = ()
    """Everybody over the threshold, best first: one for `match`, more for `review`."""
    reasons: tuple[str, ...] = ()
    error: Fault | None = None


class Jobs(Protocol):
    def submit(self, gallery: str, order: JobOrder, source: IO[bytes] | str) -> Job:
        """`source` is a ZIP or TAR archive, or a prefix in the gallery's folder of the inbox bucket."""

    def dedupe(self, gallery: str, false_pairs: float) -> Job:
        """Its inputs are the gallery's subjects. It has a result for each pair, and for each reject."""

    def job(self, job: str) -> Job: ...

    def jobs(self, gallery: str, after: int, limit: int) -> Page[Job]: ...

    def results(self, job: str) -> Iterator[JobResult]:
        """Those that there are so far, in the order of the inputs."""

    def cancel(self, job: str) -> Job: ...

    def delete(self, job: str) -> None: ...

    def wait(self, job: str) -> Iterator[Job]:
        """The job, again and again, until it ends."""
