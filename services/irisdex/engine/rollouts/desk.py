"""What operators ask of a gallery's recipes, and what a gallery asks by itself."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from irisdex.core.errors import GalleryNotFound, RecipeNotFound, RolloutRunning
from irisdex.core.jobs import Job, JobKind
from irisdex.core.methods import method_named
from irisdex.core.recipe import Recipe
from irisdex.core.records import GalleryRecord
from irisdex.core.rollouts import RecipeInfo, Rollout, Step
from irisdex.engine.admission import check_classifiable
from irisdex.engine.readiness import check_recipe
from irisdex.engine.rollouts.learning import Workshop
from irisdex.evaluation.adapting import check_tunable
from irisdex.store.store import Store

_GATHERING = timedelta(seconds=30)
"""A bulk enrolment that sets off a retraining has this long to bring in the rest."""


class RecipeDesk:
    """`key` is the id of the API key that asks."""

    def __init__(self, store: Store, workshop: Workshop) -> None:
        self._store, self._workshop = store, workshop
        self.wake: Callable[[], object] | None = None
        """Tells a server's runners that there is a job. With no server, whoever waits for it does the work."""

    def held(self, gallery: str) -> list[RecipeInfo]:
        return self._store.holdings.of(self._store.gallery(gallery))

    def add(self, gallery: str, recipe: Recipe | str) -> RecipeInfo:
        record = self._store.gallery(gallery)
        if isinstance(recipe, str):
            recipe = self._workshop.find(recipe)
        else:
            check_recipe(recipe, self._workshop.ingest)
        self._store.holdings.add(record, recipe)
        return self._info(record, recipe.id)

    def export(self, gallery: str, recipe: str) -> Recipe:
        return self._store.holdings.recipe(self._store.gallery(gallery), recipe)

    def retrain(self, gallery: str, key: str | None = None) -> Job:
        check_tunable(self._store.recipe((record := self._store.gallery(gallery)).recipe))
        return self._start(record, JobKind.RETRAIN, Rollout("request", Step.TRAIN), key)

    def compare(self, gallery: str, recipe: str, key: str | None = None) -> Job:
        return self._start(self._store.gallery(gallery), JobKind.COMPARE, Rollout("request", Step.GATE, recipe), key)

    def promote(self, gallery: str, recipe: str, force: bool, key: str | None = None) -> Job:
        record = self._store.gallery(gallery)
        if method_named(self._info(record, recipe).method).classifier:
            check_classifiable(record, record.samples)
        rollout = Rollout("request", Step.PUBLISH if force else Step.GATE, recipe)
        return self._start(record, JobKind.PROMOTE, rollout, key)

    def rollback(self, gallery: str, key: str | None = None) -> Job:
        if not (earlier := self._store.holdings.earlier(self._store.gallery(gallery))):
            raise RecipeNotFound(f"gallery {gallery!r} holds no earlier recipe to return to")
        return self.promote(gallery, earlier[0].id, True, key)

    def retire(self, gallery: str, recipe: str) -> None:
        self._store.holdings.retire(self._store.gallery(gallery), recipe)

    def schedule(self, *, learning: bool) -> None:
        """Queue the jobs that erasures call for and, with `learning`, those that enrolments do."""
        for key in self._store.rollouts.forgetful():
            with suppress(GalleryNotFound, RolloutRunning):
                record = self._store.gallery(key)
                step = Step.TRAIN if self._info(record, record.recipe).forget_at else Step.FORGET
                self._start(record, JobKind.RETRAIN, Rollout("erasure", step), None)
        for key in self._store.rollouts.grown() if learning else ():
            with suppress(GalleryNotFound, RolloutRunning):
                rollout = Rollout("enrolments", Step.TRAIN)
                self._store.rollouts.create(self._store.gallery(key), JobKind.RETRAIN, rollout, None, _GATHERING)

    def _start(self, gallery: GalleryRecord, kind: JobKind, rollout: Rollout, key: str | None) -> Job:
        job = self._store.rollouts.create(gallery, kind, rollout, key)
        if self.wake:
            self.wake()
        return job

    def _info(self, gallery: GalleryRecord, recipe: str) -> RecipeInfo:
        return self._store.holdings.of(gallery, recipe)[0]
