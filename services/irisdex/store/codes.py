"""Iris codes at rest: under the gallery's protection key if it has one, and then sealed."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, bindparam, select, update

from irisdex.core.arrays import Bytes
from irisdex.core.protection import KEY_BYTES
from irisdex.core.records import GalleryRecord
from irisdex.core.template import CODE_SHAPE
from irisdex.store.tables import eyes, galleries, holdings, packs, samples, templates, unencoded
from irisdex.store.vault import Vault

_BATCH = 4096

_KEY = select(galleries.c.sealed_protection).where(galleries.c.id == bindparam("gallery")).scalar_subquery()
CODES: Select[*tuple[Any, ...]] = (
    select(eyes.c.subject_id, templates.c.sealed_code, _KEY.label("key"))
    .select_from(samples.join(eyes).join(templates))
    .where(templates.c.recipe_id == bindparam("recipe"))
)
"""The key is read by the same statement as the codes, so that a change of key cannot come between them."""


def of(gallery: GalleryRecord) -> dict[str, Any]:
    """The parameters of CODES."""
    return {"gallery": gallery.key, "recipe": gallery.recipe}


def in_view(gallery: GalleryRecord, wanted: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """`wanted` selects from samples."""
    if not gallery.edition:
        return wanted
    behind = unencoded.c.gallery_id == gallery.key, unencoded.c.searched_under == gallery.recipe
    return wanted.where(samples.c.id.in_(select(unencoded.c.sample_id).where(*behind)))


def opened(vault: Vault, gallery: GalleryRecord, rows: Sequence[Any]) -> Bytes:
    """Rows of CODES, as plain codes."""
    data = b"".join([vault.unseal(sealed, _context(gallery, subject)) for subject, sealed, *_ in rows])
    codes = np.frombuffer(data, np.uint8).reshape(-1, *CODE_SHAPE)
    protection = vault.protection(rows[0].key) if rows else None
    return protection.undo(codes) if protection else codes


def sealed(vault: Vault, gallery: GalleryRecord, subject: int, code: Bytes) -> bytes:
    protection = vault.protection(gallery.sealed_protection)
    return vault.seal((protection.apply(code) if protection else code).tobytes(), _context(gallery, subject))


def rekey(connection: Connection, vault: Vault, gallery: GalleryRecord) -> None:
    """Put every code of every recipe under a new key, and forget the old one. The caller holds the gallery's lock."""
    renewed = replace(gallery, sealed_protection=vault.seal_protection(secrets.token_bytes(KEY_BYTES)))
    keys = connection.scalars(select(samples.c.id).where(samples.c.gallery_id == gallery.key)).all()
    recipes = connection.scalars(select(holdings.c.recipe_id).where(holdings.c.gallery_id == gallery.key)).all()
    for recipe, first in product(filter(None, recipes), range(0, len(keys), _BATCH)):
        old, new = gallery.under(recipe), renewed.under(recipe)
        wanted = CODES.add_columns(samples.c.id).where(samples.c.id.in_(keys[first : first + _BATCH]))
        if rows := connection.execute(wanted, of(old)).all():
            changed = [
                {"sample": row.id, "sealed_code": sealed(vault, new, row.subject_id, code)}
                for row, code in zip(rows, opened(vault, old, rows), strict=True)
            ]
            one = templates.c.sample_id == bindparam("sample"), templates.c.recipe_id == recipe
            connection.execute(update(templates).where(*one), changed)
    connection.execute(update(packs).where(packs.c.gallery_id == gallery.key).values(sealed=None))
    values = {"sealed_protection": renewed.sealed_protection, "protection_keys": gallery.protection_keys + 1}
    connection.execute(update(galleries).where(galleries.c.id == gallery.key).values(values))


def _context(gallery: GalleryRecord, subject: int) -> str:
    return f"template of subject {subject} in gallery {gallery.key} under recipe {gallery.recipe}"
