"""A store's transactions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import delete, insert, literal, select

from irisdex.core.errors import GalleryNotEmpty
from irisdex.core.recipe import Recipe
from irisdex.core.records import ErasureReceipt, GalleryRecord, Policy
from irisdex.store import galleries, master_key, tables
from irisdex.store.blobs import Blobs
from irisdex.store.database import Database
from irisdex.store.feed import Feed
from irisdex.store.shelf import Shelf
from irisdex.store.subjects import Subjects, SubjectWriter

FirstGallery = Callable[[], tuple[str, Recipe, Policy]]
"""The gallery that a new store starts with."""


def prepare(database: Database, first: FirstGallery) -> None:
    """Create the store, or upgrade it, in one transaction."""
    with database.upgrading() as connection:
        if not connection.execute(select(tables.identity)).first():
            master_key.create_identity(connection)
            galleries.add_gallery(connection, *first())


class Store:
    """Thread-safe, and safe beside other processes on the same database."""

    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        with database.transaction() as connection:
            self._vault = master_key.unlock(connection, database.name)
        self._shelf = Shelf(database, blobs, self._vault)
        self._shelf.sweep()
        self.feed = Feed(database, self._vault)

    def gallery(self, name: str) -> GalleryRecord:
        with self._database.transaction() as connection:
            return galleries.find_gallery(connection, name)

    def galleries(self) -> list[GalleryRecord]:
        with self._database.transaction() as connection:
            return galleries.all_galleries(connection)

    def recipe(self, key: str) -> Recipe:
        with self._database.transaction() as connection:
            return galleries.find_recipe(connection, key)

    def create_gallery(self, name: str, recipe: Recipe, policy: Policy) -> GalleryRecord:
        with self._database.transaction() as connection:
            return galleries.add_gallery(connection, name, recipe, policy)

    def set_policy(self, gallery: GalleryRecord, **rates: float) -> GalleryRecord:
        with self._database.transaction() as connection:
            return galleries.advance(connection, gallery, **rates)

    def delete_gallery(self, gallery: GalleryRecord, *, force: bool) -> None:
        with self._database.transaction() as connection:
            gallery = galleries.advance(connection, gallery)
            if gallery.subjects and not force:
                raise GalleryNotEmpty(
                    f"gallery {gallery.name!r} holds {gallery.subjects} subjects; force the deletion to erase them"
                )
            owned = select(tables.samples.c.blob).where(tables.samples.c.gallery_id == gallery.key)
            connection.execute(insert(tables.loose_blobs).from_select(["name"], owned))
            erased = select(tables.subjects.c.name_hash, literal(tables.now(), tables.Moment))
            erased = erased.where(tables.subjects.c.gallery_id == gallery.key)
            connection.execute(insert(tables.tombstones).from_select(["name_hash", "erased_at"], erased))
            connection.execute(delete(tables.galleries).where(tables.galleries.c.id == gallery.key))
        self._shelf.sweep()
        self._database.scrub()

    @contextmanager
    def reading(self, gallery: GalleryRecord) -> Iterator[Subjects]:
        with self._database.transaction() as connection:
            yield Subjects(connection, self._vault, gallery)

    @contextmanager
    def enrolling(self, gallery: GalleryRecord, images: Sequence[bytes]) -> Iterator[tuple[SubjectWriter, list[str]]]:
        """The gallery, locked, and a blob for each image. Blobs that no sample takes are deleted again."""
        with self._shelf.adopting(images) as (connection, blobs):
            writer = SubjectWriter(connection, self._vault, galleries.advance(connection, gallery))
            yield writer, blobs
            writer.count_additions()
            self._shelf.release(connection, set(blobs) - writer.adopted)

    def erase(self, gallery: GalleryRecord, subject: str) -> ErasureReceipt:
        with self._database.transaction() as connection:
            receipt, blobs = SubjectWriter(connection, self._vault, galleries.advance(connection, gallery)).erase(
                subject
            )
            self._shelf.release(connection, blobs)
        self._shelf.sweep()
        self._database.scrub()
        return receipt

    def close(self) -> None:
        self._database.close()
