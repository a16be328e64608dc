"""Takes jobs in, and answers for them."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import IO

from irisdex.core.calibration import check_rate
from irisdex.core.duplicates import check_false_pairs
from irisdex.core.errors import InvalidArgument, IrisdexError, JobNotFound
from irisdex.core.jobs import BATCH_KINDS, Job, JobKind, JobOrder, JobResult
from irisdex.core.records import Page
from irisdex.engine.jobs.inputs import from_archive, from_inbox
from irisdex.store.blobs import Inbox
from irisdex.store.job_items import JobInput
from irisdex.store.store import Store

CHUNK_IMAGES = 64
_CHUNK_SAMPLES = 512
"""Of a deduplication."""
_CHUNK_BYTES = 32 * 2**20
_RESULTS_KEPT = timedelta(days=30)
_ABANDONED_AFTER = timedelta(hours=2)


class JobDesk:
    def __init__(self, store: Store, inbox: Inbox | None, work_on: Callable[[str], bool]) -> None:
        """`work_on` does some of a job, or says that none of it was due."""
        self._store, self._inbox, self._work_on = store, inbox, work_on
        self.wake: Callable[[], None] = lambda: None
        """Tells the workers, where there are any, that there is work. They also look by themselves."""

    def submit(self, gallery: str, order: JobOrder, source: IO[bytes] | str, key: str | None = None) -> Job:
        """No work starts until every input has been taken in, so a job that is refused has done nothing."""
        record, labelled = self._store.gallery(gallery), order.kind is JobKind.ENROLL
        if order.kind not in BATCH_KINDS:
            raise InvalidArgument(f"a job on images is to {' or '.join(BATCH_KINDS)}")
        if order.fpir is not None:
            check_rate("fpir", order.fpir)
        inputs = (
            from_inbox(self._inbox, gallery, source, labelled)
            if isinstance(source, str)
            else from_archive(source, labelled)
        )
        job, total = self._store.jobs.create(record, order, key), 0
        try:
            for chunk in _chunks(inputs, labelled):
                self._store.jobs.add_chunk(job, total, chunk)
                total += len(chunk)
        except BaseException:
            with suppress(IrisdexError):  # Failing this, the purge takes it.
                self._store.jobs.delete(job.id)
            raise
        started = self._store.jobs.start(job.id, total)
        self.wake()
        return started

    def dedupe(self, gallery: str, false_pairs: float, key: str | None = None) -> Job:
        record = self._store.gallery(gallery)
        job = self._store.jobs.create(record, JobOrder(JobKind.DEDUPE), key, check_false_pairs(false_pairs))
        per_chunk = max(_CHUNK_SAMPLES * record.subjects // max(record.samples, 1), 1)
        started = self._store.jobs.start(job.id, self._store.jobs.add_subjects(job, record, per_chunk))
        self.wake()
        return started

    def job(self, job: str) -> Job:
        return self._store.jobs.job(job)

    def jobs(
        self, gallery: str, after: int, limit: int, key: str | None = None, newest_first: bool = False
    ) -> Page[Job]:
        return self._store.jobs.page(self._store.gallery(gallery), key, after, limit, newest_first)

    def results(self, job: str) -> Iterator[JobResult]:
        return self._store.jobs.results(self.job(job).id)

    def cancel(self, job: str) -> Job:
        return self._store.jobs.cancel(job)

    def delete(self, job: str) -> None:
        self._store.jobs.delete(job)

    def wait(self, job: str) -> Iterator[Job]:
        """With no server, whoever waits for a job does its work."""
        while not (state := self.job(job)).finished_at:
            yield state
            if not self._work_on(job):
                time.sleep(0.5)
        yield state

    def purge(self) -> None:
        now = datetime.now(UTC)
        for job in self._store.jobs.stale(now - _RESULTS_KEPT, now - _ABANDONED_AFTER):
            with suppress(JobNotFound):
                self.delete(job)


def _chunks(inputs: Iterable[JobInput], by_subject: bool) -> Iterator[list[JobInput]]:
    """A run of one subject to be enrolled stays with one worker, unless it is very large."""
    chunk: list[JobInput] = []
    size = 0
    for item in inputs:
        slack = 4 if by_subject and chunk and chunk[-1].subject == item.subject else 1
        if len(chunk) >= slack * CHUNK_IMAGES or size >= slack * _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
        chunk.append(item)
        size += len(item.image or b"")
    yield chunk
