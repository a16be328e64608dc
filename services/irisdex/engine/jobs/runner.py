"""Does the work of jobs, a chunk at a time."""

import logging
from collections.abc import Iterable, Mapping
from datetime import timedelta
from functools import partial

from irisdex.core.backend import Applicant, Backend, Outcome, Probe, outcome_of
from irisdex.core.capture import ImageFile
from irisdex.core.context import serving
from irisdex.core.errors import DuplicateEye, GalleryNotFound, IrisdexError, JobNotFound, Unavailable, rebuild_error
from irisdex.core.jobs import Fault, Job, JobKind, JobOrder, JobResult
from irisdex.core.limits import MAX_IMAGE_BYTES
from irisdex.core.observing import Request, answering
from irisdex.core.results import Enrolment
from irisdex.core.sides import Side
from irisdex.core.stages import Matcher
from irisdex.engine.jobs.deduplicating import duplicates_among
from irisdex.engine.steadiness import steadily
from irisdex.ingest.sources import read_image
from irisdex.store.blobs import Inbox
from irisdex.store.chunks import Chunk, Finished
from irisdex.store.job_items import JobInput
from irisdex.store.store import Store
from irisdex.timers import Repeating

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=12)
RETRY_AFTER = timedelta(seconds=3)
MOST_ATTEMPTS = 5


class JobRunner:
    def __init__(self, backend: Backend, store: Store, matcher: Matcher, inbox: Inbox | None) -> None:
        self._backend, self._store, self._matcher, self._inbox = backend, store, matcher, inbox
        self._queue = store.chunks

    def due(self) -> int:
        """How many chunks are waiting for a worker."""
        return self._queue.due()

    def run_next(self, job: str | None = None) -> bool:
        """Do one chunk, of this job or of any. False if none was due.

        A service that is down raises its error and gives no outcome: the chunk waits and is tried again.
        """
        if (chunk := self._queue.take(LEASE, job)) is None:
            return False
        try:
            with (
                serving(chunk.job, background=True),
                answering(observed := Request("job_chunk", "unfinished", failed=True), {}),
                Repeating(LEASE.total_seconds() / 4, lambda: self._queue.hold(chunk, LEASE)),
            ):
                self._run(chunk)
                observed.outcome, observed.failed = "ok", False
        except (JobNotFound, GalleryNotFound):
            log.info("job %s was deleted while it ran", chunk.job)
        except IrisdexError:
            self._queue.hold(chunk, RETRY_AFTER, forgive=True)
            raise
        return True

    def _run(self, chunk: Chunk) -> None:
        if (opened := self._queue.open(chunk)) is None:
            return
        job, order, inputs = opened
        fatal = IrisdexError(f"workers died {MOST_ATTEMPTS} times on this part of the job")
        if not chunk.subjects:
            outcomes = [fatal] * len(inputs) if chunk.attempts > MOST_ATTEMPTS else self._outcomes(job, order, inputs)
            finished = [_finished(*item, outcome) for item, outcome in zip(inputs.items(), outcomes, strict=True)]
        elif chunk.attempts > MOST_ATTEMPTS:
            with self._store.subjects(self._store.gallery(job.gallery)) as subjects:
                names = subjects.between(*chunk.subjects).values()
            finished = [Finished(JobResult(0, name, error=Fault(fatal.code, str(fatal))), [name]) for name in names]
        else:
            assert job.false_pairs
            work = partial(duplicates_among, self._store, self._matcher, chunk.subjects, job.false_pairs)
            finished = steadily(self._store, gallery := self._store.gallery(job.gallery), work)
            if pairs := [each.result for each in finished if not each.result.error]:
                self._store.reviews.add(gallery, [(str(each.subject), str(each.input), each.reasons) for each in pairs])
        self._queue.finish(chunk, finished)

    def _outcomes(self, job: Job, order: JobOrder, inputs: Mapping[int, JobInput]) -> Iterable[Outcome]:
        def applicant(item: JobInput) -> Applicant:
            return Applicant(
                item.subject, [read_image(self._image(item), Side(item.side))], order.allow_duplicate, order.terms
            )

        def probe(item: JobInput) -> Probe:
            return [self._image(item)]

        if job.kind is JobKind.ENROLL:
            return self._backend.enroll(job.gallery, map(outcome_of(applicant), inputs.values()))
        return self._backend.identify(job.gallery, map(outcome_of(probe), inputs.values()), order.fpir, False)

    def _image(self, item: JobInput) -> ImageFile:
        if item.fault:
            raise rebuild_error(item.fault.code, item.fault.message, {})
        if item.image is not None:
            return ImageFile(item.input, item.image)
        if not (self._inbox and item.inbox):
            raise Unavailable("this worker has no inbox bucket: set IRISDEX_S3_INBOX")
        return read_image(ImageFile(item.input, self._inbox.read(item.inbox, MAX_IMAGE_BYTES + 1)))


def _finished(position: int, item: JobInput, outcome: Outcome) -> Finished:
    if isinstance(outcome, IrisdexError):
        named = (outcome.subject,) if isinstance(outcome, DuplicateEye) and outcome.subject else ()
        return Finished(JobResult(position, item.input, matches=named, error=Fault(outcome.code, str(outcome))), named)
    if isinstance(outcome, Enrolment):
        result = JobResult(position, item.input, outcome.decision, outcome.subject, reasons=outcome.reasons)
        return Finished(result, [outcome.subject] if outcome else [])
    scored = outcome.score, outcome.threshold, outcome.matches
    return Finished(
        JobResult(position, item.input, outcome.decision, outcome.subject, *scored, outcome.reasons), outcome.matches
    )
