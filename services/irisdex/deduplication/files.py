"""Deduplicates images or templates that are in no gallery."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from irisdex.core.backend import outcome_of
from irisdex.core.capture import ImageFile, Purpose, best_template
from irisdex.core.duplicates import Duplicates, Pair, Reject
from irisdex.core.errors import IrisdexError
from irisdex.core.recipe import Recipe
from irisdex.core.sides import Side
from irisdex.core.stages import Ingest
from irisdex.core.template import Template
from irisdex.deduplication.clusters import clusters
from irisdex.deduplication.pairing import BLOCK, Pairing, comparison_seconds
from irisdex.matching.similarity import check_one_recipe, similarity
from irisdex.parallel import Progress, in_parallel
from irisdex.store.checkpoint import Checkpoint

_TRIED = 32
_SAVED_EVERY = 256


@dataclass(frozen=True, slots=True)
class Item:
    name: str
    read: Callable[[], ImageFile | Template]
    subject: str = ""
    side: Side = Side.UNKNOWN


@dataclass(frozen=True, slots=True)
class _Seen:
    item: Item
    digest: bytes
    template: Template


class Deduplication:
    def __init__(self, items: Sequence[Item], recipe: Recipe, ingest: Ingest, checkpoint: Checkpoint) -> None:
        self._items, self._recipe, self._ingest, self._checkpoint = items, recipe, ingest, checkpoint

    def seconds(self) -> tuple[float, float]:
        """Estimates, for the extraction and for the comparison. What a checkpoint holds is allowed for in the first."""
        first, *tried = self._items[:: max(len(self._items) // _TRIED, 1)]
        outcome_of(self._see)(first)  # It loads the models.
        started = time.perf_counter()
        list(in_parallel(outcome_of(self._see), tried))
        each = (time.perf_counter() - started) / max(len(tried), 1)
        return each * len(self._items), comparison_seconds(len(self._items))

    def run(self, false_pairs: float, progress: Progress) -> Duplicates:
        pictures: dict[bytes, list[_Seen]] = defaultdict(list)
        rejects = []
        outcomes = progress(in_parallel(outcome_of(self._see), self._items), len(self._items))
        for number, (item, seen) in enumerate(zip(self._items, outcomes, strict=True)):
            if isinstance(seen, IrisdexError):
                rejects.append(Reject(item.name, seen.code, str(seen)))
            else:
                pictures[seen.template.code].append(seen)
            if number % _SAVED_EVERY == 0:
                self._checkpoint.commit()
        # One stands for all the files of a picture, or a thousand copies would make half a million pairs.
        recaptures = list(self._recaptures([files[0] for files in pictures.values()], false_pairs, progress))
        repeated = [files for files in pictures.values() if len(files) > 1]
        copies = {first.item.name: [each.item.name for each in others] for first, *others in repeated}
        pairs = [pair for files in repeated for pair in _repeats(files)] + recaptures
        return Duplicates(
            pairs, clusters(recaptures, copies), rejects, {each.name: each.subject for each in self._items}
        )

    def _see(self, item: Item) -> _Seen:
        if isinstance(shown := item.read(), Template):
            check_one_recipe([shown], self._recipe.id)
            return _Seen(item, b"", shown)
        digest = hashlib.sha256(shown.data).digest()
        secret = digest + f"{self._recipe.id} {shown.side}".encode()
        if (code := self._checkpoint.get(secret)) is None:
            code = best_template(self._ingest.extract(shown, Purpose.PROBE)).code
            self._checkpoint.put(secret, code)
        return _Seen(item, digest, Template(self._recipe.id, code))

    def _recaptures(self, seen: Sequence[_Seen], false_pairs: float, progress: Progress) -> Iterator[Pair]:
        templates, run = (
            [each.template for each in seen],
            hashlib.sha256(f"{false_pairs} {self._recipe.calibration}".encode()),
        )
        for template in templates:
            run.update(template.code)
        pairing = Pairing(templates, self._recipe.calibration, false_pairs)
        for first in progress(range(len(seen)), len(seen)):
            if first % BLOCK:
                continue
            if (saved := self._checkpoint.get(secret := run.digest() + str(first).encode())) is None:
                self._checkpoint.put(secret, saved := json.dumps(pairing.block(first)).encode())
                self._checkpoint.commit()
            for earlier, later, score, mirrored in json.loads(saved):
                a, b = seen[earlier].item, seen[later].item
                swapped = a.side.contradicts(b.side)
                expected = bool(a.subject) and a.subject == b.subject and not (mirrored or swapped)
                yield Pair(a.name, b.name, "recapture", score, mirrored, swapped, expected)


def _repeats(files: Sequence[_Seen]) -> Iterator[Pair]:
    """Each file of a picture is paired with the first that has the same bytes, or else with the first of all."""
    score, firsts = float(similarity([files[0].template], [files[0].template])[0, 0]), {files[0].digest: files[0]}
    for each in files[1:]:
        same = firsts.setdefault(each.digest, each)
        a, b = (files[0] if same is each else same).item, each.item
        yield Pair(a.name, b.name, "copy" if same is each else "identical", score, swapped=a.side.contradicts(b.side))
