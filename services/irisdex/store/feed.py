"""What a matcher reads to keep its index in step with the database."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from sqlalchemy import Row, bindparam, select

from irisdex.core.arrays import Bytes, Indices
from irisdex.core.records import GalleryRecord
from irisdex.core.stages import Shard
from irisdex.core.template import CODE_SHAPE
from irisdex.store.database import Database
from irisdex.store.galleries import find_gallery
from irisdex.store.subjects import template_context
from irisdex.store.tables import changes, eyes, galleries, samples, templates
from irisdex.store.vault import Vault

_BATCH = 4096
_CODES = select(eyes.c.subject_id, templates.c.sealed_code).select_from(samples.join(eyes).join(templates))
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

    def gallery_keys(self) -> list[int]:
        with self._database.transaction() as connection:
            return list(connection.scalars(select(galleries.c.id)))

    def gallery(self, key: int) -> GalleryRecord:
        with self._database.transaction() as connection:
            return find_gallery(connection, key)

    def erased_between(self, old: GalleryRecord, new: GalleryRecord) -> list[int] | None:
        """The subjects erased since `old`; or nothing, if the log does not lead from it to `new`."""
        wanted = select(changes).where(
            changes.c.gallery_id == new.key, changes.c.revision.between(old.revision, new.revision)
        )
        with self._database.transaction() as connection:
            log = connection.execute(wanted.order_by(changes.c.revision)).all()
        if not log or log[0].stamp != old.stamp or old.recipe != new.recipe:
            return None
        return [change.erased_subject for change in log[1:] if change.erased_subject]

    def samples(
        self, gallery: GalleryRecord, *, since: int = 0, subject: int | None = None
    ) -> Iterator[tuple[Indices, Bytes]]:
        """Batches of subjects and their codes, enrolled after revision `since` and up to the gallery's."""
        wanted = _CODES.where(templates.c.recipe_id == gallery.recipe)
        if self._shard.count > 1:
            wanted = wanted.where(eyes.c.subject_id % self._shard.count == self._shard.number)
        if subject is None:
            wanted = wanted.where(
                samples.c.gallery_id == gallery.key, samples.c.revision.between(since + 1, gallery.revision)
            )
        else:
            wanted = wanted.where(eyes.c.subject_id == subject)
        with self._database.transaction() as connection:
            for rows in connection.execute(wanted.execution_options(yield_per=_BATCH)).partitions():
                yield np.array([row[0] for row in rows]), self._unsealed(gallery, rows)

    def cohort(self, gallery: GalleryRecord, most: int) -> list[int]:
        """The samples that normalise scores at the gallery's revision: the same on every shard."""
        with self._database.statements() as connection:
            return list(
                connection.scalars(_COHORT, {"gallery": gallery.key, "revision": gallery.revision, "most": most})
            )

    def codes(self, gallery: GalleryRecord, keys: Collection[int]) -> Bytes:
        wanted = _CODES.where(templates.c.recipe_id == gallery.recipe, samples.c.id.in_(keys)).order_by(samples.c.id)
        with self._database.statements() as connection:
            return self._unsealed(gallery, connection.execute(wanted).all())

    def _unsealed(self, gallery: GalleryRecord, rows: Sequence[Row[int, bytes]]) -> Bytes:
        codes = b"".join([self._vault.unseal(sealed, template_context(gallery, key)) for key, sealed in rows])
        return np.frombuffer(codes, np.uint8).reshape(-1, *CODE_SHAPE)
