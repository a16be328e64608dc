"""Enrolment: extraction on every core, then transactions of many applicants."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from irisdex.core.backend import Applicant, outcome_of
from irisdex.core.capture import Capture
from irisdex.core.errors import IrisdexError, UnusableCapture
from irisdex.core.records import GalleryRecord
from irisdex.core.results import Decision, Enrolment
from irisdex.core.stages import Ingest, Matcher
from irisdex.engine.admission import admit
from irisdex.engine.duplicates import DuplicateCheck
from irisdex.parallel import in_parallel
from irisdex.store.store import Store

Outcome = Enrolment | IrisdexError

_BATCH_IMAGES = 128
_BATCH_BYTES = 128 * 2**20


@dataclass(frozen=True, slots=True)
class _Ready:
    applicant: Applicant
    captures: list[Capture]


def enroll(
    store: Store,
    matcher: Matcher,
    ingest: Ingest,
    gallery: GalleryRecord,
    applicants: Iterable[Applicant | IrisdexError],
) -> Iterator[Outcome]:
    """An outcome is given only once its transaction has committed."""

    def extract(applicant: Applicant) -> _Ready | Enrolment:
        mirror = not applicant.allow_duplicate
        try:
            return _Ready(applicant, [ingest.extract(file, mirror=mirror) for _, file in applicant.images])
        except UnusableCapture as unusable:
            return Enrolment(Decision.RETAKE, applicant.subject, reasons=unusable.reasons)

    for batch in _batches(in_parallel(outcome_of(extract), applicants)):
        ready = [item for item in batch if isinstance(item, _Ready)]
        outcomes = iter(_commit(store, matcher, store.gallery(gallery.key), ready) if ready else ())
        for item in batch:
            yield next(outcomes) if isinstance(item, _Ready) else item


def _batches(items: Iterable[_Ready | Outcome]) -> Iterator[list[_Ready | Outcome]]:
    """A run of one subject stays in one transaction, unless it is very large."""
    batch: list[_Ready | Outcome] = []
    subject, size = "", 0
    for item in items:
        previous, subject = subject, item.applicant.subject if isinstance(item, _Ready) else subject
        full = max(len(batch) / _BATCH_IMAGES, size / _BATCH_BYTES)
        if full >= (8 if subject == previous else 1):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += sum(len(file.data) for _, file in item.applicant.images) if isinstance(item, _Ready) else 0
    yield batch


def _commit(store: Store, matcher: Matcher, seen: GalleryRecord, batch: Sequence[_Ready]) -> list[Outcome]:
    checked = [capture for ready in batch if not ready.applicant.allow_duplicate for capture in ready.captures]
    duplicates = DuplicateCheck(matcher, seen, checked)
    with store.enrolling(seen, [file.data for ready in batch for _, file in ready.applicant.images]) as (writer, blobs):
        duplicates.catch_up(writer)
        unused = iter(blobs)

        def write(ready: _Ready) -> Enrolment:
            applicant, templates = ready.applicant, [capture.template for capture in ready.captures]
            own_blobs = list(islice(unused, len(templates)))
            if not applicant.allow_duplicate:
                duplicates.check(applicant.subject, ready.captures)
            enrolment = admit(writer, applicant, templates, own_blobs)
            duplicates.add(applicant.subject, templates)
            return enrolment

        return list(map(outcome_of(write), batch))
