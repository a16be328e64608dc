"""Enrol if unique: search first, then under the gallery's lock search only what has arrived since."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from irisdex.core.errors import DuplicateEye
from irisdex.core.records import GalleryRecord
from irisdex.core.stages import Hit, Matcher, Search
from irisdex.core.template import Template
from irisdex.engine.deciding import CANDIDATES
from irisdex.engine.question import whole_view
from irisdex.matching.similarity import similarity
from irisdex.store.subjects import Subjects


class DuplicateCheck:
    """For the captures of one transaction, in one view of the gallery. Each is looked for as it is, and mirrored."""

    def __init__(self, matcher: Matcher, seen: GalleryRecord, captures: Sequence[Template]) -> None:
        self._matcher, self._seen = matcher, seen
        self._hits: dict[Template, list[Hit]] = {probe: [] for probe in _both_ways(captures)}
        # A small gallery is still held to its 1:1 rate.
        comparisons = 2 * max(seen.samples + len(captures), 1)
        self._threshold = seen.calibration.threshold(min(seen.policy.fpir / comparisons, seen.policy.fmr))
        self._search = whole_view(seen, list(self._hits), CANDIDATES, above=self._threshold)
        self._look(self._search)
        self._names: dict[int, str] = {}
        self._admitted: list[tuple[str, Template]] = []

    def catch_up(self, locked: Subjects) -> None:
        if locked.gallery.revision > self._seen.revision + 1 and not self._seen.edition:
            self._look(replace(self._search, since=self._seen.revision))
        over = {hit.subject for hits in self._hits.values() for hit in hits if hit.score > self._threshold}
        self._names = locked.names(over)

    def check(self, subject: str, captures: Sequence[Template]) -> None:
        probes = _both_ways(captures)
        hits = [hit for probe in probes for hit in self._hits[probe] if hit.subject in self._names]
        scores = [(hit.score, self._names[hit.subject]) for hit in hits]
        if self._admitted:
            names, templates = zip(*self._admitted, strict=True)
            scores += zip(similarity(probes, templates).max(0).tolist(), names, strict=True)
        if rivals := [(score, name) for score, name in scores if score > self._threshold and name != subject]:
            raise DuplicateEye(max(rivals)[1])

    def add(self, subject: str, templates: Iterable[Template]) -> None:
        """What this transaction has written, which no matcher can see yet."""
        self._admitted += [(subject, template) for template in templates]

    def _look(self, search: Search) -> None:
        if search.probes:
            for probe, hits in zip(search.probes, self._matcher.search(search).hits, strict=True):
                self._hits[probe] += hits


def _both_ways(captures: Sequence[Template]) -> list[Template]:
    return [probe for capture in captures for probe in (capture, capture.mirrored())]
