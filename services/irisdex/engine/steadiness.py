"""A gallery may change its recipe in the middle of a request. The request then starts again, and nobody notices."""

from collections.abc import Callable
from typing import TypeVar

from irisdex.core.errors import RecipeMismatch, RecipeNotFound, Unavailable
from irisdex.core.records import GalleryRecord
from irisdex.store.store import Store

T = TypeVar("T")


class Moved(Exception):
    """The work has seen for itself that the gallery's recipes are no longer those that it was given."""


def steadily(store: Store, gallery: GalleryRecord, work: Callable[[GalleryRecord], T]) -> T:
    """`work` must have changed nothing if it raises."""
    while True:
        try:
            return work(gallery)
        except Moved:
            gallery = store.gallery(gallery.key)
        except (RecipeMismatch, RecipeNotFound, Unavailable):
            seen, gallery = gallery, store.gallery(gallery.key)
            if gallery.encoded_alike(seen):
                raise
