"""The `Backend` that does the work."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TypeVar

from irisdex.core.backend import Applicant, Probe
from irisdex.core.calibration import Calibration, rate_or
from irisdex.core.capture import ImageFile, Purpose
from irisdex.core.challenge import Challenge
from irisdex.core.context import request_id
from irisdex.core.errors import GalleryNotFound, InvalidArgument, IrisdexError, RecipeMismatch, SubjectNotFound
from irisdex.core.explanation import Explanation
from irisdex.core.limits import MAX_PAGE
from irisdex.core.names import DEFAULT_GALLERY, gallery_name
from irisdex.core.observing import decided
from irisdex.core.quality import Quality
from irisdex.core.reasons import Reason
from irisdex.core.records import (
    ErasureReceipt,
    GalleryInfo,
    GalleryRecord,
    Page,
    Policy,
    PolicyChange,
    SampleInfo,
    SubjectInfo,
)
from irisdex.core.results import Enrolment, Result
from irisdex.core.stages import Ingest, Matcher
from irisdex.core.template import Template
from irisdex.core.terms import Terms
from irisdex.engine import deciding, enrolment, searching
from irisdex.engine.access import Access
from irisdex.engine.classifying import Classifiers
from irisdex.engine.explaining import explain
from irisdex.engine.jobs.desk import JobDesk
from irisdex.engine.jobs.runner import JobRunner
from irisdex.engine.liveness import present_live
from irisdex.engine.presenting import Presented, present
from irisdex.engine.readiness import Readiness, check_recognition
from irisdex.engine.reviewing import ReviewDesk
from irisdex.engine.rollouts.desk import RecipeDesk
from irisdex.engine.rollouts.learning import Workshop
from irisdex.engine.rollouts.runner import RolloutRunner
from irisdex.engine.steadiness import steadily
from irisdex.ingest.grading import report
from irisdex.ingest.live import Screening
from irisdex.store.audit import Event
from irisdex.store.blobs import Inbox
from irisdex.store.store import Store

T = TypeVar("T")

LOOK_SECONDS = 2
"""How often a server looks for work that nobody has told it of."""
PURGE_SECONDS = 60
"""How often a server purges."""


class Engine:
    def __init__(
        self,
        store: Store,
        matcher: Matcher,
        ingest_for: Callable[[str], Ingest],
        workshop: Workshop,
        inbox: Inbox | None = None,
    ) -> None:
        """`ingest_for` takes a recipe's id."""
        self._store, self._matcher, self._ingest_for, self._workshop = store, matcher, ingest_for, workshop
        self.stopping = threading.Event()
        """Once it is set, long work gives up, and leaves the rest to the next process."""
        self.administration = Access(store)
        self.classifiers = Classifiers(store, ingest_for, self.stopping)
        self.runner = JobRunner(self, store, matcher, inbox)
        self.rollouts = RolloutRunner(store, matcher, ingest_for, workshop, self.stopping, self.classifiers.changed)
        self.reviews = ReviewDesk(store, ingest_for, self.classifiers.changed)
        self.readiness = Readiness(self.check)
        self.recipes = RecipeDesk(store, workshop)
        self.jobs = JobDesk(store, inbox, lambda job: self.runner.run_next(job) or self.rollouts.run_next(job))

    def enroll(
        self, gallery: str, applicants: Iterable[Applicant | IrisdexError]
    ) -> Iterator[Enrolment | IrisdexError]:
        record = self._store.gallery(gallery)
        outcomes = enrolment.enroll(self._store, self._matcher, self._ingest_for, record, applicants)

        def then_retrained() -> Iterator[Enrolment | IrisdexError]:
            yield from (_counted("enroll", each) for each in outcomes)
            self.classifiers.changed(record)

        return then_retrained()

    def identify(
        self,
        gallery: str,
        probes: Iterable[Probe | IrisdexError],
        fpir: float | None,
        exact: bool,
        challenge: str | None = None,
    ) -> Iterator[Result | IrisdexError]:
        record = self._store.gallery(gallery)
        rate = rate_or(record.policy.fpir, "fpir", fpir)
        present = self._presenter(record, challenge, Purpose.SEARCH)
        outcomes = searching.identify(
            self._store, self._matcher, present, record, probes, rate, exact, self.reviews.note
        )
        return (_counted("identify", each) for each in outcomes)

    def verify(
        self, gallery: str, subject: str, probe: Probe, fmr: float | None, challenge: str | None = None
    ) -> Result:
        record = self._store.gallery(gallery)
        rate = rate_or(record.policy.fmr, "fmr", fmr)
        present = self._presenter(record, challenge, Purpose.PROBE)
        return _counted("verify", searching.verify(self._store, self._matcher, present, record, subject, probe, rate))

    def compare(self, pair: Probe, fmr: float | None) -> Result:
        """With the recipe and the policy of the default gallery."""
        record = self._store.gallery(DEFAULT_GALLERY)
        rate = rate_or(record.policy.fmr, "fmr", fmr)
        a, b = (present([shown], self._ingest_for(record.recipe), record.recipe, record.calibration) for shown in pair)
        return _counted("compare", deciding.compare(a, b, record.calibration, rate))

    def explain(self, pair: Sequence[ImageFile], fmr: float | None) -> Explanation:
        record = self._store.gallery(DEFAULT_GALLERY)
        rate = rate_or(record.policy.fmr, "fmr", fmr)
        return explain(pair, self._ingest_for(record.recipe), record.calibration, rate)

    def quality(self, file: ImageFile) -> Quality:
        return report(self._ingest_for(self._store.gallery(DEFAULT_GALLERY).recipe).extract(file, Purpose.REPORT))

    def screening(self, gallery: str, *, enrolment: bool) -> Screening:
        return Screening(self._ingest_for(self._store.gallery(gallery).recipe), enrolment=enrolment)

    def challenge(self, gallery: str) -> Challenge:
        self._store.challenges.add(self._store.gallery(gallery).key, challenge := Challenge.new())
        return challenge

    def erase(self, gallery: str, subject: str) -> ErasureReceipt:
        record = self._store.gallery(gallery)
        receipt = self._store.erase(record, subject)
        self._matcher.refresh(record.key)
        self.classifiers.changed(record)
        return receipt

    def purge(self) -> int:
        """Old jobs, idempotency keys and stray blobs go too, and so do recipes that erased subjects have trained."""
        count = 0
        while expired := self._store.expired(MAX_PAGE):
            for key, subject in expired:
                with suppress(GalleryNotFound, SubjectNotFound):  # Another process got there first.
                    record = self._store.gallery(key)
                    self._store.erase(record, subject, only_expired=True)
                    self._store.audit.record(Event(None, "purge", record.name, subject, "erased", request_id()))
                    count += 1
            for key in {key for key, _ in expired}:
                self._matcher.refresh(key)
            self.classifiers.wake()
        self.jobs.purge()
        self.administration.purge()
        self._store.reviews.expire_probes()
        self._store.sweep()
        self._store.mend_packs()
        self.recipes.schedule(learning=False)
        while not self.recipes.wake and self.rollouts.run_next():
            pass
        return count

    def subject(self, gallery: str, subject: str) -> SubjectInfo:
        with self._store.subjects(self._store.gallery(gallery)) as subjects:
            return subjects.info(subject)

    def set_terms(self, gallery: str, subject: str, terms: Terms) -> SubjectInfo:
        return self._store.set_terms(self._store.gallery(gallery), subject, terms)

    def subjects(self, gallery: str, after: int, limit: int, left_behind: bool = False) -> Page[SubjectInfo]:
        with self._store.subjects(self._store.gallery(gallery)) as subjects:
            return subjects.page(after, limit, left_behind)

    def samples(self, gallery: str, subject: str, after: int, limit: int) -> Page[SampleInfo]:
        with self._store.subjects(self._store.gallery(gallery)) as subjects:
            return subjects.sample_page(subject, after, limit)

    def gallery(self, name: str) -> GalleryInfo:
        return self._store.gallery(name).info

    def galleries(self, after: int, limit: int, among: Collection[str] | None = None) -> Page[GalleryInfo]:
        return self._store.galleries(after, limit, among)

    def create_gallery(self, name: str, recipe: str, policy: PolicyChange) -> GalleryInfo:
        return self._store.create_gallery(
            gallery_name(name), self._workshop.find(recipe), policy.applied_to(Policy())
        ).info

    def set_policy(self, name: str, policy: PolicyChange) -> GalleryInfo:
        return self._store.set_policy(self._store.gallery(name), policy).info

    def set_calibration(self, name: str, recipe: str, calibration: Calibration) -> GalleryInfo:
        if (record := self._store.gallery(name)).recipe != recipe:
            raise RecipeMismatch(f"gallery {name!r} has recipe {record.recipe}, and the calibration is for another")
        return self._store.set_calibration(record, replace(calibration, source="camera").checked()).info

    def reset_calibration(self, name: str) -> GalleryInfo:
        return self._store.set_calibration(self._store.gallery(name), None).info

    def rekey(self, name: str) -> GalleryInfo:
        record = self._store.rekey(self._store.gallery(name))
        self._matcher.refresh(record.key)
        return record.info

    def delete_gallery(self, name: str, force: bool) -> None:
        if name == DEFAULT_GALLERY:
            raise InvalidArgument("the default gallery cannot be deleted; erase its subjects instead")
        record = self._store.gallery(name)
        self._store.delete_gallery(record, force=force)
        self._matcher.refresh(record.key)

    def check(self, gallery: str = DEFAULT_GALLERY) -> None:
        """Raises unless every part that a request needs answers, and answers rightly."""
        record = self._store.gallery(gallery)
        self._store.check()
        steadily(
            self._store, record, lambda seen: check_recognition(seen, self._ingest_for(seen.recipe), self._matcher)
        )

    def gauges(self) -> dict[str, float]:
        standing = self._store.inspection.standing()
        return {
            "queued_chunks": self.runner.due(),
            "queued_rollouts": self.rollouts.due(),
            "loose_blobs": standing.loose_blobs,
            "open_reviews": self._store.reviews.count_open(),
            "last_backup_timestamp_seconds": (standing.backed_up_at or standing.created_at).timestamp(),
        }

    def close(self) -> None:
        self._store.close()

    def _presenter(self, gallery: GalleryRecord, challenge: str | None, purpose: Purpose) -> searching.Presenter:
        taken = cache(lambda given: self._store.challenges.take(gallery.key, given))

        def presented(probe: Probe, view: GalleryRecord) -> Presented:
            ingest = self._ingest_for(view.recipe)
            if challenge is not None:
                return present_live(probe, ingest, taken(challenge), view.calibration)
            if gallery.policy.require_liveness:
                return Presented([], [], (Reason.LIVENESS_REQUIRED,))
            if view.edition and any(isinstance(shown, Template) and shown.recipe != view.recipe for shown in probe):
                return Presented([], [], (Reason.IMAGE_REQUIRED,))
            return present(probe, ingest, view.recipe, view.calibration, purpose)

        return presented


def _counted(action: str, outcome: T) -> T:
    if isinstance(outcome, Result | Enrolment):
        decided(action, outcome.decision, outcome.reasons)
    return outcome
