"""The use cases, as one protocol: the engine in this process, or a server."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from irisdex.core.access import Administration
from irisdex.core.calibration import Calibration
from irisdex.core.capture import ImageFile
from irisdex.core.challenge import Challenge
from irisdex.core.errors import IrisdexError
from irisdex.core.jobs import Job, Jobs
from irisdex.core.recipe import Recipe
from irisdex.core.records import ErasureReceipt, GalleryInfo, Page, PolicyChange, SampleInfo, SubjectInfo
from irisdex.core.results import Enrolment, Result
from irisdex.core.reviews import Reviews
from irisdex.core.rollouts import RecipeInfo
from irisdex.core.template import Template
from irisdex.core.terms import Terms

T = TypeVar("T")
R = TypeVar("R")

Outcome = Result | Enrolment | IrisdexError
"""Of one input of a batch."""

Probe = Sequence[ImageFile | Template]
"""The captures of one person: one eye, or both."""


@dataclass(frozen=True, slots=True)
class Applicant:
    """Images that are enrolled together, or not at all."""

    subject: str
    images: Sequence[ImageFile]
    allow_duplicate: bool = False
    terms: Terms = field(default_factory=Terms)
    allow_new_eye: bool = True
    """Whether an existing subject may be given an eye that matches none of their samples."""


class Recipes(Protocol):
    """The recipes that a gallery holds, by their ids. Each change of the active one is a job."""

    def held(self, gallery: str) -> list[RecipeInfo]:
        """Oldest first."""

    def add(self, gallery: str, recipe: Recipe | str) -> RecipeInfo:
        """A name is that of a recipe which ships with the engine. One that is held already is left as it is."""

    def export(self, gallery: str, recipe: str) -> Recipe: ...

    def retrain(self, gallery: str) -> Job: ...

    def compare(self, gallery: str, recipe: str) -> Job: ...

    def promote(self, gallery: str, recipe: str, force: bool) -> Job:
        """With `force`, the gate is not asked."""

    def rollback(self, gallery: str) -> Job: ...

    def retire(self, gallery: str, recipe: str) -> None: ...


class Backend(Protocol):
    """A batch gives one outcome for each input, in order. An error in the input is passed on as its outcome."""

    @property
    def jobs(self) -> Jobs: ...

    @property
    def recipes(self) -> Recipes: ...

    @property
    def reviews(self) -> Reviews: ...

    @property
    def administration(self) -> Administration: ...

    def enroll(
        self, gallery: str, applicants: Iterable[Applicant | IrisdexError]
    ) -> Iterator[Enrolment | IrisdexError]: ...

    def identify(
        self,
        gallery: str,
        probes: Iterable[Probe | IrisdexError],
        fpir: float | None,
        exact: bool,
        challenge: str | None = None,
    ) -> Iterator[Result | IrisdexError]: ...

    def verify(
        self, gallery: str, subject: str, probe: Probe, fmr: float | None, challenge: str | None = None
    ) -> Result: ...

    def challenge(self, gallery: str) -> Challenge: ...

    def erase(self, gallery: str, subject: str) -> ErasureReceipt: ...

    def purge(self) -> int:
        """Erase every subject who has expired, and give their number."""

    def subject(self, gallery: str, subject: str) -> SubjectInfo: ...

    def set_terms(self, gallery: str, subject: str, terms: Terms) -> SubjectInfo: ...

    def subjects(self, gallery: str, after: int, limit: int, left_behind: bool = False) -> Page[SubjectInfo]: ...

    def samples(self, gallery: str, subject: str, after: int, limit: int) -> Page[SampleInfo]: ...

    def gallery(self, name: str) -> GalleryInfo: ...

    def galleries(self, after: int, limit: int) -> Page[GalleryInfo]: ...

    def create_gallery(self, name: str, recipe: str, policy: PolicyChange) -> GalleryInfo: ...

    def set_policy(self, name: str, policy: PolicyChange) -> GalleryInfo: ...

    def set_calibration(self, name: str, recipe: str, calibration: Calibration) -> GalleryInfo:
        """`recipe` is the id of the one that it was measured with, which must be the gallery's."""

    def reset_calibration(self, name: str) -> GalleryInfo: ...

    def rekey(self, name: str) -> GalleryInfo:
        """Put its codes under a new protection key, or under their first."""

    def delete_gallery(self, name: str, force: bool) -> None: ...

    def close(self) -> None: ...


def outcome_of(work: Callable[[T], R]) -> Callable[[T | IrisdexError], R | IrisdexError]:
    """`work` as a step of a batch: an error, earlier or its own, becomes the outcome."""

    def step(item: T | IrisdexError) -> R | IrisdexError:
        try:
            return item if isinstance(item, IrisdexError) else work(item)
        except IrisdexError as error:
            if error.ends_batch:
                raise
            # The frames of a traceback would keep the image in memory for as long as the outcome.
            error.__cause__ = error.__context__ = None
            return error.with_traceback(None)

    return step


def only(outcomes: Iterable[R | IrisdexError]) -> R:
    """The outcome of a batch of one, raised if it is an error."""
    (outcome,) = outcomes
    if isinstance(outcome, IrisdexError):
        raise outcome
    return outcome
