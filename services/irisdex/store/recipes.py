"""The rows of recipes: their models, which galleries hold them, and whose images trained them."""

from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, delete, func, insert, literal, select, update

from irisdex.core.calibration import Calibration
from irisdex.core.errors import RecipeNotFound
from irisdex.core.recipe import Recipe
from irisdex.core.records import GalleryRecord
from irisdex.store.tables import (
    Moment,
    holdings,
    identity,
    models,
    now,
    packs,
    recipes,
    samples,
    templates,
    trainees,
    unencoded,
)
from irisdex.store.vault import Vault


def lock_store(connection: Connection) -> None:
    """For the rare writes that belong to no gallery. A gallery's lock is taken before this one, if at all."""
    connection.execute(update(identity).values(id=identity.c.id))


def keep_recipe(connection: Connection, vault: Vault, recipe: Recipe) -> None:
    lock_store(connection)
    if not connection.scalar(select(recipes.c.id).where(recipes.c.id == recipe.id)):
        fields = {"name": recipe.name, "method": recipe.method, "calibration": asdict(recipe.calibration)}
        connection.execute(insert(recipes).values(id=recipe.id, **fields))
        sealed = {role: vault.seal(onnx, f"{role} of recipe {recipe.id}") for role, onnx in recipe.models.items()}
        connection.execute(
            insert(models).values(recipe_id=recipe.id), [{"role": role, "sealed": sealed[role]} for role in sealed]
        )


def find_recipe(connection: Connection, vault: Vault, key: str) -> Recipe:
    if not (rows := connection.execute(select(recipes, models).join(models).where(recipes.c.id == key)).all()):
        raise RecipeNotFound(f"the store has no recipe {key}")
    files = {row.role: vault.unseal(row.sealed, f"{row.role} of recipe {key}") for row in rows}
    return Recipe(rows[0].name, rows[0].method, files, Calibration.from_fields(rows[0].calibration))


def drop_unheld_recipes(connection: Connection) -> None:
    lock_store(connection)
    held = select(holdings.c.recipe_id).where(holdings.c.recipe_id.is_not(None))
    connection.execute(delete(models).where(models.c.recipe_id.not_in(held)))
    connection.execute(delete(recipes).where(recipes.c.id.not_in(held)))


def add_holding(connection: Connection, vault: Vault, gallery: GalleryRecord, recipe: Recipe, state: str) -> None:
    fields = {"gallery_id": gallery.key, "recipe_id": recipe.id, "calibration": asdict(recipe.calibration)}
    key = connection.execute(insert(holdings).values(**fields, state=state).returning(holdings.c.id)).scalar_one()
    hashes = {vault.name_hash(gallery.name, name): name for name in recipe.subjects}
    if rows := [{"name_hash": each, "sealed_name": vault.seal_name(name, each)} for each, name in hashes.items()]:
        connection.execute(insert(trainees).values(holding_id=key), rows)


def held(gallery: GalleryRecord, recipe: str | None) -> ColumnElement[bool]:
    """Without a recipe, the one that is being trained."""
    return (holdings.c.gallery_id == gallery.key) & (holdings.c.recipe_id == recipe)


def holding(connection: Connection, gallery: GalleryRecord, recipe: str | None) -> Row[Any]:
    if (row := connection.execute(select(holdings).where(held(gallery, recipe))).first()) is None:
        raise RecipeNotFound(f"gallery {gallery.name!r} holds no recipe {recipe!r}; `irisdex recipe list` shows them")
    return row


def set_holding(connection: Connection, gallery: GalleryRecord, recipe: str | None, **values: Any) -> None:
    connection.execute(update(holdings).where(held(gallery, recipe)).values(values))


def drop_holding(connection: Connection, gallery: GalleryRecord, key: str) -> None:
    own = select(samples.c.id).where(samples.c.gallery_id == gallery.key)
    connection.execute(delete(templates).where(templates.c.recipe_id == key, templates.c.sample_id.in_(own)))
    for table in (unencoded, packs):
        connection.execute(delete(table).where(table.c.recipe_id == key, table.c.gallery_id == gallery.key))
    connection.execute(delete(holdings).where(held(gallery, key)))
    drop_unheld_recipes(connection)


def withdraw(connection: Connection, gallery: GalleryRecord, hashes: Select[Any]) -> datetime | None:
    """Marks the recipes that these subjects trained, and gives the time from which those are replaced."""
    theirs = trainees.c.name_hash.in_(hashes)
    due = func.coalesce(holdings.c.forget_at, _in_minutes(gallery.policy.forget_after_minutes))
    marked = update(holdings).where(holdings.c.id.in_(select(trainees.c.holding_id).where(theirs)))
    times = connection.scalars(marked.values(forget_at=due).returning(holdings.c.forget_at)).all()
    connection.execute(delete(trainees).where(theirs))
    return max(times, default=None)


def _in_minutes(minutes: int) -> ColumnElement[datetime]:
    return literal(now() + timedelta(minutes=minutes), Moment)
