"""The steps of a rollout. Each can be done again from its start, by any process."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from irisdex.core.errors import InvalidImage, RecipeInUse, RecipeNotFound
from irisdex.core.jobs import JobKind
from irisdex.core.records import GalleryRecord
from irisdex.core.rollouts import Step
from irisdex.core.stages import Ingest, Matcher
from irisdex.core.template import Template
from irisdex.engine.presenting import reencoded
from irisdex.engine.readiness import check_models
from irisdex.engine.rollouts import learning
from irisdex.parallel import in_parallel
from irisdex.store.moves import Move
from irisdex.store.originals import Original
from irisdex.store.store import Store

_BATCH = 128
_DRAIN_SECONDS = 2
"""For the searches that began before the flip."""


@dataclass(frozen=True, slots=True)
class Steps:
    store: Store
    matcher: Matcher
    ingest_for: Callable[[str], Ingest]
    workshop: learning.Workshop
    move: Move
    report: Callable[[int, int], None]
    """Takes so many done, of so many. It raises when the work must stop."""

    def take(self) -> None:
        """The present one."""
        self.report(0, 0)
        steps = {
            Step.TRAIN: self._train,
            Step.GATE: self._gate,
            Step.PUBLISH: self._publish,
            Step.BACKFILL: self._backfill,
            Step.WARM: self._warm,
            Step.FLIP: self._flip,
            Step.FORGET: self._forget,
        }
        steps[self.move.state.step](self._gallery())

    def refuse(self, reason: str) -> None:
        """The candidate stays out. A recipe that an erased subject has trained must go all the same."""
        if self.move.state.cause == "erasure" and self.move.state.step in (Step.TRAIN, Step.GATE):
            earlier = learning.untainted(self.store, self.workshop, self._gallery())
            self.move.publish(
                earlier, reason=f"returned to a recipe that never saw the erased subjects, since {reason}"
            )
        else:
            self.move.end(reason)

    def _train(self, gallery: GalleryRecord) -> None:
        learning.retrain(self.store, self.workshop, self.move, gallery, lambda done: self.report(int(100 * done), 100))

    def _gate(self, gallery: GalleryRecord) -> None:
        comparison, calibration = learning.judge(self.store, self.workshop, gallery, self._candidate)
        self.move.judged(comparison)
        enough = ("better", "same") if self.move.state.cause == "erasure" else ("better",)
        if self.move.lease.job.kind is not JobKind.COMPARE and comparison.verdict in enough:
            self.move.publish(self._candidate, calibration, comparison.reason)
        else:
            self.refuse(comparison.reason)

    def _publish(self, gallery: GalleryRecord) -> None:
        self.move.publish(self._candidate, reason=self.move.state.reason)
        recipe = self.store.holdings.recipe(gallery, self._candidate)
        check_models(self.ingest_for(recipe.id), recipe.id, recipe.calibration)
        self.move.encode_both(recipe.method)

    def _backfill(self, gallery: GalleryRecord) -> None:
        originals, ingest = self.store.originals, self.ingest_for(self._candidate)

        def encode(original: Original) -> tuple[Original, Template | None]:
            with suppress(InvalidImage):
                return original, reencoded(originals.read(original), ingest)
            return original, None

        after = done = 0
        while batch := originals.lacking(gallery, self._candidate, after, _BATCH):
            self.move.fill(list(in_parallel(encode, batch)))
            after, done = batch[-1].sample, done + len(batch)
            self.report(done, max(gallery.samples, done))
        self.move.filled()

    def _warm(self, gallery: GalleryRecord) -> None:
        self.store.packs.mend(gallery.under(self._candidate))
        if self.matcher.warm(gallery.key):
            self.move.warmed()

    def _flip(self, gallery: GalleryRecord) -> None:
        self.move.flip(self.store.holdings.of(gallery, self._candidate)[0].method)

    def _forget(self, gallery: GalleryRecord) -> None:
        self.matcher.refresh(gallery.key)
        notes = [self.move.state.reason]
        if self.move.state.cause == "erasure":
            time.sleep(_DRAIN_SECONDS * self.move.state.promoted)
            for info in self.store.holdings.of(gallery):
                if info.forget_at and info.state != "active":
                    try:
                        with suppress(RecipeNotFound):
                            self.store.holdings.retire(gallery, info.id)
                        notes.append(f"deleted recipe {info.id}")
                    except RecipeInUse as error:
                        notes.append(str(error))
        self.move.end("; ".join(filter(None, notes)))

    @property
    def _candidate(self) -> str:
        assert self.move.state.recipe
        return self.move.state.recipe

    def _gallery(self) -> GalleryRecord:
        return self.store.gallery(self.move.lease.gallery)
