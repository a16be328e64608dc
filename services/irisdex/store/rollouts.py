"""The queue of jobs that change a recipe. A gallery has one at a time, and one process holds it."""

import secrets
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, exists, func, insert, select, update

from irisdex.core.errors import InvalidArgument, RolloutRunning
from irisdex.core.jobs import Job, JobKind, JobState
from irisdex.core.methods import LEARNED
from irisdex.core.records import GalleryRecord
from irisdex.core.rollouts import Rollout
from irisdex.store.database import Database
from irisdex.store.galleries import locked_gallery, set_gallery
from irisdex.store.jobs import as_job, job_row
from irisdex.store.recipes import holding
from irisdex.store.tables import galleries, holdings, jobs, now, recipes, unencoded

_GROWTH = 0.2
"""The least share of a gallery that is new when it retrains by itself."""


@dataclass(frozen=True, slots=True)
class Lease:
    job: Job
    gallery: int
    holder: str
    attempts: int
    """At the job's present step."""


class RolloutQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self, gallery: GalleryRecord, kind: JobKind, rollout: Rollout, key: str | None, delay: timedelta = timedelta()
    ) -> Job:
        job = secrets.token_hex(16)
        with self._database.transaction() as connection:
            gallery = locked_gallery(connection, gallery.key)
            if other := running(connection, gallery.key):
                raise RolloutRunning(f"gallery {gallery.name!r} has job {other.id} to finish first; wait, or cancel it")
            if rollout.recipe and holding(connection, gallery, rollout.recipe).state == "active":
                raise InvalidArgument(f"recipe {rollout.recipe} is the active one of gallery {gallery.name!r} already")
            if rollout.cause == "enrolments":  # So that one which is cancelled does not come straight back.
                set_gallery(connection, gallery, unlearnt=0)
            fields = {"id": job, "gallery_id": gallery.key, "key_id": key, "kind": kind, "rollout": asdict(rollout)}
            connection.execute(insert(jobs).values(**fields, state=JobState.QUEUED, due_at=now() + delay))
            return as_job(job_row(connection, job))

    def grown(self) -> list[int]:
        """The idle galleries that have enough new samples to retrain on."""
        least = galleries.c.policy["retrain_after"].as_integer()
        enough = least > 0, galleries.c.unlearnt >= least, galleries.c.unlearnt >= _GROWTH * galleries.c.samples
        wanted = select(galleries.c.id).join(recipes, recipes.c.id == galleries.c.recipe_id)
        with self._database.statements() as connection:
            return list(connection.scalars(wanted.where(recipes.c.method == LEARNED.name, *enough, _idle())))

    def forgetful(self) -> list[int]:
        """The idle galleries that hold a recipe which is due to be replaced."""
        needed = exists().where(
            unencoded.c.gallery_id == holdings.c.gallery_id, unencoded.c.searched_under == holdings.c.recipe_id
        )
        overdue = exists().where(holdings.c.gallery_id == galleries.c.id, holdings.c.forget_at <= now(), ~needed)
        with self._database.statements() as connection:
            return list(connection.scalars(select(galleries.c.id).where(overdue, _idle())))

    def due(self, kinds: Collection[JobKind]) -> int:
        with self._database.statements() as connection:
            return connection.execute(select(func.count()).where(*_due(kinds))).scalar_one()

    def take(self, lease: timedelta, kinds: Collection[JobKind], job: str | None) -> Lease | None:
        due = select(jobs.c.id).where(*_due(kinds), *([jobs.c.id == job] if job else []))
        due = due.order_by(jobs.c.due_at).limit(1).with_for_update(skip_locked=True)
        taken = update(jobs).where(jobs.c.id == due.scalar_subquery()).returning(jobs.c.id)
        held = {"holder": secrets.token_hex(8), "due_at": now() + lease, "attempts": jobs.c.attempts + 1}
        with self._database.transaction() as connection:
            if (key := connection.scalar(taken.values(**held, state=JobState.RUNNING))) is None:
                return None
            row = job_row(connection, key)
            return Lease(as_job(row), row.gallery_id, row.holder, row.attempts)

    def hold(self, lease: Lease, seconds: timedelta, done: int, total: int) -> bool:
        """False once the job has ended, or is another's."""
        with self._database.statements() as connection:
            held = update(jobs).where(*own_job(lease)).values(due_at=now() + seconds, done=done, total=total)
            return bool(connection.execute(held).rowcount)


def running(connection: Connection, gallery: int) -> Job | None:
    key = connection.scalar(select(jobs.c.id).where(jobs.c.gallery_id == gallery, jobs.c.due_at.is_not(None)))
    return as_job(job_row(connection, key)) if key else None


def own_job(lease: Lease) -> tuple[ColumnElement[bool], ...]:
    return jobs.c.id == lease.job.id, jobs.c.holder == lease.holder, jobs.c.finished_at.is_(None)


def _due(kinds: Collection[JobKind]) -> tuple[ColumnElement[bool], ...]:
    return jobs.c.due_at <= now(), jobs.c.kind.in_(kinds)


def _idle() -> ColumnElement[bool]:
    return ~exists().where(jobs.c.gallery_id == galleries.c.id, jobs.c.due_at.is_not(None))
