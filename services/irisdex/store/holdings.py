"""The recipes that a gallery holds, as an operator adds, lists and retires them."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, delete, func, select

from irisdex.core.calibration import Calibration
from irisdex.core.errors import InvalidRecipe, RecipeInUse
from irisdex.core.recipe import Recipe
from irisdex.core.records import GalleryRecord
from irisdex.core.rollouts import Comparison, RecipeInfo
from irisdex.store.database import Database
from irisdex.store.galleries import locked_gallery
from irisdex.store.recipes import (
    add_holding,
    drop_holding,
    find_recipe,
    held,
    holding,
    keep_recipe,
)
from irisdex.store.rollouts import running
from irisdex.store.tables import holdings, recipes, samples, subjects, templates, tombstones, trainees
from irisdex.store.vault import Vault

_AT_ONCE = 10_000


class Holdings:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def of(self, gallery: GalleryRecord, only: str | None = None) -> list[RecipeInfo]:
        trained_on = select(func.count()).where(trainees.c.holding_id == holdings.c.id).scalar_subquery()
        wanted = select(holdings, recipes.c.name, recipes.c.method, trained_on.label("trained_on")).join(recipes)
        behind = {each.recipe: each.samples for each in gallery.remainders}
        with self._database.statements() as connection:
            if only:
                wanted = wanted.where(holdings.c.id == holding(connection, gallery, only).id)
            return [
                RecipeInfo(
                    id=row.recipe_id,
                    name=row.name,
                    method=row.method,
                    state=row.state,
                    tuned_from=row.tuned_from,
                    trained_on=row.trained_on,
                    left_behind=behind.get(row.recipe_id, 0),
                    forget_at=row.forget_at,
                    added_at=row.created_at,
                    comparison=row.comparison and Comparison.from_fields(row.comparison),
                )
                for row in connection.execute(
                    wanted.where(holdings.c.gallery_id == gallery.key).order_by(holdings.c.id)
                )
            ]

    def earlier(self, gallery: GalleryRecord) -> list[RecipeInfo]:
        """Those that have been active, the last one first."""
        wanted = select(holdings.c.recipe_id).where(
            holdings.c.gallery_id == gallery.key, holdings.c.state == "previous"
        )
        with self._database.statements() as connection:
            order = connection.scalars(wanted.order_by(holdings.c.active_until.desc())).all()
        infos = {info.id: info for info in self.of(gallery)}
        return [infos[key] for key in order if key in infos]

    def served(self) -> set[str]:
        """The recipes that some gallery uses, is moving to, or may return to."""
        with self._database.statements() as connection:
            return set(connection.scalars(select(holdings.c.recipe_id).where(holdings.c.state != "candidate")))

    def recipe(self, gallery: GalleryRecord, key: str) -> Recipe:
        """With the thresholds that the gallery has for it, and the subjects who trained it."""
        with self._database.transaction() as connection:
            row = holding(connection, gallery, key)
            own = connection.execute(select(trainees).where(trainees.c.holding_id == row.id))
            names = sorted(self._vault.name(each.sealed_name, each.name_hash) for each in own)
            calibration = gallery.calibration if key == gallery.recipe else Calibration.from_fields(row.calibration)
            return replace(find_recipe(connection, self._vault, key), calibration=calibration, subjects=tuple(names))

    def add(self, gallery: GalleryRecord, recipe: Recipe) -> None:
        with self._database.transaction() as connection:
            gallery = locked_gallery(connection, gallery.key)
            if connection.scalar(select(holdings.c.id).where(held(gallery, recipe.id))):
                return
            if count := _withdrawn(connection, [self._vault.name_hash(gallery.name, each) for each in recipe.subjects]):
                raise InvalidRecipe(
                    f"recipe {recipe.id} was trained on subjects whom this gallery has erased, or excluded from "
                    f"training ({count} of them); train it again without them"
                )
            keep_recipe(connection, self._vault, recipe)
            add_holding(connection, self._vault, gallery, recipe, "candidate")

    def retire(self, gallery: GalleryRecord, key: str) -> None:
        """Its templates go a few at a time, so that enrolment is never kept waiting. A rollout would refill them."""
        after = 0
        while True:
            with self._database.transaction() as connection:
                gallery = locked_gallery(connection, gallery.key)
                _check_unused(connection, gallery, key)
                own = select(samples.c.id).where(samples.c.gallery_id == gallery.key, samples.c.id > after)
                keys = connection.scalars(own.order_by(samples.c.id).limit(_AT_ONCE)).all()
                if len(keys) < _AT_ONCE:
                    drop_holding(connection, gallery, key)
                    break
                connection.execute(
                    delete(templates).where(templates.c.recipe_id == key, templates.c.sample_id.in_(keys))
                )
                after = keys[-1]
        self._database.scrub()


def _withdrawn(connection: Connection, hashes: Sequence[bytes]) -> int:
    count = 0
    for part in (hashes[first : first + _AT_ONCE] for first in range(0, len(hashes), _AT_ONCE)):
        erased = connection.scalars(select(tombstones.c.name_hash).where(tombstones.c.name_hash.in_(part))).all()
        enrolled = select(subjects.c.name_hash, subjects.c.trainable).where(subjects.c.name_hash.in_(part))
        count += list((dict.fromkeys(erased, False) | dict(connection.execute(enrolled).all())).values()).count(False)
    return count


def _check_unused(connection: Connection, gallery: GalleryRecord, key: str) -> None:
    if holding(connection, gallery, key).state == "active":
        raise RecipeInUse(f"recipe {key} is the active one; promote another first")
    if (
        (job := running(connection, gallery.key))
        and job.rollout
        and job.rollout.recipe == key
        and job.rollout.step != "forget"
    ):
        raise RecipeInUse(f"job {job.id} is using recipe {key}; cancel it, or wait")
    if count := sum(each.samples for each in gallery.remainders if each.recipe == key):
        raise RecipeInUse(
            f"{count} samples are searched under recipe {key}, because the active one cannot encode them. "
            "`irisdex gallery subjects --left-behind` lists whose: enrol those eyes again, or erase the subjects"
        )
