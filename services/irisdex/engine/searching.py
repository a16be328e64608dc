"""Identification, and verification as a search of one subject."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from irisdex.classifier import Head
from irisdex.core.backend import Probe, outcome_of
from irisdex.core.errors import IrisdexError, SubjectNotFound
from irisdex.core.records import GalleryRecord
from irisdex.core.results import Result
from irisdex.core.sides import Side
from irisdex.core.stages import Found, Matcher, Search
from irisdex.engine.classifying import current_head, second_opinion
from irisdex.engine.deciding import CANDIDATES, decide, either_way
from irisdex.engine.presenting import Presented
from irisdex.matching.fusion import AS_SHOWN, MIRRORED, Bar, different_eyes
from irisdex.matching.similarity import similarity
from irisdex.parallel import in_parallel
from irisdex.store.store import Store

_EXACT_UP_TO = 8192
"""Samples up to which scoring them all takes about a millisecond, and a shortlist gains nothing."""
_BATCH = 64

Presenter = Callable[[Probe], Presented]


def needs_no_shortlist(gallery: GalleryRecord) -> bool:
    return gallery.samples <= _EXACT_UP_TO


@dataclass(frozen=True, slots=True)
class _Question:
    store: Store
    matcher: Matcher
    gallery: GalleryRecord
    rate: float
    exact: bool
    subject: int | None = None
    head: Head | None = None

    def answers(self, probes: Sequence[Presented]) -> list[Result]:
        """A probe that matches nobody is tried again in a mirror, as a selfie may be."""
        results = self._round(probes, AS_SHOWN)
        again = [index for index, result in enumerate(results) if probes[index].templates and not result.matches]
        for index, result in zip(
            again, self._round([probes[index].mirrored() for index in again], MIRRORED), strict=True
        ):
            results[index] = either_way(results[index], result)
        return [
            replace(result, liveness=probe.liveness, swapped=self._swapped(probe, result))
            for probe, result in zip(probes, results, strict=True)
        ]

    def _swapped(self, probe: Presented, result: Result) -> bool:
        if result.subject is None or set(probe.sides) == {Side.UNKNOWN}:
            return False
        with self.store.subjects(self.gallery) as subjects:
            subject = subjects.find(result.subject)
            if not (samples := subjects.samples(subject.key) if subject else []):
                return False
        shown = probe.mirrored() if result.mirrored else probe
        scores = similarity(shown.templates, [sample.template for sample in samples])
        capture, sample = divmod(int(scores.argmax()), len(samples))
        return probe.sides[capture].contradicts(samples[sample].side)

    def _round(self, probes: Sequence[Presented], share: float) -> list[Result]:
        gallery, calibration = self.gallery, self.gallery.calibration
        eye_pairs = [different_eyes(probe.templates, calibration) for probe in probes]
        # Two eyes can be joined only for a subject who is on both their lists.
        limits = [CANDIDATES * (2 if pairs else 1) for pairs in eye_pairs]
        templates = [template for probe in probes for template in probe.templates]
        found, names, samples = Found([], gallery.samples if self.subject is None else 1), {}, {}
        if templates:
            exact = self.exact or needs_no_shortlist(gallery)
            found = self.matcher.search(
                Search(gallery.key, gallery.stamp, templates, max(limits), self.subject, exact=exact)
            )
            if self.subject is not None and not found.compared:
                raise SubjectNotFound("the subject has just been erased")
            with self.store.subjects(gallery) as subjects:
                names = subjects.names({hit.subject for hits in found.hits for hit in hits})
                samples = subjects.sample_counts(names) if any(eye_pairs) else {}
        rows, results = iter(found.hits), []
        for probe, pairs, limit in zip(probes, eye_pairs, limits, strict=True):
            scores = [
                {hit.subject: hit.score for hit in next(rows)[:limit] if hit.subject in names} for _ in probe.templates
            ]
            bar = Bar.at(
                calibration,
                "fpir" if self.subject is None else "fmr",
                self.rate,
                share,
                len(scores),
                found.compared,
                pairs,
            )
            result = decide(
                {names[key]: score for key, score in bar.fused(scores, samples).items()}, bar, probe.reasons
            )
            results.append(second_opinion(result, bar, self.head, probe.templates, names) if self.head else result)
        return results


def identify(
    store: Store,
    matcher: Matcher,
    present: Presenter,
    gallery: GalleryRecord,
    probes: Iterable[Probe | IrisdexError],
    fpir: float,
    exact: bool,
) -> Iterator[Result | IrisdexError]:
    presented = in_parallel(outcome_of(present), probes)
    while batch := list(islice(presented, _BATCH)):
        gallery = store.gallery(gallery.key)
        question = _Question(store, matcher, gallery, fpir, exact, head=current_head(store, gallery))
        results = iter(question.answers([item for item in batch if isinstance(item, Presented)]))
        for item in batch:
            yield next(results) if isinstance(item, Presented) else item


def verify(
    store: Store, matcher: Matcher, present: Presenter, gallery: GalleryRecord, subject: str, probe: Probe, fmr: float
) -> Result:
    with store.subjects(gallery) as subjects:
        enrolled = subjects.existing(subject)
    if enrolled.expired:
        raise SubjectNotFound(f"subject {subject!r} has expired")
    question = _Question(store, matcher, gallery, fmr, exact=True, subject=enrolled.key)
    return question.answers([present(probe)])[0]
