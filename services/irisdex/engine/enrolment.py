"""Enrol if unique: search first, then under the gallery's lock search only what has arrived since."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from irisdex.core.backend import Applicant, outcome_of
from irisdex.core.capture import Capture
from irisdex.core.errors import (
    DuplicateEye,
    IrisdexError,
    UnusableCapture,
)
from irisdex.core.records import GalleryRecord
from irisdex.core.results import Decision, Enrolment
from irisdex.core.stages import Hit, Ingest, Matcher, Search
from irisdex.core.template import Template
from irisdex.engine.admission import admit
from irisdex.engine.deciding import CANDIDATES
from irisdex.engine.searching import whole_gallery
from irisdex.matching.similarity import similarity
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
    probes = [probe for capture in checked for probe in _both_ways(capture)]
    search = whole_gallery(seen, probes, CANDIDATES)
    hits = matcher.search(search).hits if probes else []
    templates = [capture.template for ready in batch for capture in ready.captures]
    within_batch = similarity(probes, templates)

    with store.enrolling(seen, [file.data for ready in batch for _, file in ready.applicant.images]) as (writer, blobs):
        if probes and writer.gallery.revision > seen.revision + 1:
            hits = _with_arrivals(hits, matcher, replace(search, since=seen.revision))
        # Each image is compared twice, as it is and mirrored. A small gallery is still held to its 1:1 rate.
        comparisons = 2 * (writer.gallery.samples + len(templates))
        threshold = seen.calibration.threshold(min(seen.policy.fpir / comparisons, seen.policy.fmr))
        names = writer.names({hit.subject for found in hits for hit in found if hit.score > threshold})
        owners: dict[int, str] = {}
        outcomes: list[Outcome] = []
        row = column = 0
        for ready in batch:
            subject, count = ready.applicant.subject, len(ready.captures)
            rows = range(row, row := row + (0 if ready.applicant.allow_duplicate else 2 * count))
            columns = range(column, column := column + count)
            rivals = [(hit.score, names[hit.subject]) for r in rows for hit in hits[r] if hit.subject in names]
            rivals += [
                (within_batch[r, c], owners[c])
                for r in rows
                for c in np.flatnonzero(within_batch[r] > threshold).tolist()
                if c in owners
            ]
            try:
                if others := [rival for rival in rivals if rival[0] > threshold and rival[1] != subject]:
                    raise DuplicateEye(max(others)[1])
                outcomes.append(
                    admit(
                        writer,
                        ready.applicant,
                        templates[columns.start : columns.stop],
                        blobs[columns.start : columns.stop],
                    )
                )
                owners |= dict.fromkeys(columns, subject)
            except IrisdexError as refusal:
                if refusal.ends_batch:
                    raise
                outcomes.append(refusal.with_traceback(None))
    return outcomes


def _both_ways(capture: Capture) -> tuple[Template, Template]:
    assert capture.mirror
    return capture.template, capture.mirror


def _with_arrivals(hits: list[list[Hit]], matcher: Matcher, search: Search) -> list[list[Hit]]:
    return [earlier + later for earlier, later in zip(hits, matcher.search(search).hits, strict=True)]
