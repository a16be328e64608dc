"""The queue of work. Any worker takes any chunk; one that it does not finish or renew becomes due again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select, update

from irisdex.core.jobs import Job, JobOrder, JobResult, JobState
from irisdex.store.audit import Event, write_events
from irisdex.store.database import Database
from irisdex.store.job_items import JobInput, Sealer, add_mentions
from irisdex.store.jobs import as_job, drop_chunks, finish_job, job_row, locked_job
from irisdex.store.shelf import Shelf
from irisdex.store.tables import job_chunks, job_items, jobs, now, subjects
from irisdex.store.vault import Vault


@dataclass(frozen=True, slots=True)
class Chunk:
    key: int
    job: str
    positions: range
    blob: str | None
    attempts: int
    subjects: tuple[int, int] | None
    """The first and the last, of a deduplication. Its results get their rows as they are found."""


@dataclass(frozen=True, slots=True)
class Finished:
    result: JobResult
    enrolled: Collection[str]
    """The subjects of the gallery that the result names."""


class ChunkQueue:
    def __init__(self, database: Database, vault: Vault, shelf: Shelf) -> None:
        self._database, self._vault, self._shelf = database, vault, shelf

    def due(self) -> int:
        with self._database.transaction() as connection:
            return connection.execute(select(func.count()).where(job_chunks.c.due_at <= now())).scalar_one()

    def take(self, lease: timedelta, job: str | None = None) -> Chunk | None:
        """Early chunks go first, whatever their job, so that a small job does not wait for a large one."""
        due = select(job_chunks.c.id).where(
            job_chunks.c.due_at <= now(), *([job_chunks.c.job_id == job] if job else [])
        )
        due = due.order_by(job_chunks.c.first, job_chunks.c.id).limit(1).with_for_update(skip_locked=True)
        taken = update(job_chunks).where(job_chunks.c.id == due.scalar_subquery()).returning(job_chunks)
        with self._database.transaction() as connection:
            row = connection.execute(taken.values(due_at=now() + lease, attempts=job_chunks.c.attempts + 1)).first()
        if row is None:
            return None
        subjects = (row.first_subject, row.last_subject) if row.first_subject else None
        return Chunk(row.id, row.job_id, range(row.first, row.first + row.size), row.blob, row.attempts, subjects)

    def hold(self, chunk: Chunk, lease: timedelta, *, forgive: bool = False) -> None:
        """With `forgive`, the attempt does not count against the chunk."""
        held = update(job_chunks).where(job_chunks.c.id == chunk.key)
        with self._database.transaction() as connection:
            connection.execute(held.values(due_at=now() + lease, attempts=job_chunks.c.attempts - int(forgive)))

    def open(self, chunk: Chunk) -> tuple[Job, JobOrder, dict[int, JobInput]] | None:
        """The inputs by position, less any that have been erased. Nothing, if the job has ended."""
        sealer = Sealer(self._vault, chunk.job)
        with self._database.transaction() as connection:
            connection.execute(
                update(jobs)
                .where(jobs.c.id == chunk.job, jobs.c.state == JobState.QUEUED)
                .values(state=JobState.RUNNING)
            )
            row = job_row(connection, chunk.job)
            waiting = select(job_items).where(_within(chunk), ~job_items.c.done).order_by(job_items.c.position)
            items = connection.execute(waiting).all()
        if row.finished_at or not (items or chunk.subjects):
            return None
        blob = self._shelf.read(chunk.blob) if chunk.blob else b""
        inputs = {item.position: sealer.open_input(item.position, item.sealed, blob) for item in items if item.sealed}
        return as_job(row), sealer.open_order(row.sealed_order), inputs

    def finish(self, chunk: Chunk, finished: Sequence[Finished]) -> None:
        """It counts once, however many workers ran the chunk."""
        with self._database.transaction() as connection:
            job = as_job(locked_job(connection, chunk.job))
            counts = drop_chunks(connection, jobs.c.id == job.id, chunk.key)
            if counts or job.state is JobState.CANCELLED:  # What a cancelled job had in hand has still happened.
                write_events(connection, self._vault, [_event(job, item.result) for item in finished])
            if not counts:
                return
            places, finished = _appended(connection, chunk, finished) if chunk.subjects else (chunk, finished)
            kept = self._store_results(connection, job, places, finished) if places.positions else []
            rejected = sum(item.result.error is not None for item in kept)
            done = job.done + len(chunk.positions)
            connection.execute(
                update(jobs).where(jobs.c.id == job.id).values(done=done, rejected=job.rejected + rejected)
            )
            if done == job.total:
                finish_job(connection, job.id, JobState.DONE)
        if chunk.blob:
            self._shelf.sweep([chunk.blob])

    def _store_results(
        self, connection: Connection, job: Job, chunk: Chunk, finished: Sequence[Finished]
    ) -> list[Finished]:
        """Gives those that were stored. The others are blanked."""
        sealer = Sealer(self._vault, job.id)
        wanted = select(job_items.c.position, job_items.c.id).where(_within(chunk), job_items.c.sealed.is_not(None))
        keys = {row.position: row.id for row in connection.execute(wanted)}
        hashes = {name: self._vault.name_hash(job.gallery, name) for item in finished for name in item.enrolled}
        present = set(connection.scalars(select(subjects.c.name_hash).where(subjects.c.name_hash.in_(hashes.values()))))
        # A subject may have been erased while the chunk ran.
        kept = [
            item
            for item in finished
            if item.result.position in keys and all(hashes[name] in present for name in item.enrolled)
        ]
        connection.execute(update(job_items).where(_within(chunk)).values(done=True, sealed=None))
        if rows := [{"key": keys[item.result.position], "sealed": sealer.result(item.result)} for item in kept]:
            connection.execute(update(job_items).where(job_items.c.id == bindparam("key")), rows)
        add_mentions(
            connection, [(keys[item.result.position], hashes[name]) for item in kept for name in item.enrolled]
        )
        return kept


def _appended(connection: Connection, chunk: Chunk, finished: Sequence[Finished]) -> tuple[Chunk, list[Finished]]:
    """New rows for the results, after the job's last."""
    last = connection.scalar(select(func.max(job_items.c.position)).where(job_items.c.job_id == chunk.job))
    positions = range(first := 0 if last is None else last + 1, first + len(finished))
    if rows := [{"job_id": chunk.job, "position": position, "sealed": b""} for position in positions]:
        connection.execute(insert(job_items), rows)
    placed = [replace(item, result=replace(item.result, position=at)) for at, item in enumerate(finished, first)]
    return replace(chunk, positions=positions), placed


def _within(chunk: Chunk) -> ColumnElement[bool]:
    return (job_items.c.job_id == chunk.job) & job_items.c.position.between(chunk.positions[0], chunk.positions[-1])


def _event(job: Job, result: JobResult) -> Event:
    outcome = result.error.code if result.error else str(result.decision)
    return Event(job.key, job.kind, job.gallery, result.subject, outcome, job.id)
