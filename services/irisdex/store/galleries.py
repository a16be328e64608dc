"""The rows of galleries."""

import secrets
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from irisdex.core.calibration import Calibration
from irisdex.core.errors import GalleryExists, GalleryNotFound
from irisdex.core.methods import method_named
from irisdex.core.recipe import Recipe
from irisdex.core.records import GalleryInfo, GalleryRecord, Page, Policy, PolicyChange, Remainder
from irisdex.store import codes
from irisdex.store.database import paged
from irisdex.store.recipes import add_holding, keep_recipe, lock_store
from irisdex.store.tables import changes, galleries, recipes
from irisdex.store.vault import Vault

_BY_NAME = select(galleries).where(galleries.c.name == bindparam("wanted"))
_BY_KEY = select(galleries).where(galleries.c.id == bindparam("wanted"))


def find_gallery(connection: Connection, wanted: str | int) -> GalleryRecord:
    """By name or by key."""
    return _record(
        connection.execute(_BY_NAME if isinstance(wanted, str) else _BY_KEY, {"wanted": wanted}).first(), wanted
    )


def galleries_after(connection: Connection, after: int, limit: int, names: Collection[str] | None) -> Page[GalleryInfo]:
    wanted = select(galleries) if names is None else select(galleries).where(galleries.c.name.in_(names))
    rows = connection.execute(paged(wanted, galleries.c.id, after, limit))
    return Page.of({row.id: _record(row, row.name).info for row in rows}, limit)


def lock_gallery(connection: Connection, key: int) -> None:
    """Keep erasures out until the commit, without starting a revision."""
    connection.execute(update(galleries).where(galleries.c.id == key).values(stamp=galleries.c.stamp))


def locked_gallery(connection: Connection, key: int) -> GalleryRecord:
    lock_gallery(connection, key)
    return find_gallery(connection, key)


def add_gallery(connection: Connection, vault: Vault, name: str, recipe: Recipe, policy: Policy) -> GalleryRecord:
    lock_store(connection)
    if connection.execute(_BY_NAME, {"wanted": name}).first():
        raise GalleryExists(f"there is already a gallery named {name!r}")
    calibration = asdict(recipe.calibration)
    keep_recipe(connection, vault, recipe)
    values = {"name": name, "recipe_id": recipe.id, "calibration": calibration, "stamp": 0, "policy": asdict(policy)}
    method = method_named(recipe.method)
    connection.execute(insert(galleries).values(**values, classified=0 if method.classifier else None))
    gallery = find_gallery(connection, name)
    add_holding(connection, vault, gallery, recipe, "active")
    return change_protection(connection, vault, gallery) if method.protected else advance(connection, gallery)


def advance(connection: Connection, gallery: GalleryRecord) -> GalleryRecord:
    """Start a new revision. This locks the gallery until the commit, which puts all its writes in one order."""
    bump = update(galleries).where(galleries.c.id == gallery.key).returning(galleries)
    row = connection.execute(bump.values(revision=galleries.c.revision + 1, stamp=secrets.randbits(63))).first()
    gallery = _record(row, gallery.name)
    connection.execute(insert(changes).values(gallery_id=gallery.key, revision=gallery.revision, stamp=gallery.stamp))
    return gallery


def log_departure(connection: Connection, gallery: GalleryRecord, subject: int) -> None:
    """At this revision, matchers drop the subject's rows. Then they load the samples that have this revision."""
    this = changes.c.gallery_id == gallery.key, changes.c.revision == gallery.revision
    connection.execute(update(changes).where(*this).values(erased_subject=subject))


def change_policy(connection: Connection, gallery: GalleryRecord, change: PolicyChange) -> GalleryRecord:
    policy = change.applied_to(advance(connection, gallery).policy)
    set_gallery(connection, gallery, policy=asdict(policy))
    return find_gallery(connection, gallery.key)


def change_calibration(
    connection: Connection, gallery: GalleryRecord, calibration: Calibration | None
) -> GalleryRecord:
    """Without one, back to the recipe's."""
    gallery = advance(connection, gallery)
    shipped = select(recipes.c.calibration).where(recipes.c.id == gallery.recipe).scalar_subquery()
    set_gallery(connection, gallery, calibration=asdict(calibration) if calibration else shipped)
    return find_gallery(connection, gallery.key)


def change_protection(connection: Connection, vault: Vault, gallery: GalleryRecord) -> GalleryRecord:
    codes.rekey(connection, vault, advance(connection, gallery))
    return find_gallery(connection, gallery.key)


def recount(connection: Connection, gallery: GalleryRecord, subjects: int, samples: int) -> None:
    counts = {"subjects": galleries.c.subjects + subjects, "samples": galleries.c.samples + samples}
    changed, unlearnt = gallery.stamp if samples else gallery.changed, galleries.c.unlearnt + max(samples, 0)
    set_gallery(connection, gallery, **counts, changed=changed, unlearnt=unlearnt)


def set_gallery(connection: Connection, gallery: GalleryRecord, **values: Any) -> None:
    connection.execute(update(galleries).where(galleries.c.id == gallery.key).values(values))


def _record(row: Row[Any] | None, wanted: str | int) -> GalleryRecord:
    if row is None:
        raise GalleryNotFound(f"there is no gallery {wanted!r}; create it with `irisdex gallery create`")
    return GalleryRecord(
        key=row.id,
        name=row.name,
        recipe=row.recipe_id,
        subjects=row.subjects,
        samples=row.samples,
        policy=Policy(**row.policy),
        calibration=Calibration.from_fields(row.calibration),
        revision=row.revision,
        stamp=row.stamp,
        changed=row.changed,
        classifier="none" if row.classified is None else "current" if row.classified == row.changed else "retraining",
        protection_keys=row.protection_keys,
        sealed_protection=row.sealed_protection,
        regrouped=row.regrouped,
        incoming=row.incoming_id,
        backfilled=row.backfilled,
        remainders=tuple(
            Remainder(**each | {"calibration": Calibration.from_fields(each["calibration"])}) for each in row.remainders
        ),
    )
