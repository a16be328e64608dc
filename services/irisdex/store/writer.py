"""Adds and erases subjects."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, literal, select, update

from irisdex.core.records import ErasureReceipt, GalleryRecord
from irisdex.core.template import Template
from irisdex.store import codes, remainders
from irisdex.store.galleries import recount
from irisdex.store.packs import blank_packs
from irisdex.store.recipes import withdraw
from irisdex.store.subjects import Sample, Subjects
from irisdex.store.tables import (
    Moment,
    changes,
    eyes,
    heads,
    job_items,
    job_mentions,
    loose_blobs,
    now,
    replays,
    samples,
    subjects,
    templates,
    tombstones,
    unencoded,
)
from irisdex.store.vault import Vault

NO_IMAGE = ""
"""The blob of a benchmark's filler."""
_GOLDEN_STEP = 1_327_217_885
"""Its multiples fall evenly in 31 bits, so the lowest are spread over all of a gallery's history."""
_EYE = select(eyes.c.id).where(eyes.c.subject_id == bindparam("subject"), eyes.c.side == bindparam("side"))
_INSERTS = {
    table: insert(table).returning(*table.primary_key) for table in (subjects, eyes, samples, templates, unencoded)
}


class SubjectWriter(Subjects):
    """For the transaction that started the gallery's present revision, and so holds its lock."""

    def __init__(self, connection: Connection, vault: Vault, gallery: GalleryRecord) -> None:
        super().__init__(connection, vault, gallery)
        self.adopted: set[str] = set()
        self._new_subjects = 0

    def add_subject(self, name: str) -> int:
        name_hash = self.name_hash(name)
        sealed = self._vault.seal_name(name, name_hash)
        self._new_subjects += 1
        return self._insert(subjects, gallery_id=self.gallery.key, name_hash=name_hash, sealed_name=sealed)

    def add_sample(self, subject: int, sample: Sample, blob: str, incoming: Template | None) -> None:
        """`incoming` is its template under the gallery's incoming recipe, if there is one and it gave one."""
        eye = self._connection.scalar(_EYE, {"subject": subject, "side": sample.side.value})
        key = self._insert(
            samples,
            eye_id=eye or self._insert(eyes, subject_id=subject, side=sample.side.value),
            gallery_id=self.gallery.key,
            revision=self.gallery.revision,
            blob=blob,
            image_hash=sample.image_hash,
            cohort_rank=None if eye else cohort_rank(self.gallery.samples + len(self.adopted)),
        )
        self.add_template(subject, key, self.gallery, sample.template)
        if self.gallery.incoming:
            self.add_template(subject, key, self.gallery.under(self.gallery.incoming), incoming)
        self.adopted.add(blob)

    def add_template(self, subject: int, sample: int, view: GalleryRecord, template: Template | None) -> None:
        if template:
            sealed = codes.sealed(self._vault, view, subject, template.planes)
            self._insert(templates, sample_id=sample, recipe_id=view.recipe, sealed_code=sealed)
        else:
            self._insert(unencoded, sample_id=sample, recipe_id=view.recipe, gallery_id=view.key)

    def supersede(self, subject: int, images: Collection[bytes]) -> None:
        """These samples of a remainder, by their images' hashes, are of an eye that has been enrolled again."""
        remainders.release(
            self._connection, self.gallery, (eyes.c.subject_id == subject) & samples.c.image_hash.in_(images)
        )

    def count_additions(self) -> None:
        recount(self._connection, self.gallery, self._new_subjects, len(self.adopted))

    def erase(self, name: str) -> ErasureReceipt:
        """A revision erases one subject."""
        key = self.existing(name).key
        blank_packs(self._connection, self.gallery, key)
        if self.gallery.remainders:
            remainders.release(self._connection, self.gallery, eyes.c.subject_id == key)
        retraining_at = withdraw(
            self._connection, self.gallery, select(subjects.c.name_hash).where(subjects.c.id == key)
        )
        moment, count = erase_subjects(self._connection, subjects.c.id == key)
        this_revision = (changes.c.gallery_id == self.gallery.key) & (changes.c.revision == self.gallery.revision)
        self._connection.execute(update(changes).where(this_revision).values(erased_subject=key))
        recount(self._connection, self.gallery, -1, -count)
        return ErasureReceipt(name, count, moment, self.name_hash(name).hex(), retraining_at)

    def _insert(self, table: Any, **values: Any) -> int:
        key: int = self._connection.execute(_INSERTS[table], values).one()[0]
        return key


def cohort_rank(earlier_samples: int) -> int:
    return (earlier_samples + 1) * _GOLDEN_STEP % 2**31


def erase_subjects(connection: Connection, chosen: ColumnElement[bool]) -> tuple[datetime, int]:
    """Everything that erasure touches. Gives the time, and how many images are left for the next sweep."""
    moment, hashes = now(), select(subjects.c.name_hash).where(chosen)
    owned = select(samples.c.blob).select_from(subjects.join(eyes).join(samples)).where(chosen)
    count = connection.execute(select(func.count()).select_from(owned.subquery())).scalar_one()
    connection.execute(insert(loose_blobs).from_select(["name"], owned.where(samples.c.blob != NO_IMAGE)))
    connection.execute(
        insert(tombstones).from_select(["name_hash", "erased_at"], hashes.add_columns(literal(moment, Moment)))
    )
    mentions = job_mentions.c.name_hash.in_(hashes)
    connection.execute(
        update(job_items).where(job_items.c.id.in_(select(job_mentions.c.item_id).where(mentions))).values(sealed=None)
    )
    connection.execute(delete(job_mentions).where(mentions))
    connection.execute(update(replays).where(replays.c.name_hash.in_(hashes)).values(fingerprint=None, name_hash=None))
    connection.execute(delete(heads).where(heads.c.gallery_id.in_(select(subjects.c.gallery_id).where(chosen))))
    connection.execute(delete(subjects).where(chosen))
    return moment, count
