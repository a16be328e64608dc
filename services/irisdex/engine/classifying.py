"""A gallery's classifier: its retraining, and its say in an identification."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import TypeVar

import numpy as np

from irisdex.classifier import Head, training
from irisdex.core.capture import ImageFile, Purpose
from irisdex.core.errors import GalleryNotFound, IrisdexError, Unavailable
from irisdex.core.records import GalleryRecord
from irisdex.core.results import Decision, Result
from irisdex.core.stages import Ingest
from irisdex.core.template import FEATURES, Template
from irisdex.matching.fusion import Bar
from irisdex.store.store import Store
from irisdex.timers import Repeating

log = logging.getLogger(__name__)

T = TypeVar("T")

_LEASE = timedelta(seconds=12)
_LEARNT = 0.01
"""The loss at which training stops."""
_BEYOND_DOUBT = 1e-3
"""A score that would pass at this share of the rate needs no second opinion."""


class Classifiers:
    def __init__(self, store: Store, ingest_for: Callable[[str], Ingest], stopping: threading.Event) -> None:
        self._store, self._ingest_for, self._stopping = store, ingest_for, stopping
        self.wake: Callable[[], object] = self.retrain
        """Called when a gallery's samples have changed. A server passes the work on; the library does it there."""

    def changed(self, gallery: GalleryRecord) -> None:
        if gallery.classifier != "none":
            try:
                self.wake()
            except IrisdexError as error:  # The write stands, and its caller must hear so.
                log.warning("the classifier will be retrained later: %s", error)

    def due(self) -> bool:
        return bool(self._store.heads.due())

    def retrain(self) -> None:
        """Until every head is current, or in another's hands."""
        while any([self._retrain(key) for key in self._store.heads.due()]):  # noqa: C419 - each has its turn.
            pass

    def _retrain(self, key: int) -> bool:
        heads = self._store.heads
        if not heads.claim(key, _LEASE):
            return False
        try:
            with suppress(GalleryNotFound), Repeating(_LEASE.total_seconds() / 4, lambda: heads.hold(key, _LEASE)):
                gallery = self._store.gallery(key)
                heads.save(gallery, self._trained(gallery))
        finally:
            heads.hold(key, None)
        return True

    def _trained(self, gallery: GalleryRecord) -> bytes | None:
        heads = self._store.heads
        for sample, image in self._until_stopped(heads.undescribed(gallery)):
            ingest = self._ingest_for(gallery.recipe)
            # An eye that was cut out of a video or a record may not be found again. It is then left out.
            template = ingest.extract(ImageFile("a stored image", image), Purpose.TRAINING)[0].template
            heads.describe(gallery, sample, template.features if template else b"")
        if not (samples := [(subject, each) for subject, each in heads.features(gallery) if each]):
            return None
        features = np.frombuffer(b"".join(each for _, each in samples), "<f2").reshape(-1, FEATURES)
        labels = np.repeat([subject for subject, _ in samples], len(features) // len(samples))
        last = heads.read(gallery)
        epochs = training(features, labels, Head.from_bytes(last) if last else None)
        for head, loss in self._until_stopped(epochs):  # noqa: B007
            if loss < _LEARNT:
                break
        return head.to_bytes()

    def _until_stopped(self, steps: Iterable[T]) -> Iterator[T]:
        for step in steps:
            if self._stopping.is_set():
                raise Unavailable("this process is stopping")
            yield step


def current_head(store: Store, gallery: GalleryRecord) -> Head | None:
    """One that has not learnt every sample has no say."""
    saved = store.heads.read(gallery) if gallery.classifier == "current" else None
    return Head.from_bytes(saved) if saved else None


def second_opinion(
    result: Result, bar: Bar, head: Head, captures: Sequence[Template], names: Mapping[int, str]
) -> Result:
    """The head takes everybody for somebody, so it can never make a match. It can cast doubt on one."""
    if not (described := [capture.features for capture in captures if capture.features]):
        return result
    probabilities = head.probabilities(np.frombuffer(b"".join(described), "<f2").reshape(-1, FEATURES))
    best = dict(zip(map(names.get, head.classes.tolist()), probabilities.max(0).tolist(), strict=True))
    named = set(map(names.get, head.classes[probabilities.argmax(1)].tolist()))
    candidates = tuple(replace(each, probability=best.get(each.subject)) for each in result.candidates)
    sure = bar.calibration.threshold(bar.each * _BEYOND_DOUBT)
    if result and result.subject in best.keys() - named and candidates[0].score <= sure:
        return replace(result, decision=Decision.REVIEW, subject=None, candidates=candidates)
    return replace(result, candidates=candidates)
