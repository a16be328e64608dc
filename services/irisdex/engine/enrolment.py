"""Enrolment: extraction on every core, then transactions of many applicants."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from irisdex.core.backend import Applicant, outcome_of
from irisdex.core.capture import Capture, ImageFile, Purpose, reasons_against
from irisdex.core.errors import ConflictingEye, IrisdexError
from irisdex.core.records import GalleryRecord
from irisdex.core.results import Decision, Enrolment
from irisdex.core.sides import Side
from irisdex.core.stages import Ingest, Matcher
from irisdex.engine.admission import NewEye, admit, check_room, templates_of
from irisdex.engine.duplicates import DuplicateCheck
from irisdex.engine.presenting import one_person, reencoded
from irisdex.engine.steadiness import Moved, steadily
from irisdex.parallel import in_parallel
from irisdex.store.store import Store

Outcome = Enrolment | IrisdexError

_BATCH_IMAGES = 128
_BATCH_BYTES = 128 * 2**20


@dataclass(frozen=True, slots=True)
class _Ready:
    applicant: Applicant
    eyes: list[NewEye]
    recipes: tuple[str, ...]
    """Those that the eyes have been encoded with. The first has let them in."""


def enroll(
    store: Store,
    matcher: Matcher,
    ingest_for: Callable[[str], Ingest],
    gallery: GalleryRecord,
    applicants: Iterable[Applicant | IrisdexError],
) -> Iterator[Outcome]:
    """An outcome is given only once its transaction has committed."""

    def extract(applicant: Applicant) -> _Ready | Enrolment:
        return steadily(store, gallery, lambda seen: _extracted(applicant, seen, ingest_for))

    def renewed(item: _Ready | Outcome) -> _Ready | Outcome:
        stale = isinstance(item, _Ready) and item.recipes != gallery.recipes
        return outcome_of(extract)(item.applicant) if isinstance(item, _Ready) and stale else item

    def committed(batch: list[_Ready | Outcome], seen: GalleryRecord) -> list[Outcome]:
        nonlocal gallery
        gallery = seen
        if any(item.recipes != seen.recipes for item in batch if isinstance(item, _Ready)):
            batch[:] = in_parallel(renewed, list(batch))
        ready = [item for item in batch if isinstance(item, _Ready)]
        outcomes = iter(_commit(store, matcher, seen, ready) if ready else ())
        return [next(outcomes) if isinstance(item, _Ready) else item for item in batch]

    for batch in _batches(in_parallel(outcome_of(extract), applicants)):
        yield from steadily(store, store.gallery(gallery.key), partial(committed, batch))


def _extracted(applicant: Applicant, gallery: GalleryRecord, ingest_for: Callable[[str], Ingest]) -> _Ready | Enrolment:
    check_room(gallery, 1)
    eyes = []
    for file in applicant.images:
        captures = one_person(ingest_for(gallery.recipe).extract(file, Purpose.ENROLMENT), gallery.calibration)
        if not captures[0].template:
            return Enrolment(Decision.RETAKE, applicant.subject, reasons=reasons_against(captures))
        for capture in (each for each in captures if each.template):
            stored = ImageFile(file.name, capture.picture or file.data, _side(file, capture))
            others = {recipe: reencoded(stored, ingest_for(recipe)) for recipe in gallery.recipes[1:]}
            eyes.append(NewEye(stored.side, others | {gallery.recipe: capture.template}, stored.data))
    return _Ready(applicant, eyes, gallery.recipes)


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
    if any(ready.recipes != seen.recipes for ready in batch):
        raise Moved
    checked = [eye for ready in batch if not ready.applicant.allow_duplicate for eye in ready.eyes]
    checks = [(view, DuplicateCheck(matcher, view, templates_of(checked, view))) for view in seen.views]
    with store.enrolling(seen, [eye.image for ready in batch for eye in ready.eyes]) as (writer, blobs):
        if not writer.gallery.encoded_alike(seen):
            raise Moved
        for _, duplicates in checks:
            duplicates.catch_up(writer)
        unused = iter(blobs)

        def write(ready: _Ready) -> Enrolment:
            applicant, own_blobs = ready.applicant, list(islice(unused, len(ready.eyes)))
            for view, duplicates in () if applicant.allow_duplicate else checks:
                duplicates.check(applicant.subject, templates_of(ready.eyes, view))
            enrolment = admit(writer, applicant, ready.eyes, own_blobs)
            checks[0][1].add(applicant.subject, templates_of(ready.eyes, seen))
            return enrolment

        return list(map(outcome_of(write), batch))
