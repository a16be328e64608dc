"""The stored images, as training, backfilling and deduplication read them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, exists, func, or_, select

from irisdex.core.capture import ImageFile
from irisdex.core.errors import InvalidImage, StoreError
from irisdex.core.records import GalleryRecord
from irisdex.core.sides import Side
from irisdex.core.template import Template
from irisdex.store import codes
from irisdex.store.database import Database
from irisdex.store.shelf import Shelf
from irisdex.store.tables import eyes, holdings, now, samples, subjects, templates, trainees, unencoded
from irisdex.store.vault import Vault

_ORIGINALS = select(samples.c.id, eyes.c.subject_id, eyes.c.side, samples.c.blob).select_from(samples.join(eyes))

_OWN = samples.c.merged_from.is_(None)
"""Samples from a merge are on another subject's terms, and train nothing."""


@dataclass(frozen=True, slots=True)
class Original:
    sample: int
    subject: int
    side: Side
    blob: str


class Originals:
    def __init__(self, database: Database, vault: Vault, shelf: Shelf) -> None:
        self._database, self._vault, self._shelf = database, vault, shelf

    def read(self, original: Original) -> ImageFile:
        """Raises InvalidImage for one that is gone or damaged, and StoreError in an outage."""
        name = f"sample {original.sample}"
        try:
            return ImageFile(name, self._shelf.read(original.blob), original.side)
        except StoreError as error:
            self._shelf.check()
            raise InvalidImage(f"{name}: {error}") from error

    def lacking(self, gallery: GalleryRecord, recipe: str, after: int, most: int) -> list[Original]:
        """The samples that have not been tried with the recipe."""
        untried = (
            ~exists().where(table.c.sample_id == samples.c.id, table.c.recipe_id == recipe)
            for table in (templates, unencoded)
        )
        wanted = _ORIGINALS.where(samples.c.gallery_id == gallery.key, samples.c.id > after, *untried)
        with self._database.statements() as connection:
            rows = connection.execute(wanted.order_by(samples.c.id).limit(most))
            return list(map(_original, rows))

    def encoded(self, gallery: GalleryRecord, chosen: Collection[int]) -> dict[int, list[tuple[Original, Template]]]:
        """The samples of these subjects, each with its template."""
        wanted = codes.CODES.add_columns(samples.c.id, eyes.c.side, samples.c.blob).where(eyes.c.subject_id.in_(chosen))
        with self._database.statements() as connection:
            rows = connection.execute(wanted.order_by(samples.c.id), codes.of(gallery)).all()
        found = defaultdict(list)
        for row, code in zip(rows, codes.opened(self._vault, gallery, rows), strict=True):
            found[row.subject_id].append((_original(row), Template(gallery.recipe, code.tobytes())))
        return found

    def enrolled_with(self, subject: int) -> list[Original]:
        """Newest first, whoever holds them now."""
        holder = select(func.coalesce(subjects.c.merged_into, subjects.c.id)).where(subjects.c.id == subject)
        own = (
            eyes.c.subject_id == holder.scalar_subquery(),
            func.coalesce(samples.c.merged_from, eyes.c.subject_id) == subject,
        )
        with self._database.statements() as connection:
            return list(map(_original, connection.execute(_ORIGINALS.where(*own).order_by(samples.c.id.desc()))))

    def of_volunteers(
        self, gallery: GalleryRecord, most: int, unknown_to: tuple[str, ...] = ()
    ) -> dict[str, list[Original]]:
        """Of the newest subjects who may be trained on and have two samples or more. `unknown_to` names recipes."""
        known = select(trainees.c.name_hash).join(holdings).where(holdings.c.recipe_id.in_(unknown_to))
        count = select(func.count()).select_from(eyes.join(samples)).where(eyes.c.subject_id == subjects.c.id, _OWN)
        people = select(subjects).where(
            subjects.c.gallery_id == gallery.key,
            subjects.c.trainable,
            or_(subjects.c.expires_at.is_(None), subjects.c.expires_at > now()),
            subjects.c.name_hash.not_in(known),
            count.scalar_subquery() > 1,
        )
        with self._database.transaction() as connection:
            rows = connection.execute(people.order_by(subjects.c.id.desc()).limit(most))
            names = {row.id: self._vault.name(row.sealed_name, row.name_hash) for row in rows}
            found: dict[str, list[Original]] = {name: [] for name in names.values()}
            for row in connection.execute(
                _ORIGINALS.where(eyes.c.subject_id.in_(names), _OWN).order_by(samples.c.id.desc())
            ):
                found[names[row.subject_id]].append(_original(row))
        return found


def _original(row: Row[*tuple[Any, ...]]) -> Original:
    return Original(row.id, row.subject_id, Side(row.side), row.blob)
