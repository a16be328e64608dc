"""The writes of one rollout. Each commits together with the job's state, so a step is done wholly or not at all."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import timedelta

from sqlalchemy import Connection, delete, insert, literal, select, update

from irisdex.core.calibration import Calibration
from irisdex.core.errors import JobNotFound, TrainingFailed
from irisdex.core.jobs import JobState
from irisdex.core.methods import method_named
from irisdex.core.recipe import Recipe
from irisdex.core.records import GalleryRecord
from irisdex.core.rollouts import Comparison, Rollout, Step
from irisdex.core.template import Template
from irisdex.store import remainders
from irisdex.store.audit import Event, write_events
from irisdex.store.database import Database
from irisdex.store.galleries import advance, change_protection, find_gallery, locked_gallery, set_gallery
from irisdex.store.jobs import finish_job
from irisdex.store.originals import Original
from irisdex.store.recipes import held, holding, keep_recipe, set_holding
from irisdex.store.rollouts import Lease, own_job
from irisdex.store.tables import eyes, heads, holdings, jobs, now, recipes, samples, subjects, trainees
from irisdex.store.undoing import undo_rollout
from irisdex.store.vault import Vault
from irisdex.store.writer import SubjectWriter


class Move:
    """Every method raises JobNotFound once the job has been cancelled, or has passed to another process."""

    def __init__(self, database: Database, vault: Vault, lease: Lease) -> None:
        assert lease.job.rollout
        self._database, self._vault, self.lease = database, vault, lease
        self.state: Rollout = lease.job.rollout
        self.ended = False

    def begin_training(self, start: str, people: Collection[str]) -> set[str]:
        """Records who will have trained the new recipe, before any image is read. Gives those who still may."""
        with self._saving(self.state) as (connection, gallery):
            connection.execute(delete(holdings).where(held(gallery, None)))
            base = holding(connection, gallery, start)
            fields = {"gallery_id": gallery.key, "state": "candidate", "tuned_from": start, "forget_at": base.forget_at}
            draft = literal(connection.scalar(insert(holdings).values(fields).returning(holdings.c.id)))
            hashes = {self._vault.name_hash(gallery.name, name): name for name in people}
            willing = subjects.c.name_hash.in_(hashes), subjects.c.trainable
            own = select(draft, subjects.c.name_hash, subjects.c.sealed_name).where(*willing)
            inherited = select(draft, trainees.c.name_hash, trainees.c.sealed_name).where(
                trainees.c.holding_id == base.id,
                trainees.c.name_hash.not_in(select(subjects.c.name_hash).where(*willing)),
            )
            for rows in (own, inherited):
                connection.execute(insert(trainees).from_select(["holding_id", "name_hash", "sealed_name"], rows))
            return {hashes[each] for each in connection.scalars(select(subjects.c.name_hash).where(*willing))}

    def count_as_learnt(self) -> None:
        with self._saving(self.state) as (connection, gallery):
            set_gallery(connection, gallery, unlearnt=0)

    def trained(self, recipe: Recipe) -> None:
        with self._saving(replace(self.state, step=Step.GATE, recipe=recipe.id)) as (connection, gallery):
            if connection.scalar(select(holdings.c.id).where(held(gallery, recipe.id))):
                raise TrainingFailed(f"these images gave recipe {recipe.id} once more")
            keep_recipe(connection, self._vault, recipe)
            set_holding(connection, gallery, None, recipe_id=recipe.id, calibration=asdict(recipe.calibration))

    def judged(self, comparison: Comparison) -> None:
        with self._saving(replace(self.state, comparison=comparison)) as (connection, gallery):
            set_holding(connection, gallery, self.state.recipe, comparison=asdict(comparison))

    def publish(self, recipe: str, calibration: Calibration | None = None, reason: str = "") -> None:
        """From here on, Triton is given its models. Any other candidate of this job is dropped."""
        state = replace(self.state, step=Step.PUBLISH, recipe=recipe, reason=reason)
        with self._saving(state) as (connection, gallery):
            if recipe != self.state.recipe:
                undo_rollout(connection, gallery, self.state)
            row = holding(connection, gallery, recipe)
            set_holding(connection, gallery, recipe, state="incoming")
            if calibration:
                set_holding(connection, gallery, recipe, calibration=asdict(calibration))
            if calibration and row.tuned_from and not row.active_until:  # It has had none of its own.
                connection.execute(
                    update(recipes).where(recipes.c.id == recipe).values(calibration=asdict(calibration))
                )

    def encode_both(self, method: str) -> None:
        with self._saving(replace(self.state, step=Step.BACKFILL)) as (connection, gallery):
            if method_named(method).protected and not gallery.protection_keys:
                change_protection(connection, self._vault, gallery)
            set_gallery(connection, advance(connection, gallery), incoming_id=self.state.recipe, backfilled=False)

    def fill(self, encoded: Sequence[tuple[Original, Template | None]]) -> None:
        with self._saving(self.state) as (connection, gallery):
            keys = [original.sample for original, _ in encoded]
            # One may have been erased since it was read, or have passed to another subject.
            holders = dict(
                connection.execute(
                    select(samples.c.id, eyes.c.subject_id).join(eyes).where(samples.c.id.in_(keys))
                ).all()
            )
            writer, view = SubjectWriter(connection, self._vault, gallery), gallery.under(str(self.state.recipe))
            for original, template in encoded:
                if original.sample in holders:
                    writer.add_template(holders[original.sample], original.sample, view, template)

    def filled(self) -> None:
        with self._saving(replace(self.state, step=Step.WARM)) as (connection, gallery):
            set_gallery(connection, advance(connection, gallery), backfilled=True)

    def warmed(self) -> None:
        with self._saving(replace(self.state, step=Step.FLIP)):
            pass

    def flip(self, method: str) -> None:
        with self._saving(replace(self.state, step=Step.FORGET, promoted=True)) as (connection, gallery):
            old, new = advance(connection, gallery), self.state.recipe
            kept = {"calibration": asdict(old.calibration), "active_until": old.revision}
            set_holding(connection, old, old.recipe, state="previous", **kept)
            set_holding(connection, old, new, state="active")
            connection.execute(delete(heads).where(heads.c.gallery_id == old.key))
            set_gallery(
                connection,
                old,
                recipe_id=new,
                calibration=holding(connection, old, new).calibration,
                incoming_id=None,
                backfilled=False,
                changed=old.stamp,
                classified=0 if method_named(method).classifier else None,
            )
            remainders.assign(connection, find_gallery(connection, old.key))
            job = self.lease.job
            write_events(connection, self._vault, [Event(job.key, "flip", old.name, None, str(new), job.id)])

    def end(self, reason: str) -> None:
        """Whatever has not become active is undone."""
        state = replace(self.state, reason=reason)
        with self._saving(state) as (connection, gallery):
            undo_rollout(connection, gallery, state)
            if state.promoted:
                counted = replace(state, left_behind=gallery.info.left_behind)
                connection.execute(update(jobs).where(*own_job(self.lease)).values(rollout=asdict(counted)))
            finish_job(connection, self.lease.job.id, JobState.DONE)
        self.ended = True

    def postpone(self, wait: timedelta, reason: str) -> None:
        """The attempt does not count against the job."""
        with self._saving(replace(self.state, waiting_for=reason)) as (connection, _):
            released = {"due_at": now() + wait, "holder": None, "attempts": self.lease.attempts - 1}
            connection.execute(update(jobs).where(*own_job(self.lease)).values(released))

    @contextmanager
    def _saving(self, state: Rollout) -> Iterator[tuple[Connection, GalleryRecord]]:
        lease = self.lease
        if state.step is not self.state.step:
            state, lease = replace(state, waiting_for=None), replace(lease, attempts=1)
        with self._database.transaction() as connection:
            gallery = locked_gallery(connection, lease.gallery)
            saved = update(jobs).where(*own_job(lease)).values(rollout=asdict(state), attempts=lease.attempts)
            if not connection.execute(saved).rowcount:
                raise JobNotFound(f"job {lease.job.id} has ended, or is in other hands")
            yield connection, gallery
        self.state, self.lease = state, lease
