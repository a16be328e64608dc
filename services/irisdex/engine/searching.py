"""Identification, and verification as a search of one subject."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from irisdex.core.backend import Probe, outcome_of
from irisdex.core.capture import ImageFile
from irisdex.core.errors import IrisdexError, SubjectNotFound
from irisdex.core.records import GalleryRecord
from irisdex.core.results import Decision, Result
from irisdex.core.stages import Matcher
from irisdex.engine.classifying import current_head
from irisdex.engine.presenting import Presented
from irisdex.engine.question import Question
from irisdex.engine.steadiness import Moved, steadily
from irisdex.parallel import in_parallel
from irisdex.store.store import Store

_BATCH = 64
_BATCH_BYTES = 128 * 2**20

Presenter = Callable[[Probe, GalleryRecord], Presented]
"""Under the recipe of one view."""


@dataclass(frozen=True, slots=True)
class _Asked:
    probe: Probe | IrisdexError
    gallery: GalleryRecord
    shown: list[Presented] | IrisdexError


def identify(
    store: Store,
    matcher: Matcher,
    present: Presenter,
    gallery: GalleryRecord,
    probes: Iterable[Probe | IrisdexError],
    fpir: float,
    exact: bool,
    doubted: Callable[[GalleryRecord, Probe, Result], None],
) -> Iterator[Result | IrisdexError]:
    def asked(probe: Probe | IrisdexError, seen: GalleryRecord) -> _Asked:
        def shown(own: Probe) -> list[Presented]:
            return [present(own, view) for view in seen.views]

        return _Asked(probe, seen, outcome_of(shown)(probe))

    def answered(batch: Sequence[_Asked], seen: GalleryRecord) -> list[Result | IrisdexError]:
        nonlocal gallery
        gallery = seen
        if not all(item.gallery.searched_alike(seen) for item in batch):
            batch = list(in_parallel(lambda item: asked(item.probe, seen), batch))
        question = Question(store, matcher, seen.views, fpir, exact, head=current_head(store, seen))
        results = iter(question.answers([item.shown for item in batch if isinstance(item.shown, list)]))
        outcomes = [next(results) if isinstance(item.shown, list) else item.shown for item in batch]
        _check_not_regrouped(store, seen, outcomes)
        for item, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, Result) and outcome.decision is Decision.REVIEW:
                assert not isinstance(item.probe, IrisdexError)
                doubted(seen, item.probe, outcome)
        return outcomes

    lone = isinstance(probes, list) and len(probes) == 1  # Then the gallery has only just been read.
    for batch in _batches(in_parallel(lambda probe: steadily(store, gallery, partial(asked, probe)), probes)):
        yield from steadily(store, gallery if lone else store.gallery(gallery.key), partial(answered, batch))


def _batches(items: Iterable[_Asked]) -> Iterator[list[_Asked]]:
    """The images are kept until they are answered, in case the recipe changes."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if not isinstance(item.probe, IrisdexError):
            size += sum(len(shown.data) for shown in item.probe if isinstance(shown, ImageFile))
        if len(batch) == _BATCH or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def verify(
    store: Store, matcher: Matcher, present: Presenter, gallery: GalleryRecord, subject: str, probe: Probe, fmr: float
) -> Result:
    def answered(seen: GalleryRecord) -> Result:
        with store.subjects(seen) as subjects:
            enrolled = subjects.existing(subject)
            views = [view for view in seen.views if not seen.remainders or subjects.samples(enrolled.key, view)]
        if enrolled.expired:
            raise SubjectNotFound(f"subject {subject!r} has expired")
        question = Question(store, matcher, views or [seen], fmr, exact=True, subject=enrolled.key)
        (result,) = question.answers([[present(probe, view) for view in question.views]])
        _check_not_regrouped(store, seen, [result])
        return result

    return steadily(store, gallery, answered)


def _check_not_regrouped(store: Store, seen: GalleryRecord, outcomes: Sequence[Result | IrisdexError]) -> None:
    """A search that runs beside a merge may find the samples under neither subject."""
    missed = any(isinstance(each, Result) and each.decision is Decision.NO_MATCH for each in outcomes)
    if missed and store.gallery(seen.key).regrouped != seen.regrouped:
        raise Moved
