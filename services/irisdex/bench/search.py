"""The index beside faiss's IndexBinaryFlat, which is given the same bits and rotations but can use no mask."""

import resource
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from irisdex.bench.figures import Figure
from irisdex.bench.fillers import as_templates
from irisdex.bench.people import People
from irisdex.bench.timing import median_ms
from irisdex.core.arrays import Bytes, Words
from irisdex.core.calibration import DEFAULT_FPIR, Calibration
from irisdex.core.packing import MASK, WORDS, pack_probes, pack_references, stack
from irisdex.core.template import Template
from irisdex.engine.deciding import CANDIDATES
from irisdex.matching.cohort import COHORT_EYES, Cohort
from irisdex.matching.fusion import AS_SHOWN
from irisdex.matching.index import Index, first_pass_scores
from irisdex.matching.similarity import similarity
from irisdex.parallel import cores
from irisdex.recipes import DEFAULT_RECIPE, find_recipe

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "FAISS_SIMD_LEVEL": "AVX2", "FAISS_OPT_LEVEL": "AVX2"}
"""The environment that holds both to it."""

_SINGLY, _TOGETHER = 15, 100
_MOST_WITH_PEER = 2_000_000
_MEASURED_FROM = 500_000
"""Eyes. With fewer, the process's own memory hides theirs."""
_COMPARED = 2000


def time_search(people: People, sizes: Iterable[int], *, recall: bool) -> Iterator[Figure]:
    import faiss

    faiss.omp_set_num_threads(cores())
    calibration = find_recipe(DEFAULT_RECIPE).calibration
    probes = [each.template for each in people.probes(_TOGETHER)]
    index, peer = Index(), faiss.IndexBinaryFlat(64 * MASK)
    cohort = Cohort(next(people.fillers.strangers(COHORT_EYES, 0)))
    search = partial(index.search, limit=CANDIDATES, scaling=partial(cohort.scaling, calibration))
    ours = partial(search, cut=calibration.shortlist_cut), partial(search, cut=None)

    def add(codes: Bytes, size: int) -> None:
        index.add(index.size + np.arange(len(codes)), words := pack_references(codes))
        if size <= _MOST_WITH_PEER:
            peer.add(_bits(words))

    def theirs(batch: Sequence[Template]) -> object:
        return peer.search(_bits(pack_probes(stack(batch))[:, 1:-1].reshape(-1, WORDS)), CANDIDATES)

    add(stack([eye[0].template for eye in people.eyes]), 0)
    for work in (*ours, theirs):
        work(probes[:1])
    for size in sorted(sizes):
        works: list[Callable[[list[Template]], object]] = [*ours, theirs] if size <= _MOST_WITH_PEER else [*ours]
        memory, before = _peak_memory(), index.size
        for codes in people.fillers.strangers(size - index.size, size):
            add(codes, size)
        if size > _MOST_WITH_PEER and size - before >= _MEASURED_FROM:
            yield Figure("memory for each eye", (_peak_memory() - memory) / (size - before), "bytes", size)
        for name, batches in (("1 probe", [[each] for each in probes[:_SINGLY]]), (f"{_TOGETHER} probes", [probes])):
            # Not in turns: faiss's threads keep the cores busy for a while after it has answered.
            short, exact, *other = (median_ms(batches, work)[0] for work in works)
            beside: dict[str, Any] = {"peer": "faiss", "peer_value": other[0]} if other else {}
            yield Figure(f"search, {name}", short, eyes=size, **beside)
            yield Figure(f"exact search, {name}", exact, eyes=size, **beside)
        if recall and size <= _MOST_WITH_PEER:
            every, bar = (
                [each.template for each in people.probes()],
                calibration.threshold(DEFAULT_FPIR * AS_SHOWN / size),
            )
            kept, found = (
                {
                    (number, hit.subject)
                    for number, hits in enumerate(work(every).hits)
                    for hit in hits
                    if hit.score > bar
                }
                for work in ours
            )
            yield Figure("matches of the shortlist", len(kept & found), "", size, peer="exact", peer_value=len(found))
    yield from _realism(people, calibration)


def _realism(people: People, calibration: Calibration) -> Iterator[Figure]:
    probes = [eye[1].template for eye in people.eyes]
    made = as_templates(people.fillers.strangers(_COMPARED, 0), probes[0].recipe)
    figures = [
        (scores.mean(), scores.std(), 100 * (first_pass_scores(probes, others) > calibration.shortlist_cut).mean())
        for others in (made, people.donors[:_COMPARED])
        for scores in [similarity(probes, others)]
    ]
    names = ("mean score", ""), ("spread of scores", ""), ("share on the shortlist", "%")
    for (name, unit), filler, real in zip(names, *figures, strict=True):
        yield Figure(f"fillers' {name}", float(filler), unit, peer="strangers", peer_value=float(real))


def _bits(words: Words) -> Bytes:
    return np.ascontiguousarray(words[:, :MASK]).view(np.uint8)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
