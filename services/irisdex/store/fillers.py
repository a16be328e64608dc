"""Fills a benchmark's gallery: the rows of real enrolments, but no images and no checks."""

from typing import Any

from sqlalchemy import Select, Table, func, select

from irisdex.core.arrays import Bytes
from irisdex.core.records import GalleryRecord
from irisdex.store import codes
from irisdex.store.database import Database
from irisdex.store.galleries import advance, recount
from irisdex.store.shelf import NO_IMAGE
from irisdex.store.tables import eyes, now, samples, subjects, templates
from irisdex.store.vault import Vault
from irisdex.store.writer import cohort_rank


def add_fillers(database: Database, vault: Vault, gallery: GalleryRecord, batch: Bytes) -> None:
    """Each two codes become the eyes of a new subject."""
    with database.transaction() as connection:
        gallery, moment = advance(connection, gallery), f"{now():%Y-%m-%d %H:%M:%S.%f}"

        def added(table: Table, own: Select[Any], columns: str, rows: list[tuple[Any, ...]]) -> list[int]:
            before = connection.scalar(select(func.max(table.c.id))) or 0
            database.load(connection, table.name, columns.split(), rows)
            return list(connection.scalars(own.where(table.c.id > before).order_by(table.c.id)))

        names = [f"filler {gallery.revision} {number}" for number in range(-(-len(batch) // 2))]
        hashes = [vault.name_hash(gallery.name, name) for name in names]
        people = added(
            subjects,
            select(subjects.c.id).where(subjects.c.gallery_id == gallery.key),
            "gallery_id name_hash sealed_name trainable failures created_at",
            [
                (gallery.key, each, vault.seal_name(name, each), False, 0, moment)
                for name, each in zip(names, hashes, strict=True)
            ],
        )
        owners = [(person, side) for person in people for side in ("left", "right")][: len(batch)]
        new_eyes = select(eyes.c.id).where(eyes.c.subject_id.between(people[0], people[-1]))
        keys = added(
            samples,
            select(samples.c.id).where(samples.c.gallery_id == gallery.key),
            "eye_id gallery_id revision blob image_hash cohort_rank created_at",
            [
                (eye, gallery.key, gallery.revision, NO_IMAGE, b"", cohort_rank(number), moment)
                for number, eye in enumerate(added(eyes, new_eyes, "subject_id side", owners), gallery.samples)
            ],
        )
        rows = [
            (key, gallery.recipe, codes.sealed(vault, gallery, owner, code))
            for key, (owner, _), code in zip(keys, owners, batch, strict=True)
        ]
        database.load(connection, templates.name, ["sample_id", "recipe_id", "sealed_code"], rows)
        recount(connection, gallery, len(people), len(batch))
