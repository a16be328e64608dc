"""One chunk of a gallery's deduplication: a run of its subjects, against everybody who was enrolled before them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from irisdex.core.duplicates import MOST_PARTNERS, Kind, Pair
from irisdex.core.errors import InvalidImage, RecipeMismatch
from irisdex.core.jobs import Fault, JobResult
from irisdex.core.records import GalleryRecord
from irisdex.core.stages import Matcher
from irisdex.core.template import Template
from irisdex.deduplication.pairing import Bars
from irisdex.deduplication.results import as_result
from irisdex.engine.question import whole_view
from irisdex.matching.similarity import similarity
from irisdex.store.chunks import Finished
from irisdex.store.originals import Original
from irisdex.store.store import Store

_PAIRS_PER_SEARCH = 2**25
"""Of probes and samples. A search then takes a fraction of a second, and keeps no request waiting for longer."""
_LEAST_SAMPLES = 16

_Encoded = tuple[Original, Template]


@dataclass(frozen=True, slots=True)
class _Link:
    score: float
    mirrored: bool
    sample: _Encoded


def duplicates_among(
    store: Store, matcher: Matcher, run: tuple[int, int], false_pairs: float, gallery: GalleryRecord
) -> list[Finished]:
    with store.subjects(gallery) as subjects:
        own = subjects.between(*run)
        behind = subjects.between(*run, left_behind=True) if gallery.remainders else {}
    samples = [each for encoded in store.originals.encoded(gallery, own).values() for each in encoded]
    bars, links = Bars.of(gallery.calibration, gallery.samples, false_pairs), dict[tuple[int, int], _Link]()
    for key, link in _links(matcher, gallery, samples, bars):
        if key not in links or link.score > links[key].score:
            links[key] = link
    with store.subjects(gallery) as subjects:
        names = own | subjects.names({earlier for earlier, _ in links})
    others, finished = store.originals.encoded(gallery, {earlier for earlier, _ in links}), []
    for (earlier, later), link in sorted(links.items()):
        if earlier in names and others[earlier]:
            pair = _pair(store, names[earlier], names[later], link, others[earlier])
            finished.append(
                Finished(as_result(pair, bars.mirrored if pair.mirrored else bars.as_shown), (pair.first, pair.second))
            )
    fault = Fault(RecipeMismatch.code, "an eye of theirs is left under an earlier recipe, and was not compared")
    return finished + [Finished(JobResult(0, name, error=fault), [name]) for name in behind.values()]


def _links(
    matcher: Matcher, gallery: GalleryRecord, samples: Sequence[_Encoded], bars: Bars
) -> Iterator[tuple[tuple[int, int], _Link]]:
    step = max(_PAIRS_PER_SEARCH // (2 * max(gallery.samples, 1)), _LEAST_SAMPLES)
    for part in (samples[first : first + step] for first in range(0, len(samples), step)):
        probes = [probe for _, template in part for probe in (template, template.mirrored())]
        search = whole_view(gallery, probes, MOST_PARTNERS, bars.as_shown)
        hits = matcher.search(replace(search, before=max(original.subject for original, _ in part))).hits
        for sample, as_shown, mirrored in zip(part, hits[::2], hits[1::2], strict=True):
            for earlier, found in bars.passing(as_shown, mirrored, sample[0].subject).items():
                yield (earlier, sample[0].subject), _Link(*found, sample)


def _pair(store: Store, first: str, second: str, link: _Link, theirs: Sequence[_Encoded]) -> Pair:
    original, template = link.sample
    scores = similarity([template.mirrored() if link.mirrored else template], [each for _, each in theirs])
    other, other_template = theirs[int(scores.argmax())]
    kind: Kind = "copy" if other_template.code == template.code else "recapture"
    with suppress(InvalidImage):
        if kind == "copy" and store.originals.read(original).data == store.originals.read(other).data:
            kind = "identical"
    return Pair(first, second, kind, link.score, link.mirrored, original.side.contradicts(other.side))
