"""The rows of one gallery's subjects, within one transaction."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from irisdex.core.errors import SubjectNotFound
from irisdex.core.records import ErasureReceipt, GalleryRecord, SubjectInfo
from irisdex.core.sides import Side
from irisdex.core.template import Template
from irisdex.store.galleries import recount
from irisdex.store.tables import changes, eyes, now, samples, subjects, templates, tombstones
from irisdex.store.vault import Vault

_KEY = select(subjects.c.id).where(
    subjects.c.gallery_id == bindparam("gallery"), subjects.c.name_hash == bindparam("hash")
)
_NAMES = select(subjects).where(subjects.c.id.in_(bindparam("keys", expanding=True)))
_EYE = select(eyes.c.id).where(eyes.c.subject_id == bindparam("subject"), eyes.c.side == bindparam("side"))
_SAMPLES = (
    select(eyes.c.side, samples.c.image_hash, templates.c.sealed_code)
    .select_from(eyes.join(samples).join(templates))
    .where(eyes.c.subject_id == bindparam("subject"), templates.c.recipe_id == bindparam("recipe"))
)
_INSERTS = {table: insert(table).returning(*table.primary_key) for table in (subjects, eyes, samples, templates)}


@dataclass(frozen=True, slots=True)
class Sample:
    side: Side
    image_hash: bytes
    template: Template


def template_context(gallery: GalleryRecord, subject: int) -> str:
    return f"template of subject {subject} in gallery {gallery.key} under recipe {gallery.recipe}"


class Subjects:
    def __init__(self, connection: Connection, vault: Vault, gallery: GalleryRecord) -> None:
        self._connection, self._vault = connection, vault
        self.gallery = gallery

    def key(self, name: str) -> int | None:
        key: int | None = self._connection.scalar(_KEY, {"gallery": self.gallery.key, "hash": self.name_hash(name)})
        return key

    def existing_key(self, name: str) -> int:
        if (key := self.key(name)) is None:
            raise SubjectNotFound(f"gallery {self.gallery.name!r} has no subject {name!r}")
        return key

    def names(self, keys: Collection[int]) -> dict[int, str]:
        """A subject that has been erased is left out."""
        return (
            {row.id: self._name(row) for row in self._connection.execute(_NAMES, {"keys": list(keys)})} if keys else {}
        )

    def page(self, after: int, limit: int) -> dict[int, SubjectInfo]:
        """By key, in order of enrolment."""
        wanted = select(subjects).where(subjects.c.gallery_id == self.gallery.key, subjects.c.id > after)
        rows = self._connection.execute(wanted.order_by(subjects.c.id).limit(limit)).all()
        counted = select(eyes.c.subject_id, eyes.c.side, func.count()).select_from(eyes.join(samples))
        counted = counted.where(eyes.c.subject_id.in_([row.id for row in rows])).group_by(
            eyes.c.subject_id, eyes.c.side
        )
        counts: dict[int, dict[Side, int]] = defaultdict(dict)
        for subject, side, count in self._connection.execute(counted):
            counts[subject][Side(side)] = count
        return {row.id: SubjectInfo(self._name(row), counts[row.id], row.created_at) for row in rows}

    def samples(self, subject: int) -> list[Sample]:
        context, recipe = template_context(self.gallery, subject), self.gallery.recipe
        return [
            Sample(Side(row.side), row.image_hash, Template(recipe, self._vault.unseal(row.sealed_code, context)))
            for row in self._connection.execute(_SAMPLES, {"subject": subject, "recipe": recipe})
        ]

    def name_hash(self, name: str) -> bytes:
        return self._vault.digest(name.encode(), f"name in {self.gallery.name}")

    def image_hash(self, name: str, image: bytes) -> bytes:
        return self._vault.digest(image, f"image of {name} in {self.gallery.name}")

    def _name(self, row: Row[Any]) -> str:
        return self._vault.unseal(row.sealed_name, f"name {row.name_hash.hex()}").decode()


class SubjectWriter(Subjects):
    """For the transaction that started the gallery's present revision, and so holds its lock."""

    def __init__(self, connection: Connection, vault: Vault, gallery: GalleryRecord) -> None:
        super().__init__(connection, vault, gallery)
        self.adopted: set[str] = set()
        self._new_subjects = 0

    def add_subject(self, name: str) -> int:
        name_hash = self.name_hash(name)
        sealed = self._vault.seal(name.encode(), f"name {name_hash.hex()}")
        self._new_subjects += 1
        return self._insert(subjects, gallery_id=self.gallery.key, name_hash=name_hash, sealed_name=sealed)

    def add_sample(self, subject: int, sample: Sample, blob: str) -> None:
        eye = self._connection.scalar(_EYE, {"subject": subject, "side": sample.side.value})
        key = self._insert(
            samples,
            eye_id=eye or self._insert(eyes, subject_id=subject, side=sample.side.value),
            gallery_id=self.gallery.key,
            revision=self.gallery.revision,
            blob=blob,
            image_hash=sample.image_hash,
        )
        sealed = self._vault.seal(sample.template.code, template_context(self.gallery, subject))
        self._insert(templates, sample_id=key, recipe_id=self.gallery.recipe, sealed_code=sealed)
        self.adopted.add(blob)

    def count_additions(self) -> None:
        recount(self._connection, self.gallery, self._new_subjects, len(self.adopted))

    def erase(self, name: str) -> tuple[ErasureReceipt, list[str]]:
        """Also gives the blobs that the subject owned. A revision erases one subject."""
        key, name_hash, moment = self.existing_key(name), self.name_hash(name), now()
        owned = select(samples.c.blob).select_from(eyes.join(samples)).where(eyes.c.subject_id == key)
        blobs = list(self._connection.scalars(owned))
        self._connection.execute(delete(subjects).where(subjects.c.id == key))
        self._connection.execute(insert(tombstones).values(name_hash=name_hash, erased_at=moment))
        this_revision = (changes.c.gallery_id == self.gallery.key) & (changes.c.revision == self.gallery.revision)
        self._connection.execute(update(changes).where(this_revision).values(erased_subject=key))
        recount(self._connection, self.gallery, -1, -len(blobs))
        return ErasureReceipt(name, len(blobs), moment, name_hash.hex()), blobs

    def _insert(self, table: Any, **values: Any) -> int:
        key: int = self._connection.execute(_INSERTS[table], values).one()[0]
        return key
