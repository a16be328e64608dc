"""Indexes that follow the database."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from irisdex.core.arrays import Bytes, Indices
from irisdex.core.errors import GalleryNotFound
from irisdex.core.records import GalleryRecord
from irisdex.core.stages import Found, Search
from irisdex.matching.cohort import COHORT_EYES, Cohort
from irisdex.matching.index import SEGMENT, Index
from irisdex.matching.packing import pack_references
from irisdex.matching.similarity import check_one_recipe
from irisdex.store.feed import Feed

_SMALL_SEGMENT = 1024


@dataclass(frozen=True, slots=True)
class _Loaded:
    gallery: GalleryRecord
    index: Index


@dataclass(frozen=True, slots=True)
class _Members:
    gallery: GalleryRecord
    samples: list[int]
    cohort: Cohort


@dataclass(slots=True)
class _Slot:
    loaded: _Loaded | None = None
    cohort: _Members | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class IndexMatcher:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._slots: dict[int, _Slot] = {}

    def search(self, search: Search) -> Found:
        slot = self._slots.setdefault(search.gallery, _Slot())
        if search.subject is None and search.since is None:
            loaded = slot.loaded
            if not loaded or loaded.gallery.stamp != search.stamp:
                loaded = self._catch_up(search.gallery, slot)
            gallery, index = loaded.gallery, loaded.index
        else:
            # A few samples: reading them costs less than finding them in memory, and needs no warm index.
            gallery = self._feed.gallery(search.gallery)
            batches = self._feed.samples(gallery, since=search.since or 0, subject=search.subject)
            index = _fill(Index(_SMALL_SEGMENT, self._feed.protection(gallery)), batches)
        check_one_recipe(search.probes, gallery.recipe)
        calibration, cohort = gallery.calibration, self._cohort(gallery, slot)
        cut = None if search.exact else calibration.shortlist_cut
        return index.search(search.probes, search.limit, cut, partial(cohort.scaling, calibration) if cohort else None)

    def refresh(self, gallery: int, *, load: bool = False) -> None:
        if slot := self._slots.get(gallery):
            try:
                warm = load or slot.loaded
                self._cohort(self._catch_up(gallery, slot).gallery if warm else self._feed.gallery(gallery), slot)
            except GalleryNotFound:
                self._slots.pop(gallery, None)

    def follow(self) -> None:
        """Load every gallery or bring it up to date, so that no search has to wait for that."""
        for gallery in self._feed.gallery_keys():
            self._slots.setdefault(gallery, _Slot())
        for gallery in list(self._slots):
            self.refresh(gallery, load=True)

    def _cohort(self, gallery: GalleryRecord, slot: _Slot) -> Cohort:
        if not (members := slot.cohort) or members.gallery.stamp != gallery.stamp:
            samples = self._feed.cohort(gallery, COHORT_EYES)
            if members and members.samples == samples and members.gallery.codes_alike(gallery):
                slot.cohort = members = replace(members, gallery=gallery)
            else:
                cohort = Cohort(self._feed.codes(gallery, samples), self._feed.protection(gallery))
                slot.cohort = members = _Members(gallery, samples, cohort)
        return members.cohort

    def _catch_up(self, key: int, slot: _Slot) -> _Loaded:
        with slot.lock:
            gallery, old = self._feed.gallery(key), slot.loaded
            if old and old.gallery.stamp == gallery.stamp:
                return old
            # Should this fail half-way, the next search starts afresh.
            slot.loaded = None
            erased = self._feed.erased_between(old.gallery, gallery) if old else None
            if old and erased is not None and old.index.holes <= max(old.index.size, SEGMENT):
                old.index.erase(erased)
                index = _fill(old.index, self._feed.samples(gallery, since=old.gallery.revision))
            else:
                index = _fill(Index(SEGMENT, self._feed.protection(gallery)), self._feed.samples(gallery))
            slot.loaded = _Loaded(gallery, index)
            return slot.loaded


def _fill(index: Index, batches: Iterable[tuple[Indices, Bytes]]) -> Index:
    for subjects, codes in batches:
        index.add(subjects, pack_references(codes, index.protection))
    return index
