"""The queue of subjects who may be one person. Only an operator ever merges them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from irisdex.core.records import Page

ReviewState = Literal["open", "merged", "apart"]


@dataclass(frozen=True, slots=True)
class Review:
    id: int
    subjects: tuple[str, ...]
    """Two, the earlier first; or one, whose match the gallery's classifier has doubted."""
    state: ReviewState
    kept: str | None
    """Of a merge: the one who holds the samples of both."""
    causes: tuple[str, ...]
    """`review` for a search that had that result; and what a deduplication says of a pair, such as `mirrored`."""
    sightings: int
    seen_at: datetime
    """Last."""
    decided_at: datetime | None
    probe_kept_until: datetime | None


class Reviews(Protocol):
    def page(self, gallery: str, state: ReviewState, after: int, limit: int) -> Page[Review]: ...

    def merge(self, gallery: str, review: int, keep: str) -> Review: ...

    def separate(self, gallery: str, review: int) -> Review:
        """The pair does not come up again. A search that matches both still gives `review`."""

    def undo(self, gallery: str, review: int) -> Review: ...
