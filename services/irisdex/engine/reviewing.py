"""The review queue: what goes into it, and what an operator sees and decides."""

import logging
from collections.abc import Callable
from dataclasses import replace

from irisdex.core.backend import Probe
from irisdex.core.capture import ImageFile, Purpose
from irisdex.core.errors import IrisdexError, ReviewNotFound
from irisdex.core.explanation import Explanation
from irisdex.core.names import subject_id
from irisdex.core.records import GalleryRecord, Page
from irisdex.core.results import Result
from irisdex.core.reviews import Review, ReviewState
from irisdex.core.stages import Ingest
from irisdex.engine.explaining import explain
from irisdex.matching.similarity import similarity
from irisdex.store.originals import Original
from irisdex.store.store import Store

log = logging.getLogger(__name__)


class ReviewDesk:
    def __init__(
        self, store: Store, ingest_for: Callable[[str], Ingest], changed: Callable[[GalleryRecord], None]
    ) -> None:
        self._store, self._ingest_for, self._changed = store, ingest_for, changed

    def note(self, gallery: GalleryRecord, probe: Probe, result: Result) -> None:
        """Of a search that gave `review`. A probe that matches three is not kept, as one of them could not erase it."""
        best, *others = result.matches
        try:
            picture = None
            if gallery.policy.keep_probes_hours and len(others) < 2 and isinstance(probe[0], ImageFile):
                picture = self._ingest_for(gallery.recipe).extract(probe[0], Purpose.EXPLANATION)[0].picture
            self._store.reviews.add(gallery, [(best, other, ["review"]) for other in others or [best]], picture)
        except IrisdexError as error:  # The result stands.
            log.warning("a review has not been queued: %s", error if error.ends_batch else error.code)

    def page(self, gallery: str, state: ReviewState, after: int, limit: int) -> Page[Review]:
        return self._store.reviews.page(self._store.gallery(gallery), state, after, limit)

    def review(self, gallery: str, key: int) -> Review:
        return self._store.reviews.review(self._store.gallery(gallery), key)

    def explained(self, gallery: str, key: int) -> tuple[Review, Explanation, bytes | None]:
        """Their two samples that are most alike, and the probe if it has been kept."""
        record = self._store.gallery(gallery)
        review, subjects, probe = self._store.reviews.opened(record, key)
        names = review.subjects[0], review.subjects[-1]
        originals = self._most_alike(record, *(self._store.originals.enrolled_with(each) for each in subjects))
        pair = [
            replace(self._store.originals.read(each), name=name) for each, name in zip(originals, names, strict=True)
        ]
        return review, explain(pair, self._ingest_for(record.recipe), record.calibration, record.policy.fmr), probe

    def merge(self, gallery: str, review: int, keep: str) -> Review:
        return self._decide(gallery, review, "merged", subject_id(keep))

    def separate(self, gallery: str, review: int) -> Review:
        return self._decide(gallery, review, "apart")

    def undo(self, gallery: str, review: int) -> Review:
        return self._decide(gallery, review, "open")

    def _decide(self, gallery: str, review: int, state: ReviewState, keep: str | None = None) -> Review:
        decided = self._store.reviews.decide(record := self._store.gallery(gallery), review, state, keep)
        self._changed(record)
        return decided

    def _most_alike(
        self, gallery: GalleryRecord, first: list[Original], second: list[Original]
    ) -> tuple[Original, Original]:
        if not (first and second):
            raise ReviewNotFound("one of its subjects has just been erased")
        held = self._store.originals.encoded(gallery, {first[0].subject, second[0].subject})
        templates = {original.sample: template for own in held.values() for original, template in own}
        rows, columns = ([each for each in own if each.sample in templates] for own in (first, second))
        if not (rows and columns) or first == second:
            return first[0], second[-1]
        probes = [templates[each.sample] for each in rows]
        scores = similarity(
            [*probes, *(each.mirrored() for each in probes)], [templates[each.sample] for each in columns]
        )
        row, column = divmod(int(scores.argmax()), len(columns))
        return rows[row % len(rows)], columns[column]
