"""Jobs are rows, so that losing the message broker loses none."""

import secrets
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from irisdex.core.errors import JobNotFound
from irisdex.core.jobs import Job, JobKind, JobOrder, JobResult, JobState
from irisdex.core.limits import MAX_PAGE
from irisdex.core.records import GalleryRecord, Page
from irisdex.core.rollouts import Rollout
from irisdex.store.database import Database, paged
from irisdex.store.galleries import find_gallery, lock_gallery
from irisdex.store.job_items import JobInput, Sealer, add_mentions
from irisdex.store.shelf import Shelf
from irisdex.store.tables import galleries, job_chunks, job_items, jobs, loose_blobs, now, subjects
from irisdex.store.undoing import undo_rollout
from irisdex.store.vault import Vault

_JOBS = select(jobs, galleries.c.name.label("gallery")).join(galleries)


class JobStore:
    def __init__(self, database: Database, vault: Vault, shelf: Shelf) -> None:
        self._database, self._vault, self._shelf = database, vault, shelf

    def create(self, gallery: GalleryRecord, order: JobOrder, key: str | None, false_pairs: float | None = None) -> Job:
        job = secrets.token_hex(16)
        values = {"id": job, "key_id": key, "kind": order.kind, "sealed_order": Sealer(self._vault, job).order(order)}
        with self._database.transaction() as connection:
            connection.execute(
                insert(jobs).values(gallery_id=gallery.key, state=JobState.RECEIVING, false_pairs=false_pairs, **values)
            )
            return as_job(job_row(connection, job))

    def add_chunk(self, job: Job, first: int, inputs: Sequence[JobInput]) -> None:
        sealer, blob = Sealer(self._vault, job.id), bytearray()
        items = [
            {"job_id": job.id, "position": position, "sealed": sealer.input(position, item, blob)}
            for position, item in enumerate(inputs, first)
        ]
        with self._shelf.adopting([bytes(blob)] if blob else []) as (connection, names):
            if locked_job(connection, job.id).state != JobState.RECEIVING:
                raise JobNotFound(f"job {job.id} has been cancelled")
            chunk = {"job_id": job.id, "first": first, "size": len(inputs), "blob": names[0] if names else None}
            connection.execute(insert(job_chunks).values(chunk))
            keys = connection.scalars(insert(job_items).returning(job_items.c.id, sort_by_parameter_order=True), items)
            named = [(key, item.subject) for key, item in zip(keys, inputs, strict=True) if item.subject]
            add_mentions(connection, [(key, self._vault.name_hash(job.gallery, subject)) for key, subject in named])

    def add_subjects(self, job: Job, gallery: GalleryRecord, per_chunk: int) -> int:
        """As the job's inputs. Gives their number."""
        everybody = (
            select(subjects.c.id)
            .where(subjects.c.gallery_id == gallery.key, subjects.c.merged_into.is_(None))
            .order_by(subjects.c.id)
        )
        with self._database.transaction() as connection:
            runs = connection.scalars(everybody.execution_options(yield_per=per_chunk)).partitions()
            rows = [
                {"first": number * per_chunk, "size": len(run), "first_subject": run[0], "last_subject": run[-1]}
                for number, run in enumerate(runs)
            ]
        with self._database.transaction() as connection:
            if locked_job(connection, job.id).state == JobState.RECEIVING and rows:
                connection.execute(insert(job_chunks).values(job_id=job.id), rows)
        return sum(row["size"] for row in rows)

    def start(self, job: str, total: int) -> Job:
        with self._database.transaction() as connection:
            if locked_job(connection, job).state == JobState.RECEIVING:
                connection.execute(update(jobs).where(jobs.c.id == job).values(state=JobState.QUEUED, total=total))
                connection.execute(update(job_chunks).where(job_chunks.c.job_id == job).values(due_at=now()))
                if not total:
                    finish_job(connection, job, JobState.DONE)
            return as_job(job_row(connection, job))

    def job(self, job: str) -> Job:
        with self._database.transaction() as connection:
            return as_job(job_row(connection, job))

    def page(self, gallery: GalleryRecord, key: str | None, after: int, limit: int, newest_first: bool) -> Page[Job]:
        wanted = _JOBS.where(jobs.c.gallery_id == gallery.key, *([jobs.c.key_id == key] if key else []))
        with self._database.transaction() as connection:
            rows = connection.execute(paged(wanted, jobs.c.number, after, limit, newest_first))
            return Page.of({row.number: as_job(row) for row in rows}, limit)

    def results(self, job: str) -> Iterator[JobResult]:
        """A page at a time: a slow reader holds no connection, and sees an erasure soon."""
        sealer, after = Sealer(self._vault, job), -1
        wanted = select(job_items).where(job_items.c.job_id == job, job_items.c.done)
        while True:
            with self._database.transaction() as connection:
                rows = connection.execute(paged(wanted, job_items.c.position, after, MAX_PAGE)).all()
            if not rows:
                return
            yield from (sealer.open_result(row.position, row.sealed) for row in rows)
            after = rows[-1].position

    def cancel(self, job: str) -> Job:
        """Results so far stay; inputs that are left go."""
        with self._database.transaction() as connection:
            if not (row := locked_job(connection, job)).finished_at:
                _stop_rollout(connection, row)
                drop_chunks(connection, jobs.c.id == job)
                connection.execute(delete(job_items).where(job_items.c.job_id == job, ~job_items.c.done))
                finish_job(connection, job, JobState.CANCELLED)
            cancelled = as_job(job_row(connection, job))
        self._shelf.sweep()
        return cancelled

    def delete(self, job: str) -> None:
        with self._database.transaction() as connection:
            _stop_rollout(connection, locked_job(connection, job))
            drop_chunks(connection, jobs.c.id == job)
            connection.execute(delete(jobs).where(jobs.c.id == job))
        self._shelf.sweep()

    def stale(self, finished_before: datetime, abandoned_before: datetime) -> list[str]:
        abandoned = (jobs.c.state == JobState.RECEIVING) & (jobs.c.created_at < abandoned_before)
        with self._database.transaction() as connection:
            return list(connection.scalars(select(jobs.c.id).where((jobs.c.finished_at < finished_before) | abandoned)))


def job_row(connection: Connection, job: str) -> Row[Any]:
    if (row := connection.execute(_JOBS.where(jobs.c.id == job)).first()) is None:
        raise JobNotFound(f"there is no job {job!r}")
    return row


def locked_job(connection: Connection, job: str) -> Row[Any]:
    """A job changes under its gallery's lock, as erasure does, so that neither can undo the other."""
    lock_gallery(connection, job_row(connection, job).gallery_id)
    return job_row(connection, job)


def finish_job(connection: Connection, job: str, state: JobState) -> None:
    ended = {"state": state, "finished_at": now(), "sealed_order": None, "due_at": None}
    connection.execute(update(jobs).where(jobs.c.id == job).values(ended))


def _stop_rollout(connection: Connection, job: Row[Any]) -> None:
    if job.rollout and not job.finished_at:
        undo_rollout(connection, find_gallery(connection, job.gallery_id), Rollout.from_fields(job.rollout))


def drop_chunks(connection: Connection, chosen: ColumnElement[bool], chunk: int | None = None) -> int:
    """Of the chosen jobs, all or one. Their blobs are left for the next sweep."""
    dropped: ColumnElement[bool] = job_chunks.c.job_id.in_(select(jobs.c.id).where(chosen))
    if chunk is not None:
        dropped &= job_chunks.c.id == chunk
    blobs = select(job_chunks.c.blob).where(dropped, job_chunks.c.blob.is_not(None))
    connection.execute(insert(loose_blobs).from_select(["name"], blobs))
    return connection.execute(delete(job_chunks).where(dropped)).rowcount


def as_job(row: Row[Any]) -> Job:
    counts = row.total, row.done, row.rejected
    return Job(
        row.id,
        row.gallery,
        JobKind(row.kind),
        JobState(row.state),
        *counts,
        row.key_id,
        row.created_at,
        row.finished_at,
        row.rollout and Rollout.from_fields(row.rollout),
        row.false_pairs,
    )
