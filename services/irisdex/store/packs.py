"""The snapshot of the index: references as the kernels read them, sealed a thousand at a time.

It is in the database, so that it changes in the same transaction as the rows that it stands for.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, bindparam, insert, select, update

from irisdex.core.arrays import Indices, Words
from irisdex.core.packing import WORDS, pack_references
from irisdex.core.records import GalleryRecord
from irisdex.store import codes
from irisdex.store.database import Database
from irisdex.store.galleries import locked_gallery
from irisdex.store.tables import eyes, packs, samples
from irisdex.store.vault import Vault

PACK_SAMPLES = 1024


class Packs:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def extend(self, view: GalleryRecord) -> None:
        """Pack the samples that have come since the last pack, as far as they fill whole ones."""
        while True:
            with self._database.transaction() as connection:
                if not (locked := _locked(connection, view)):
                    return
                after = connection.scalar(select(packs.c.last).where(*_of(view)).order_by(packs.c.last.desc()).limit(1))
                later = select(samples.c.id).where(samples.c.gallery_id == view.key, samples.c.id > (after or 0))
                last = connection.scalar(later.order_by(samples.c.id).offset(PACK_SAMPLES - 1).limit(1))
                if last is None:
                    return
                fields = {"gallery_id": view.key, "recipe_id": view.recipe, "first": (after or 0) + 1, "last": last}
                connection.execute(insert(packs), fields | self._contents(connection, locked, (after or 0) + 1, last))

    def mend(self, view: GalleryRecord) -> None:
        """Also pack again what an erasure has blanked."""
        with self._database.statements() as connection:
            blank = connection.execute(select(packs).where(*_of(view), packs.c.sealed.is_(None))).all()
        for row in blank:
            with self._database.transaction() as connection:
                if locked := _locked(connection, view):
                    contents = self._contents(connection, locked, row.first, row.last)
                    connection.execute(
                        update(packs)
                        .where(*_of(view), packs.c.first == row.first, packs.c.last == row.last)
                        .values(contents)
                    )
        self.extend(view)

    def read(self, view: GalleryRecord) -> Iterator[tuple[int, int, tuple[Indices, Words] | None]]:
        """Each pack's first and last sample; and its subjects and references, if they are those of the view."""
        after = 0
        while True:
            with self._database.statements() as connection:
                wanted = select(packs).where(*_of(view), packs.c.last > after).order_by(packs.c.last).limit(16)
                if not (rows := connection.execute(wanted).all()):
                    return
            for row in rows:
                if row.first != after + 1:  # They have been made afresh meanwhile.
                    return
                usable = row.sealed and row.revision <= view.revision and row.protection_keys == view.protection_keys
                yield row.first, row.last, self._opened(view, row) if usable else None
                after = row.last

    def _contents(self, connection: Connection, view: GalleryRecord, first: int, last: int) -> dict[str, Any]:
        wanted = codes.CODES.add_columns(samples.c.revision)
        wanted = wanted.where(samples.c.gallery_id == view.key, samples.c.id.between(first, last))
        rows = connection.execute(wanted.order_by(samples.c.id), codes.of(view)).all()
        references = pack_references(
            codes.opened(self._vault, view, rows), self._vault.protection(view.sealed_protection)
        )
        data = references.tobytes() + np.array([row.subject_id for row in rows], "<i8").tobytes()
        return {
            "revision": max((row.revision for row in rows), default=0),
            "protection_keys": view.protection_keys,
            "sealed": self._vault.seal(data, _context(view, first, last)),
        }

    def _opened(self, view: GalleryRecord, row: Row[Any]) -> tuple[Indices, Words]:
        data = self._vault.unseal(row.sealed, _context(view, row.first, row.last))
        count = len(data) // (8 * WORDS + 8)
        references = np.frombuffer(data, np.uint64, count * WORDS).reshape(count, WORDS)
        return np.frombuffer(data, "<i8", offset=references.nbytes), references


def blank_packs(connection: Connection, gallery: GalleryRecord, subject: int) -> None:
    own = connection.scalars(select(samples.c.id).join(eyes).where(eyes.c.subject_id == subject)).all()
    holding = (
        packs.c.gallery_id == gallery.key,
        packs.c.last >= bindparam("sample"),
        packs.c.first <= bindparam("sample"),
    )
    connection.execute(update(packs).where(*holding).values(sealed=None), [{"sample": sample} for sample in own])


def _locked(connection: Connection, view: GalleryRecord) -> GalleryRecord | None:
    """Only a recipe that has been tried on every sample can be packed."""
    gallery = locked_gallery(connection, view.key)
    whole = view.recipe == gallery.recipe or (gallery.backfilled and view.recipe == gallery.incoming)
    return gallery.under(view.recipe) if whole else None


def _of(view: GalleryRecord) -> tuple[ColumnElement[bool], ...]:
    return packs.c.gallery_id == view.key, packs.c.recipe_id == view.recipe


def _context(view: GalleryRecord, first: int, last: int) -> str:
    return f"index of samples {first} to {last} of gallery {view.key} under recipe {view.recipe}"
