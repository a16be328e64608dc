"""Identification, and verification as a search of one subject."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from irisdex.core.backend import Probe, outcome_of
from irisdex.core.errors import IrisdexError, SubjectNotFound
from irisdex.core.records import GalleryRecord
from irisdex.core.results import Result
from irisdex.core.stages import Found, Ingest, Matcher, Search
from irisdex.core.template import Template
from irisdex.engine.deciding import CANDIDATES, Bar, Presented, decide, present
from irisdex.parallel import in_parallel
from irisdex.store.store import Store

_EXACT_UP_TO = 8192
"""Samples up to which scoring them all takes about a millisecond, and a shortlist gains nothing."""
_BATCH = 64


def whole_gallery(gallery: GalleryRecord, probes: Sequence[Template], limit: int, exact: bool = False) -> Search:
    return Search(gallery.key, gallery.stamp, probes, limit, exact=exact or gallery.samples <= _EXACT_UP_TO)


def identify(
    store: Store,
    matcher: Matcher,
    ingest: Ingest,
    gallery: GalleryRecord,
    probes: Iterable[Probe | IrisdexError],
    fpir: float,
    exact: bool,
) -> Iterator[Result | IrisdexError]:
    def extract(probe: Probe) -> Presented:
        return present(probe, ingest, gallery.recipe)

    presented = in_parallel(outcome_of(extract), probes)
    while batch := list(islice(presented, _BATCH)):
        gallery = store.gallery(gallery.key)
        templates = [template for item in batch if isinstance(item, Presented) for template in item.templates]
        found = matcher.search(whole_gallery(gallery, templates, CANDIDATES, exact)) if templates else Found([], 0)
        with store.subjects(gallery) as subjects:
            names = subjects.names({hit.subject for hits in found.hits for hit in hits})
        rows = iter(found.hits)
        for item in batch:
            if isinstance(item, IrisdexError):
                yield item
                continue
            hits = [hit for _ in item.templates for hit in next(rows) if hit.subject in names]
            bar = Bar.at(gallery.calibration, "fpir", fpir, len(item.templates) * found.compared)
            yield decide([(names[hit.subject], hit.score) for hit in hits], bar, item.reasons)


def verify(
    store: Store, matcher: Matcher, ingest: Ingest, gallery: GalleryRecord, subject: str, probe: Probe, fmr: float
) -> Result:
    with store.subjects(gallery) as subjects:
        enrolled = subjects.existing(subject)
    if enrolled.expired:
        raise SubjectNotFound(f"subject {subject!r} has expired")
    presented = present(probe, ingest, gallery.recipe)
    found = matcher.search(Search(gallery.key, gallery.stamp, presented.templates, 1, subject=enrolled.key, exact=True))
    if not found.compared:
        raise SubjectNotFound(f"{subject!r} has just been erased")
    bar = Bar.at(gallery.calibration, "fmr", fmr, len(presented.templates) * found.compared)
    return decide([(subject, hit.score) for hits in found.hits for hit in hits], bar, presented.reasons)
