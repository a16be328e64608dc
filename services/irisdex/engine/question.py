"""One search of every view of a gallery, and the decisions that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from irisdex.classifier import Head
from irisdex.core.calibration import DEFAULT_FMR
from irisdex.core.errors import SubjectNotFound
from irisdex.core.records import GalleryRecord
from irisdex.core.results import Liveness, Result
from irisdex.core.scoring import NO_OVERLAP
from irisdex.core.sides import Side
from irisdex.core.stages import Found, Matcher, Search
from irisdex.core.template import Template
from irisdex.engine.classifying import second_opinion
from irisdex.engine.deciding import CANDIDATES, decide, either_way
from irisdex.engine.presenting import Presented
from irisdex.matching.cohort import raw_floor
from irisdex.matching.fusion import AS_SHOWN, MIRRORED, Bar, different_eyes
from irisdex.matching.index import EXACT_UP_TO
from irisdex.matching.similarity import similarity
from irisdex.store.store import Store


def needs_no_shortlist(view: GalleryRecord) -> bool:
    return view.samples <= EXACT_UP_TO or bool(view.edition)


def whole_view(view: GalleryRecord, probes: Sequence[Template], limit: int, above: float) -> Search:
    """For a caller who has no use for scores that are not above a threshold."""
    exact, floor = needs_no_shortlist(view), raw_floor(view.calibration, above)
    return Search(view.key, view.stamp, probes, limit, exact=exact, edition=view.edition, floor=floor)


@dataclass(frozen=True, slots=True)
class _Sighting:
    """What one view of the gallery made of one probe."""

    view: GalleryRecord
    captures: int
    eye_pairs: list[tuple[int, int]]
    scores: list[dict[int, float]]
    """For each capture, those of the nearest subjects."""


@dataclass(frozen=True, slots=True)
class Question:
    store: Store
    matcher: Matcher
    views: Sequence[GalleryRecord]
    """The first one's thresholds are those of the answer."""
    rate: float
    exact: bool
    subject: int | None = None
    head: Head | None = None

    def answers(self, probes: Sequence[Sequence[Presented]]) -> list[Result]:
        """Each probe comes under each view. One that matches nobody is tried again in a mirror, as a selfie may be."""
        results = self._round(probes, AS_SHOWN)
        usable = [any(shown.templates for shown in probe) for probe in probes]
        again = [index for index, result in enumerate(results) if usable[index] and not result.matches]
        in_a_mirror = [[shown.mirrored() for shown in probes[index]] for index in again]
        for index, result in zip(again, self._round(in_a_mirror, MIRRORED), strict=True):
            results[index] = either_way(results[index], result)
        return [
            replace(result, liveness=_liveness(probe), swapped=self._swapped(probe[0], result))
            for probe, result in zip(probes, results, strict=True)
        ]

    def _swapped(self, probe: Presented, result: Result) -> bool:
        if result.subject is None or set(probe.sides) <= {Side.UNKNOWN}:
            return False
        with self.store.subjects(view := self.views[0]) as subjects:
            subject = subjects.find(result.subject)
            if not (samples := subjects.samples(subject.key, view) if subject else []):
                return False
        shown = probe.mirrored() if result.mirrored else probe
        scores = similarity(shown.templates, [sample.template for sample in samples])
        capture, sample = divmod(int(scores.argmax()), len(samples))
        found_here = len(self.views) == 1 or scores.max() > view.calibration.threshold(DEFAULT_FMR)
        return bool(found_here) and probe.sides[capture].contradicts(samples[sample].side)

    def _round(self, probes: Sequence[Sequence[Presented]], share: float) -> list[Result]:
        looks = [self._look(view, [probe[number] for probe in probes]) for number, view in enumerate(self.views)]
        by_probe = list(zip(*(sightings for sightings, _ in looks), strict=True))
        compared = sum(count for _, count in looks)
        if self.subject is None and len(self.views) > 1:  # A view that no probe could use has counted them all.
            compared = self.views[0].samples
        names, samples = {}, {}
        if keys := {key for sightings in by_probe for each in sightings for row in each.scores for key in row}:
            with self.store.subjects(self.views[0]) as subjects:
                names = subjects.names(keys)
                if any(each.eye_pairs for sightings in by_probe for each in sightings):
                    samples = subjects.sample_counts(names)
        kind: Literal["fmr", "fpir"] = "fpir" if self.subject is None else "fmr"
        results = []
        for probe, sightings in zip(probes, by_probe, strict=True):
            bars = [
                Bar.at(each.view.calibration, kind, self.rate, share, each.captures, compared, each.eye_pairs)
                for each in sightings
            ]
            best: dict[str, float] = {}
            for each, bar in zip(sightings, bars, strict=True):
                for key, score in bar.fused(each.scores, samples).items():
                    if name := names.get(key):  # Scaled, so that one threshold decides for every view.
                        scaled = score if score == NO_OVERLAP else score * (bars[0].threshold / bar.threshold)
                        best[name] = max(scaled, best.get(name, NO_OVERLAP))
            result = decide(best, bars[0], tuple(dict.fromkeys(each for shown in probe for each in shown.reasons)))
            results.append(
                second_opinion(result, bars[0], self.head, probe[0].templates, names) if self.head else result
            )
        return results

    def _look(self, view: GalleryRecord, probes: Sequence[Presented]) -> tuple[list[_Sighting], int]:
        """Also gives the number of samples that were compared."""
        eye_pairs = [different_eyes(probe.templates, view.calibration) for probe in probes]
        # Two eyes can be joined only for a subject who is on both their lists.
        limits = [CANDIDATES * (2 if pairs else 1) for pairs in eye_pairs]
        found = Found([], view.samples if self.subject is None else 1)
        if templates := [template for probe in probes for template in probe.templates]:
            exact = self.exact or needs_no_shortlist(view)
            found = self.matcher.search(
                Search(view.key, view.stamp, templates, max(limits), self.subject, exact=exact, edition=view.edition)
            )
            if self.subject is not None and not found.compared:
                raise SubjectNotFound("the subject has just been erased")
        rows = iter(found.hits)
        sightings = [
            _Sighting(
                view,
                len(probe.templates),
                pairs,
                [{hit.subject: hit.score for hit in next(rows)[:limit]} for _ in probe.templates],
            )
            for probe, pairs, limit in zip(probes, eye_pairs, limits, strict=True)
        ]
        return sightings, found.compared


def _liveness(probe: Sequence[Presented]) -> Liveness:
    return "passed" if any(shown.liveness == "passed" for shown in probe) else probe[0].liveness
