"""A gallery's review queue, as callers hold it."""

from collections.abc import Iterator

from irisdex.core.backend import Backend
from irisdex.core.limits import MAX_PAGE
from irisdex.core.records import every_item
from irisdex.core.reviews import Review, ReviewState


class GalleryReviews:
    """Pairs of subjects who may be one person: from searches that gave `review`, and from deduplications."""

    def __init__(self, backend: Backend, gallery: str) -> None:
        self._reviews, self._gallery = backend.reviews, gallery

    def list(self, state: ReviewState = "open") -> Iterator[Review]:
        """Oldest first."""
        return every_item(lambda after: self._reviews.page(self._gallery, state, after, MAX_PAGE))

    def merge(self, review: int, keep: str) -> Review:
        """From now on, the eyes of both are recognised as `keep`."""
        return self._reviews.merge(self._gallery, review, keep)

    def separate(self, review: int) -> Review:
        """The pair leaves the queue for good. A search that matches both still gives `review`."""
        return self._reviews.separate(self._gallery, review)

    def undo(self, review: int) -> Review:
        """Put the pair back in the queue, each with the samples that they had."""
        return self._reviews.undo(self._gallery, review)
