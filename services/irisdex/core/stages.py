"""The five stages. Each is synchronous and thread-safe, and may be in this process or in another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from irisdex.core.capture import Capture, Frame, ImageFile, LocatedEye, Masks
from irisdex.core.geometry import Boundaries
from irisdex.core.template import Template


class Ingest(Protocol):
    def extract(self, file: ImageFile, *, mirror: bool = False) -> Capture:
        """Raises InvalidImage or UnusableCapture."""


class Segmenter(Protocol):
    def segment(self, frame: Frame) -> Masks:
        """Raises UnusableCapture."""


class Localizer(Protocol):
    def localize(self, masks: Masks) -> Boundaries:
        """In the frame's pixels. Raises UnusableCapture."""


class Encoder(Protocol):
    def encode(self, eye: LocatedEye, *, mirror: bool = False) -> Capture:
        """Raises UnusableCapture."""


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


@dataclass(frozen=True, slots=True)
class Hit:
    subject: int
    score: float
    """The best over the subject's samples."""


@dataclass(frozen=True, slots=True)
class Found:
    hits: list[list[Hit]]
    """For each probe, best first."""
    compared: int
    """How many samples each probe was compared with."""


class Matcher(Protocol):
    def search(self, search: Search) -> Found: ...

    def refresh(self, gallery: int) -> None:
        """Drop from memory, now, whatever has been erased from the gallery."""
