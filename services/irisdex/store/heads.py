"""The classifiers of galleries whose recipe has one, and the features that they learn from."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, insert, or_, select, update

from irisdex.core.errors import StoreError
from irisdex.core.records import GalleryRecord
from irisdex.store.database import Database
from irisdex.store.shelf import Shelf
from irisdex.store.tables import eyes, galleries, heads, now, samples, templates
from irisdex.store.vault import Vault


class HeadStore:
    def __init__(self, database: Database, vault: Vault, shelf: Shelf) -> None:
        self._database, self._vault, self._shelf = database, vault, shelf

    def due(self) -> list[int]:
        """The galleries whose samples have changed since their head was trained, and that nobody is training."""
        with self._database.statements() as connection:
            return list(connection.scalars(select(galleries.c.id).where(*_waiting())))

    def claim(self, gallery: int, lease: timedelta) -> bool:
        claimed = update(galleries).where(galleries.c.id == gallery, *_waiting()).values(training_until=now() + lease)
        with self._database.statements() as connection:
            return bool(connection.execute(claimed).rowcount)

    def hold(self, gallery: int, lease: timedelta | None) -> None:
        """Without a lease, let it go."""
        with self._database.statements() as connection:
            connection.execute(
                update(galleries).where(galleries.c.id == gallery).values(training_until=lease and now() + lease)
            )

    def undescribed(self, gallery: GalleryRecord) -> Iterator[tuple[int, bytes]]:
        """The samples that have no features yet, each with its image."""
        lacking = _of(gallery, samples.c.id, samples.c.blob).where(templates.c.sealed_features.is_(None))
        with self._database.statements() as connection:
            rows = connection.execute(lacking).all()
        for sample, blob in rows:
            try:
                yield sample, self._shelf.read(blob)
            except StoreError:
                with self._database.statements() as connection:
                    if connection.execute(lacking.where(samples.c.id == sample)).first():  # Or it has been erased.
                        raise

    def describe(self, gallery: GalleryRecord, sample: int, features: bytes) -> None:
        own = update(templates).where(templates.c.sample_id == sample, templates.c.recipe_id == gallery.recipe)
        with self._database.statements() as connection:
            connection.execute(
                own.values(sealed_features=self._vault.seal(features, _features_context(gallery, sample)))
            )

    def features(self, gallery: GalleryRecord) -> list[tuple[int, bytes]]:
        """Of each sample that has been described, after its subject."""
        wanted = _of(gallery, eyes.c.subject_id, samples.c.id, templates.c.sealed_features)
        with self._database.transaction() as connection:
            return [
                (subject, self._vault.unseal(sealed, _features_context(gallery, sample)))
                for subject, sample, sealed in connection.execute(wanted.execution_options(yield_per=64))
                if sealed
            ]

    def read(self, gallery: GalleryRecord) -> bytes | None:
        """The last one that was saved, unless somebody has been erased since."""
        with self._database.statements() as connection:
            sealed = connection.scalar(select(heads.c.sealed).where(heads.c.gallery_id == gallery.key))
        return self._vault.unseal(sealed, _context(gallery)) if sealed else None

    def save(self, gallery: GalleryRecord, head: bytes | None) -> None:
        """Nothing is kept if the samples have changed since `gallery` was read: it may know an erased subject."""
        unchanged = update(galleries).where(galleries.c.id == gallery.key, galleries.c.changed == gallery.changed)
        with self._database.transaction() as connection:
            if connection.execute(unchanged.values(classified=gallery.changed)).rowcount and head:
                connection.execute(delete(heads).where(heads.c.gallery_id == gallery.key))
                sealed = self._vault.seal(head, _context(gallery))
                connection.execute(insert(heads).values(gallery_id=gallery.key, sealed=sealed))


def _waiting() -> tuple[ColumnElement[bool], ...]:
    free = or_(galleries.c.training_until.is_(None), galleries.c.training_until < now())
    return galleries.c.classified != galleries.c.changed, free


def _of(gallery: GalleryRecord, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    own = samples.c.gallery_id == gallery.key, templates.c.recipe_id == gallery.recipe
    return select(*columns).select_from(samples.join(eyes).join(templates)).where(*own).order_by(samples.c.id)


def _features_context(gallery: GalleryRecord, sample: int) -> str:
    return f"features of sample {sample} under recipe {gallery.recipe}"


def _context(gallery: GalleryRecord) -> str:
    return f"classifier of gallery {gallery.key} under recipe {gallery.recipe}"
