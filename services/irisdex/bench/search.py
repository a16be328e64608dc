"""The index beside faiss's IndexBinaryFlat, which is given the same bits and rotations but can use no mask."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np

from irisdex.bench.fillers import fillers
from irisdex.core.arrays import Bytes, Words
from irisdex.core.errors import MissingExtra
from irisdex.core.packing import MASK, pack_probes, pack_references, stack
from irisdex.core.template import Template
from irisdex.engine.deciding import CANDIDATES
from irisdex.library.stateless import extract
from irisdex.matching.index import Index
from irisdex.parallel import cores, in_parallel
from irisdex.recipes import DEFAULT_RECIPE, find_recipe
from irisdex.rendering import Shot, render_eye

R = TypeVar("R")

_PROBES = 9
_FILLER_EYES = 48


@dataclass(frozen=True, slots=True)
class SearchTimes:
    size: int
    threads: int
    probes: int
    mates_found: int
    faiss_ms: float
    search_ms: float
    exact_ms: float
    times_faiss: float
    exact_times_faiss: float


def time_search(size: int) -> SearchTimes:
    try:
        import faiss
    except ImportError:
        raise MissingExtra.named("bench") from None

    probes, mates = _rendered(range(_PROBES), 0), _rendered(range(_PROBES), 1)
    eyes = stack(_rendered(range(_PROBES, _PROBES + _FILLER_EYES), 0))
    index, peer = Index(), faiss.IndexBinaryFlat(64 * MASK)
    faiss.omp_set_num_threads(cores())
    for codes in chain(fillers(eyes, size - _PROBES, np.random.default_rng(0)), [stack(mates)]):
        words = pack_references(codes)
        index.add(index.size + np.arange(len(words)), words)
        peer.add(_bits(words))

    cut = find_recipe(DEFAULT_RECIPE).calibration.shortlist_cut
    ours, found = _median_ms(lambda probe: index.search([probe], CANDIDATES, cut).hits[0], probes)
    exact, _ = _median_ms(lambda probe: index.search([probe], CANDIDATES, None), probes)
    theirs, _ = _median_ms(lambda probe: peer.search(_bits(pack_probes(stack([probe]))[0, 1:-1]), CANDIDATES), probes)
    right = sum(bool(hits) and hits[0].subject == mate for mate, hits in enumerate(found, size - _PROBES))
    return SearchTimes(size, cores(), _PROBES, right, theirs, ours, exact, theirs / ours, theirs / exact)


def _rendered(eyes: range, shot: int) -> list[Template]:
    return list(in_parallel(lambda eye: extract(render_eye(eye, Shot.typical(2 * eye + shot)).pixels), eyes))


def _bits(words: Words) -> Bytes:
    return np.ascontiguousarray(words[:, :MASK]).view(np.uint8)


def _median_ms(search: Callable[[Template], R], probes: Sequence[Template]) -> tuple[float, list[R]]:
    search(probes[0])
    seconds, results = [], []
    for probe in probes:
        started = time.perf_counter()
        results.append(search(probe))
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds)), results
