"""Enrolment: extraction on every core, then transactions of many applicants."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from irisdex.core.backend import Applicant, outcome_of
from irisdex.core.capture import Capture, ImageFile, Purpose, reasons_against
from irisdex.core.errors import ConflictingEye, IrisdexError
from irisdex.core.records import GalleryRecord
from irisdex.core.results import Decision, Enrolment
from irisdex.core.sides import Side
from irisdex.core.stages import Ingest, Matcher
from irisdex.core.template import Template
from irisdex.engine.admission import NewEye, admit, check_room
from irisdex.engine.duplicates import DuplicateCheck
from irisdex.engine.presenting import one_person
from irisdex.parallel import in_parallel
from irisdex.store.store import Store

Outcome = Enrolment | IrisdexError

_BATCH_IMAGES = 128
_BATCH_BYTES = 128 * 2**20


@dataclass(frozen=True, slots=True)
class _Ready:
    applicant: Applicant
    eyes: list[NewEye]

    @property
    def templates(self) -> list[Template]:
        return [eye.template for eye in self.eyes]


def enroll(
    store: Store,
    matcher: Matcher,
    ingest: Ingest,
    gallery: GalleryRecord,
    applicants: Iterable[Applicant | IrisdexError],
) -> Iterator[Outcome]:
    """An outcome is given only once its transaction has committed."""

    def extract(applicant: Applicant) -> _Ready | Enrolment:
        check_room(gallery, 1)
        eyes = []
        for file in applicant.images:
            captures = one_person(ingest.extract(file, Purpose.ENROLMENT), gallery.calibration)
            if not captures[0].template:
                return Enrolment(Decision.RETAKE, applicant.subject, reasons=reasons_against(captures))
            eyes += [
                NewEye(_side(file, each), each.template, each.picture or file.data)
                for each in captures
                if each.template
            ]
        return _Ready(applicant, eyes)

    for batch in _batches(in_parallel(outcome_of(extract), applicants)):
        ready = [item for item in batch if isinstance(item, _Ready)]
        outcomes = iter(_commit(store, matcher, store.gallery(gallery.key), ready) if ready else ())
        for item in batch:
            yield next(outcomes) if isinstance(item, _Ready) else item


def _side(file: ImageFile, capture: Capture) -> Side:
    if file.side.contradicts(capture.side):
        raise ConflictingEye(
            f"{file.name}: given as the {file.side} eye, but the record says that it is the {capture.side}"
        )
    return capture.side.otherwise(file.side)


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
        size += sum(len(file.data) for file in item.applicant.images) if isinstance(item, _Ready) else 0
    yield batch


def _commit(store: Store, matcher: Matcher, seen: GalleryRecord, batch: Sequence[_Ready]) -> list[Outcome]:
    checked = [template for ready in batch if not ready.applicant.allow_duplicate for template in ready.templates]
    duplicates = DuplicateCheck(matcher, seen, checked)
    with store.enrolling(seen, [eye.image for ready in batch for eye in ready.eyes]) as (writer, blobs):
        duplicates.catch_up(writer)
        unused = iter(blobs)

        def write(ready: _Ready) -> Enrolment:
            applicant, own_blobs = ready.applicant, list(islice(unused, len(ready.eyes)))
            if not applicant.allow_duplicate:
                duplicates.check(applicant.subject, ready.templates)
            enrolment = admit(writer, applicant, ready.eyes, own_blobs)
            duplicates.add(applicant.subject, ready.templates)
            return enrolment

        return list(map(outcome_of(write), batch))
