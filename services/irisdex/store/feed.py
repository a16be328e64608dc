"""What a matcher reads to keep its index in step with the database."""

from collections.abc import Collection, Iterator

import numpy as np
from sqlalchemy import ColumnElement, bindparam, select

from irisdex.core.arrays import Bytes, Indices, Words
from irisdex.core.packing import pack_references
from irisdex.core.protection import Protection
from irisdex.core.records import GalleryRecord
from irisdex.core.stages import Shard
from irisdex.store import codes
from irisdex.store.database import Database
from irisdex.store.galleries import find_gallery
from irisdex.store.packs import Packs
from irisdex.store.tables import changes, eyes, galleries, samples
from irisdex.store.vault import Vault

_BATCH = 4096
_COHORT = (
    select(samples.c.id)
    .where(samples.c.gallery_id == bindparam("gallery"), samples.c.cohort_rank >= 0)
    .where(samples.c.revision + 0 <= bindparam("revision"))  # The sum keeps the planner on the index of ranks.
    .order_by(samples.c.cohort_rank, samples.c.id)
    .limit(bindparam("most"))
)


class Feed:
    def __init__(self, database: Database, vault: Vault, shard: Shard) -> None:
        self._database, self._vault, self._shard = database, vault, shard

    def revisions(self) -> dict[int, int]:
        """Of every gallery, by its key."""
        with self._database.statements() as connection:
            return dict(connection.execute(select(galleries.c.id, galleries.c.revision)).all())

    def gallery(self, key: int) -> GalleryRecord:
        with self._database.transaction() as connection:
            return find_gallery(connection, key)

    def leads(self, old: GalleryRecord, new: GalleryRecord) -> bool:
        """Whether `new` is `old`, or has come after it with the same codes."""
        return old.stamp == new.stamp or (old.revision < new.revision and self.erased_between(old, new) is not None)

    def erased_between(self, old: GalleryRecord, new: GalleryRecord) -> list[int] | None:
        """The subjects erased since `old`; or nothing, if the log does not lead from it to `new`."""
        wanted = select(changes).where(
            changes.c.gallery_id == new.key, changes.c.revision.between(old.revision, new.revision)
        )
        with self._database.transaction() as connection:
            log = connection.execute(wanted.order_by(changes.c.revision)).all()
        if not log or (log[0].stamp, log[-1].stamp) != (old.stamp, new.stamp) or not old.codes_alike(new):
            return None
        return [change.erased_subject for change in log[1:] if change.erased_subject]

    def samples(
        self, gallery: GalleryRecord, *, since: int = 0, subject: int | None = None
    ) -> Iterator[tuple[Indices, Words]]:
        """Batches of subjects and their references, enrolled after revision `since` and up to the gallery's."""
        if subject is not None:
            return self._rows(gallery, eyes.c.subject_id == subject)
        added = samples.c.revision.between(since + 1, gallery.revision)
        return self._rows(gallery, (samples.c.gallery_id == gallery.key) & added)

    def everything(self, gallery: GalleryRecord) -> Iterator[tuple[Indices, Words]]:
        """The same as `samples`, but from the snapshot wherever that is current."""
        own = (samples.c.gallery_id == gallery.key) & (samples.c.revision + 0 <= gallery.revision)
        last = 0
        for first, last, packed in () if gallery.edition else Packs(self._database, self._vault).read(gallery):
            if packed is None:
                yield from self._rows(gallery, own & samples.c.id.between(first, last))
            else:
                mine = packed[0] % self._shard.count == self._shard.number
                yield packed if mine.all() else (packed[0][mine], packed[1][mine])
        yield from self._rows(gallery, own & (samples.c.id > last))

    def _rows(self, gallery: GalleryRecord, chosen: ColumnElement[bool]) -> Iterator[tuple[Indices, Words]]:
        wanted = codes.in_view(gallery, codes.CODES).where(chosen)
        if self._shard.count > 1:
            wanted = wanted.where(eyes.c.subject_id % self._shard.count == self._shard.number)
        with self._database.transaction() as connection:
            for rows in connection.execute(wanted.execution_options(yield_per=_BATCH), codes.of(gallery)).partitions():
                references = pack_references(codes.opened(self._vault, gallery, rows), self.protection(gallery))
                yield np.array([row[0] for row in rows]), references

    def cohort(self, gallery: GalleryRecord, most: int) -> list[int]:
        """The samples that normalise scores at the gallery's revision: the same on every shard."""
        with self._database.statements() as connection:
            return list(
                connection.scalars(_COHORT, {"gallery": gallery.key, "revision": gallery.revision, "most": most})
            )

    def codes(self, gallery: GalleryRecord, keys: Collection[int]) -> Bytes:
        wanted = codes.CODES.where(samples.c.id.in_(keys)).order_by(samples.c.id)
        with self._database.statements() as connection:
            return codes.opened(self._vault, gallery, connection.execute(wanted, codes.of(gallery)).all())

    def protection(self, gallery: GalleryRecord) -> Protection | None:
        return self._vault.protection(gallery.sealed_protection)
