"""Indexes that follow the database."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from irisdex.core.arrays import Indices, Words
from irisdex.core.calibration import DEFAULT_FMR
from irisdex.core.errors import GalleryNotFound, RecipeMismatch, StoreError
from irisdex.core.observing import stage
from irisdex.core.packing import pack_references
from irisdex.core.records import GalleryRecord
from irisdex.core.stages import Found, Search
from irisdex.core.template import CODE_SHAPE, Template
from irisdex.matching.cohort import COHORT_EYES, Cohort
from irisdex.matching.index import SEGMENT, Index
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
        self._slots: dict[tuple[int, str, bool], _Slot] = {}
        """By gallery, recipe, and whether it is a remainder."""

    def search(self, search: Search) -> Found:
        check_one_recipe(search.probes)
        name = search.gallery, search.probes[0].recipe, bool(search.edition)
        whole, slot = search.subject is None and search.since is None, self._slots.get(name)
        loaded = slot.loaded if slot and whole else None
        if slot and loaded and loaded.gallery.stamp == search.stamp:
            view = loaded.gallery
        else:
            views = {_name(view): view for view in self._gallery(search.gallery).views}
            if name not in views or views[name].edition != search.edition:
                raise RecipeMismatch(f"the gallery is not searched under recipe {name[1]}")
            view, slot = views[name], self._slots.setdefault(name, _Slot())
            loaded = self._catch_up(view, slot) if whole else None
        if loaded:
            index = loaded.index
        else:
            # A few samples: reading them costs less than finding them in memory, and needs no warm index.
            batches = self._feed.samples(view, since=search.since or 0, subject=search.subject)
            index = _fill(Index(_SMALL_SEGMENT, self._feed.protection(view)), batches)
        calibration, cohort = view.calibration, self._cohort(view, slot)
        cut = None if search.exact else calibration.shortlist_cut
        scaling = partial(cohort.scaling, calibration) if cohort else None
        with stage("matching"):
            return index.search(search.probes, search.limit, cut, scaling, floor=search.floor, before=search.before)

    def refresh(self, gallery: int, *, load: bool = False) -> None:
        if load or any(key == gallery for key, *_ in list(self._slots)):
            with suppress(GalleryNotFound):
                for view in _kept(self._gallery(gallery)):
                    if slot := self._slots.setdefault(_name(view), _Slot()) if load else self._slots.get(_name(view)):
                        if load or slot.loaded:
                            self._catch_up(view, slot)
                        self._cohort(view, slot)

    def warm(self, gallery: int) -> bool:
        self.refresh(gallery, load=True)
        return True

    def follow(self) -> None:
        """Load every gallery or bring it up to date, so that no search has to wait for that."""
        for gallery in {*self._feed.revisions(), *(key for key, *_ in list(self._slots))}:
            self.refresh(gallery, load=True)

    def gauges(self) -> dict[str, float]:
        revisions, slots = self._feed.revisions(), list(self._slots.values())
        loaded = [each for slot in slots if (each := slot.loaded)]
        reached = {each.gallery.key: each.gallery.revision for each in loaded}
        return {
            "index_samples": sum(each.index.size for each in loaded),
            "index_lag_revisions": sum(max(revision - reached.get(key, 0), 0) for key, revision in revisions.items()),
        }

    def _gallery(self, key: int) -> GalleryRecord:
        """As it is now. Whatever it no longer needs is dropped from memory."""
        unwanted = {name for name in list(self._slots) if name[0] == key}
        try:
            gallery = self._feed.gallery(key)
            unwanted -= set(map(_name, _kept(gallery)))
            return gallery
        except StoreError:
            unwanted.clear()
            raise
        finally:
            for name in unwanted:
                self._slots.pop(name, None)

    def _cohort(self, gallery: GalleryRecord, slot: _Slot) -> Cohort:
        if not (members := slot.cohort) or members.gallery.stamp != gallery.stamp:
            samples = self._feed.cohort(gallery, COHORT_EYES)
            alike = (
                members and members.gallery.codes_alike(gallery) and members.gallery.calibration == gallery.calibration
            )
            if members and alike and members.samples == samples:
                slot.cohort = members = replace(members, gallery=gallery)
            else:
                same_eye = gallery.calibration.threshold(DEFAULT_FMR)
                cohort = Cohort(self._feed.codes(gallery, samples), self._feed.protection(gallery), same_eye)
                slot.cohort = members = _Members(gallery, samples, cohort)
        return members.cohort

    def _catch_up(self, gallery: GalleryRecord, slot: _Slot) -> _Loaded:
        with slot.lock:
            if (old := slot.loaded) and self._feed.leads(gallery, old.gallery):
                return old
            # Should this fail half-way, the next search starts afresh.
            slot.loaded = None
            erased = self._feed.erased_between(old.gallery, gallery) if old else None
            if old and erased is not None and old.index.holes <= max(old.index.size, SEGMENT):
                old.index.erase(erased)
                index = _fill(old.index, self._feed.samples(gallery, since=old.gallery.revision))
            else:
                index = _fill(Index(SEGMENT, self._feed.protection(gallery)), self._feed.everything(gallery))
            slot.loaded = _Loaded(gallery, index)
            return slot.loaded


def _name(view: GalleryRecord) -> tuple[int, str, bool]:
    return view.key, view.recipe, bool(view.edition)


def _kept(gallery: GalleryRecord) -> list[GalleryRecord]:
    return gallery.views + ([gallery.under(gallery.incoming)] if gallery.incoming and gallery.backfilled else [])


def _fill(index: Index, batches: Iterable[tuple[Indices, Words]]) -> Index:
    for subjects, references in batches:
        index.add(subjects, references)
    return index


def compile_kernels() -> None:
    """Where there is no cache of them, as in a new container, the first search would wait for this."""
    codes, index = np.full((COHORT_EYES, *CODE_SHAPE), 255, np.uint8), Index(_SMALL_SEGMENT)
    index.add(np.arange(len(codes)), pack_references(codes))
    index.search([Template("", codes[0].tobytes())], 1, 0.0)
    Cohort(codes).reference_spreads(pack_references(codes[:1]))
