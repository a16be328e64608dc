"""Adds subjects and samples."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select

from irisdex.core.records import GalleryRecord
from irisdex.core.sides import Side
from irisdex.core.template import Template
from irisdex.store import codes, remainders
from irisdex.store.galleries import recount
from irisdex.store.subjects import Sample, Subjects
from irisdex.store.tables import (
    eyes,
    samples,
    subjects,
    templates,
    unencoded,
)
from irisdex.store.vault import Vault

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
        eye, is_new = self.eye(subject, sample.side)
        key = self._insert(
            samples,
            eye_id=eye,
            gallery_id=self.gallery.key,
            revision=self.gallery.revision,
            blob=blob,
            image_hash=sample.image_hash,
            cohort_rank=cohort_rank(self.gallery.samples + len(self.adopted)) if is_new else None,
        )
        self.add_template(subject, key, self.gallery, sample.template)
        if self.gallery.incoming:
            self.add_template(subject, key, self.gallery.under(self.gallery.incoming), incoming)
        self.adopted.add(blob)

    def eye(self, subject: int, side: Side) -> tuple[int, bool]:
        """Its key, and whether it has had to be added."""
        key = self._connection.scalar(_EYE, {"subject": subject, "side": side.value})
        return key or self._insert(eyes, subject_id=subject, side=side.value), not key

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

    def _insert(self, table: Any, **values: Any) -> int:
        key: int = self._connection.execute(_INSERTS[table], values).one()[0]
        return key


def cohort_rank(earlier_samples: int) -> int:
    return (earlier_samples + 1) * _GOLDEN_STEP % 2**31
