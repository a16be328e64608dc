"""The five stages. Each is synchronous and thread-safe, and may be in this process or in another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from irisdex.core.capture import Capture, Frame, ImageFile, LocatedEye, Masks, Purpose
from irisdex.core.geometry import Boundaries
from irisdex.core.template import Template


class Ingest(Protocol):
    def extract(self, file: ImageFile, purpose: Purpose) -> list[Capture]:
        """The eyes of a still, a record or a video's best frames: best first, and at least one. Raises InvalidImage."""


class Segmenter(Protocol):
    def segment(self, frame: Frame) -> list[Masks]:
        """One eye, or a person's two. Raises UnusableCapture."""


class Localizer(Protocol):
    def localize(self, masks: Masks) -> Boundaries:
        """In the frame's pixels. Raises UnusableCapture."""


class Encoder(Protocol):
    def encode(self, eye: LocatedEye) -> Template:
        """Raises UnusableCapture."""


class Describer(Protocol):
    """The other half of the encoding stage, for a recipe with a classifier."""

    def describe(self, eye: LocatedEye, *, turns: bool) -> bytes:
        """A template's features: of the eye as it is and, with `turns`, of its turned copies."""


@dataclass(frozen=True, slots=True)
class Shard:
    """The subjects whose key leaves the remainder `number` when divided by `count`. A subject's key never changes."""

    number: int = 0
    count: int = 1


@dataclass(frozen=True, slots=True)
class Search:
    gallery: int
    stamp: int
    """Names the state of the gallery that the caller saw. A matcher at any other state catches up first."""
    probes: Sequence[Template]
    limit: int
    """The most subjects to return for each probe."""
    subject: int | None = None
    """Compare with this subject's samples only."""
    since: int | None = None
    """Compare only with samples enrolled after this revision."""
    exact: bool = False
    """Score every sample, with no shortlist."""
    edition: int = 0
    """Compare only with the remainder of this edition."""
    floor: float | None = None
    """Leave out hits whose raw score is no higher."""
    before: int | None = None
    """Subjects with this key, or a higher one, need not be compared. Of a search for all pairs, that saves half."""


@dataclass(frozen=True, slots=True)
class Hit:
    subject: int
    raw: float
    """The best score over the subject's samples, by which hits are ranked."""
    score: float
    """The same, normalised against the gallery's cohort."""


@dataclass(frozen=True, slots=True)
class Found:
    hits: list[list[Hit]]
    """For each probe, best first."""
    compared: int
    """How many samples each probe was compared with."""


class Matcher(Protocol):
    def search(self, search: Search) -> Found:
        """Raises RecipeMismatch unless the gallery still has that view, under the probes' recipe."""

    def warm(self, gallery: int) -> bool:
        """Load the gallery under its incoming recipe too. False while that goes on."""

    def refresh(self, gallery: int) -> None:
        """Drop from memory, now, whatever has been erased from the gallery."""
