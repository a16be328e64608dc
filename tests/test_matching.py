import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import irisdex
from eyes import random_template, template, with_mask
from irisdex.core.packing import pack_references, stack
from irisdex.core.scoring import DAMPING, LEAST_OVERLAP, MAX_ROTATION, NO_OVERLAP, SLIP_COST
from irisdex.matching.index import Index, first_pass_scores


def sector_counts(probe, reference, turn, planes):
    """Evidence and bits compared in each sector, from unpacked bits."""
    a, b = (np.unpackbits(t.planes[:, None], axis=1).astype(int) for t in (probe, reference))
    a, b = np.roll(a, -turn, 2)[..., ::2], b[..., ::2]
    both = a[8] & b[8]
    evidence = (np.where(a[:planes] == b[:planes], 1, -1) * both).sum((0, 1))
    return evidence.reshape(8, 8).sum(1), planes * both.sum()


def reference_score(probe, reference):
    best = NO_OVERLAP
    for turn in range(-MAX_ROTATION, MAX_ROTATION + 1):
        (before, _), (here, bits), (after, _) = (sector_counts(probe, reference, turn + d, 8) for d in (-1, 0, 1))
        if bits >= LEAST_OVERLAP:
            evidence = np.maximum(here, np.maximum(before, after) - SLIP_COST).sum()
            best = max(best, max(evidence, 0) / np.sqrt(bits + DAMPING))
    return best


def reference_first_pass(probe, reference):
    counts = (sector_counts(probe, reference, turn, 1) for turn in range(-MAX_ROTATION, MAX_ROTATION + 1, 2))
    return max(0, *(evidence.sum() / np.sqrt(bits + DAMPING / 8) for evidence, bits in counts))


def turned(original, steps):
    return irisdex.Template(original.recipe, np.roll(original.planes, steps, 1).tobytes())


def index_of(templates, subjects, segment=100):
    index = Index(segment)
    index.add(np.array(subjects, np.int64), pack_references(stack(templates)))
    return index


@given(st.integers(0, 2**32), st.lists(st.floats(0, 1), min_size=1, max_size=3), st.integers(-10, 10))
def test_kernels_equal_the_numpy_reference(seed, densities, steps):
    rng = np.random.default_rng(seed)
    templates = [random_template(rng, usable) for usable in densities]
    templates.append(turned(templates[0], steps))
    for kernel, reference in (
        (irisdex.similarity(templates, templates), reference_score),
        (first_pass_scores(templates, templates), reference_first_pass),
    ):
        np.testing.assert_allclose(kernel, [[reference(a, b) for b in templates] for a in templates], rtol=1e-6)


@pytest.mark.parametrize("count", [1, 63, 64, 65, 8200])
def test_a_score_does_not_depend_on_its_place_in_a_block(count):
    rng = np.random.default_rng(count)
    probes, references = [random_template(rng) for _ in range(34)], [random_template(rng) for _ in range(count)]
    scores = irisdex.similarity(probes, references)
    for p, r in ((0, 0), (33, count - 1), (17, count // 2)):
        assert scores[p, r] == pytest.approx(reference_score(probes[p], references[r]), rel=1e-6)


def test_every_rotation_in_range_is_undone():
    original = random_template(np.random.default_rng(0))
    scores = irisdex.similarity([turned(original, steps) for steps in range(-12, 13)], [original])[:, 0]
    assert scores[4:-4] == pytest.approx(scores[12], rel=0.02)
    assert scores[[0, 1, -2, -1]].max() < scores[12] / 5


def test_a_baseline_cpu_gives_the_same_scores(tmp_path):
    script = (
        "import sys, numpy as np, irisdex, eyes\n"
        "from irisdex.matching.index import first_pass_scores\n"
        "t = [eyes.random_template(np.random.default_rng(i)) for i in range(70)]\n"
        "np.save(sys.argv[1], [irisdex.similarity(t, t), first_pass_scores(t, t)])"
    )
    baseline = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "s.npy"],
        cwd=Path(__file__).parent,
        env=os.environ | baseline,
        check=True,
    )
    t = [random_template(np.random.default_rng(i)) for i in range(70)]
    np.testing.assert_array_equal(np.load(tmp_path / "s.npy"), [irisdex.similarity(t, t), first_pass_scores(t, t)])


@given(st.integers(0, 2**32), st.integers(0, 260), st.integers(1, 6))
def test_the_index_ranks_subjects_as_sorting_would(seed, count, limit):
    rng = np.random.default_rng(seed)
    references, subjects = [random_template(rng) for _ in range(count)], rng.integers(1, 40, count)
    probes, erased = [random_template(rng) for _ in range(18)], set(rng.integers(1, 40, 5).tolist())
    index = index_of(references, subjects)
    index.erase(erased)
    found = index.search(probes, limit, None)
    assert found.compared == sum(subject not in erased for subject in subjects)
    for hits, scores in zip(found.hits, irisdex.similarity(probes, references), strict=True):
        best = {subject: scores[subjects == subject].max() for subject in set(subjects.tolist()) - erased}
        assert [hit.score for hit in hits] == sorted(best.values(), reverse=True)[:limit]
        assert all(best[hit.subject] == hit.score for hit in hits)
        assert len({hit.subject for hit in hits}) == len(hits)


def test_the_shortlist_keeps_mates_and_scores_them_exactly():
    from irisdex.recipes import find_recipe

    references, probes = [template(eye) for eye in range(8)], [template(eye, 1) for eye in range(8)]
    index = index_of(references, range(8))
    short, exact = (index.search(probes, 8, cut) for cut in (find_recipe("default").calibration.shortlist_cut, None))
    assert [hits[0] for hits in short.hits] == [hits[0] for hits in exact.hits]
    assert [hits[0].subject for hits in short.hits] == list(range(8))
    assert sum(map(len, short.hits)) < 16


def test_erasure_overwrites_the_rows():
    index = index_of([template(0), template(1)], [1, 2])
    index.erase([1])
    (segment,) = index._segments
    assert not segment.references[0].any()
    assert not segment.sketches[0, :, 0].any()
    assert segment.references[1].any()


def test_strangers_score_no_higher_when_much_is_hidden():
    whole = [template(eye) for eye in range(16)]
    strangers = ~np.eye(16, dtype=bool)
    clear = irisdex.similarity(whole, whole)[strangers]
    for width in (64, 40, 24):
        part = [with_mask(t, np.arange(20, 20 + width)) for t in whole]
        assert np.quantile(irisdex.similarity(part, part)[strangers], 0.95) <= np.quantile(clear, 0.95) + 0.5


def test_similarity_takes_empty_lists_and_refuses_mixed_recipes():
    assert irisdex.similarity([], [template(0)]).shape == (0, 1)
    assert irisdex.similarity([template(0)], []).shape == (1, 0)
    with pytest.raises(irisdex.RecipeMismatch):
        irisdex.similarity([template(0)], [random_template(np.random.default_rng(0))])
    with pytest.raises(irisdex.InvalidArgument):
        irisdex.similarity(["a.jpg"], [template(0)])
