"""Each use case through each interface, beside the library."""

import io
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from irisdex.bench.extraction import COMMAND
from irisdex.bench.figures import Figure
from irisdex.bench.people import People, Shown
from irisdex.bench.sites import grow, one_process
from irisdex.bench.timing import median_ms, milliseconds
from irisdex.core.backend import Backend
from irisdex.core.errors import Unavailable
from irisdex.core.jobs import JobKind, JobOrder
from irisdex.core.limits import MAX_PAGE
from irisdex.core.records import PolicyChange
from irisdex.core.results import Enrolment
from irisdex.library.gallery import Gallery
from irisdex.recipes import DEFAULT_RECIPE
from irisdex.store.master_key import passing_master
from irisdex.store.store import Store
from irisdex.wiring.embedded import open_folder
from irisdex.wiring.location import open_backend

_CALLS = 60
_NEWCOMERS = 12
_BATCH = 256
_LIVE_SECONDS = 6
_MOST_DEDUPLICATED = 100_000
_NAME, _UNRELATED = "irisdex-bench", "irisdex-bench-dedupe"


@dataclass(frozen=True, slots=True)
class Cluster:
    url: str
    api_key: str | None
    store: Store


def time_interfaces(people: People, sizes: Iterable[int], cluster: Cluster | None) -> Iterator[Figure]:
    """A cluster is left with the galleries of fillers: it should be one that is thrown away."""
    known, newcomers = people.eyes[:-_NEWCOMERS], people.eyes[-_NEWCOMERS:]
    with tempfile.TemporaryDirectory(prefix="irisdex-bench-") as temporary, passing_master(), ExitStack() as stores:
        folder = Path(temporary, "store")
        filled = [(stores.enter_context(closing(open_folder(folder))), open_backend(folder))]
        filled += [(cluster.store, open_backend(cluster.url, cluster.api_key))] if cluster else []
        for _, backend in filled:
            with Gallery(backend, _NAME) as gallery:
                for name in (_NAME, _UNRELATED):
                    backend.create_gallery(name, DEFAULT_RECIPE, PolicyChange(retrain_after=0))
                rows = [(str(number), eye[0].file.data) for number, eye in enumerate(known)]
                gallery.enroll_many(rows, allow_duplicate=True)
        for size in sorted(sizes):
            for store, _ in filled:
                grow(store, _NAME, people.fillers.strangers, size)
                grow(store, _UNRELATED, people.fillers.unrelated, size if size <= _MOST_DEDUPLICATED else 0)
            run = _Run(size, known, newcomers)
            yield from run.commands(folder)
            with ExitStack() as opened:
                backends: dict[str, Backend] = {}
                starts: dict[str, Callable[[], Backend]] = {
                    "library": partial(open_backend, folder),
                    "server": lambda: open_backend(*opened.enter_context(one_process(folder))),
                }
                if cluster:
                    starts["stack"] = partial(open_backend, cluster.url, cluster.api_key)
                for name, start in starts.items():
                    begun = time.perf_counter()
                    backends[name] = opened.enter_context(closing(start()))
                    run.wait_for(Gallery(backends[name], _NAME))
                    if name != "stack":
                        yield Figure(
                            "start to first answer", 1000 * (time.perf_counter() - begun), eyes=size, through=name
                        )
                yield from run.calls({name: Gallery(backend, _NAME) for name, backend in backends.items()})
                yield from run.jobs(backends)
                yield from run.old_erasures(backends)


@dataclass(frozen=True, slots=True)
class _Run:
    size: int
    known: Sequence[Sequence[Shown]]
    newcomers: Sequence[Sequence[Shown]]

    def wait_for(self, gallery: Gallery) -> None:
        for tries_left in reversed(range(10)):
            try:
                gallery.identify(self.known[0][1].file.data)
                return
            except Unavailable:  # A cluster's matchers may still be reading the fillers.
                if not tries_left:
                    raise

    def calls(self, galleries: Mapping[str, Gallery]) -> Iterator[Figure]:
        mates, strangers = self._mates(_CALLS), [eye[0].file.data for eye in self.newcomers]

        def timed(items: Iterable[object], work: Callable[..., object]) -> list[float]:
            return median_ms(items, *(partial(work, gallery) for gallery in galleries.values()))

        yield from self._beside("identify", galleries, timed(mates, lambda gallery, mate: gallery.identify(mate[1])))
        yield from self._beside("identify a stranger", galleries, timed(3 * strangers, Gallery.identify))
        yield from self._beside("verify", galleries, timed(mates, lambda gallery, mate: gallery.verify(*mate)))
        # The library and the server share a folder, so each takes a newcomer in and out before the next has its turn.
        times = np.median(
            [[_in_and_out(gallery, image) for gallery in galleries.values()] for image in 2 * strangers], 0
        )
        for name, column in zip(("enrol", "erase", "enrol with no duplicate search"), times.T, strict=True):
            yield from self._beside(name, galleries, column.tolist())
        rows = [(f"new {number}", each.file.data) for number, eye in enumerate(self.newcomers) for each in eye]
        yield from self._beside("enroll_many, each", galleries, [_in_bulk(each, rows) for each in galleries.values()])
        batch = [image for _, image in self._mates(_BATCH)]
        each = [ms / _BATCH for ms in timed([batch], lambda gallery, images: list(gallery.identify_many(images)))]
        yield from self._beside("identify_many, each", galleries, each)

    def jobs(self, backends: Mapping[str, Backend]) -> Iterator[Figure]:
        def job(backend: Backend) -> object:
            started = backend.jobs.submit(_NAME, JobOrder(JobKind.IDENTIFY), self._archive(2 * _BATCH))
            return list(backend.jobs.wait(started.id))

        times = [milliseconds(partial(job, backend)) / (2 * _BATCH) for backend in backends.values()]
        yield from self._beside("an identification job, each", backends, times)
        if self.size <= _MOST_DEDUPLICATED:
            times = [milliseconds(Gallery(backend, _UNRELATED).dedupe) / 1000 for backend in backends.values()]
            yield from self._beside("deduplicating the gallery", backends, times, "s")
        for name, backend in list(backends.items())[1:]:
            idle = self._live(backend)
            busy = backend.jobs.submit(_NAME, JobOrder(JobKind.IDENTIFY), self._archive(20 * _BATCH))
            loaded, done = self._live(backend), backend.jobs.cancel(busy.id).done
            what = "95th percentile of identify during a job"
            yield Figure(what, loaded, eyes=self.size, through=name, peer="with none", peer_value=idle)
            yield Figure("that job's pace", done / _LIVE_SECONDS, "images/s", self.size, name)
            time.sleep(2)  # For the chunks in hand.

    def old_erasures(self, backends: Mapping[str, Backend]) -> Iterator[Figure]:
        """Unlike a newcomer, a filler is in the snapshot, if the gallery is large enough to have one."""

        def erased(backend: Backend, place: int) -> float:
            *_, subject = backend.subjects(_NAME, place * self.size // 40, MAX_PAGE // 3).items
            return milliseconds(partial(backend.erase, _NAME, subject.subject))

        places = iter(range(5 * len(backends)))
        times = np.median([[erased(backend, next(places)) for backend in backends.values()] for _ in range(5)], 0)
        yield from self._beside("erase an old subject", backends, times.tolist())

    def commands(self, folder: Path) -> Iterator[Figure]:
        mate, newcomer = (folder.with_name(name) for name in ("mate.jpg", "newcomer.jpg"))
        mate.write_bytes(self.known[0][1].file.data)
        newcomer.write_bytes(self.newcomers[0][0].file.data)

        def run(words: Sequence[object], _: object) -> None:
            line = [*COMMAND, *map(str, words), f"--store={folder}", f"--gallery={_NAME}"]
            subprocess.run(line, check=True, capture_output=True)

        lines = {
            "identify": ("identify", mate),
            "verify": ("verify", "0", mate),
            "enrol": ("enroll", "new", newcomer),
            "erase": ("erase", "new"),
        }
        for what, ms in zip(lines, median_ms(range(3), *(partial(run, line) for line in lines.values())), strict=True):
            yield Figure(what, ms, eyes=self.size, through="command")

    def _live(self, backend: Backend) -> float:
        """Callers come at random, at about ten a second."""
        gallery, times, until = Gallery(backend, _NAME), [], time.monotonic() + _LIVE_SECONDS
        for (_, image), pause in zip(self._mates(1000), np.random.default_rng(0).exponential(0.06, 1000), strict=True):
            if time.monotonic() > until:
                break
            time.sleep(pause)
            times.append(milliseconds(partial(gallery.identify, image)))
        return float(np.quantile(times, 0.95))

    def _mates(self, count: int) -> list[tuple[str, bytes]]:
        return [(str(eye), self.known[eye][1].file.data) for eye in islice(cycle(range(len(self.known))), count)]

    def _archive(self, count: int) -> io.BytesIO:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for eye, image in dict(mates := self._mates(count)).items():
                archive.writestr(eye, image)
            archive.writestr("manifest.csv", "\n".join(["path", *(eye for eye, _ in mates)]))
        file.seek(0)
        return file

    def _beside(self, what: str, names: Iterable[str], values: Sequence[float], unit: str = "ms") -> Iterator[Figure]:
        for name, value in zip(names, values, strict=True):
            peer = (None, None) if name == "library" else ("library", values[0])
            yield Figure(what, value, unit, self.size, name, *peer)


def _in_and_out(gallery: Gallery, image: bytes) -> list[float]:
    enrol, erase = partial(gallery.enroll, "new", image), partial(gallery.erase, "new")
    times = [milliseconds(enrol), milliseconds(erase), milliseconds(partial(enrol, allow_duplicate=True))]
    erase()
    return times


def _in_bulk(gallery: Gallery, rows: Sequence[tuple[str, bytes]]) -> float:
    started = time.perf_counter()
    outcomes = gallery.enroll_many(rows)
    each = 1000 * (time.perf_counter() - started) / len(rows)
    for subject in {outcome.subject for outcome in outcomes if isinstance(outcome, Enrolment) and outcome}:
        gallery.erase(subject)
    return each
