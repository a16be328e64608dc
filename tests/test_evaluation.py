from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import irisdex
from eyes import random_template, template
from irisdex.evaluation import trials
from irisdex.evaluation.rates import Curve, Errors, share_above
from irisdex.evaluation.report import Evaluation
from irisdex.evaluation.trials import Labelled, Population, Trials
from irisdex.recipes import find_recipe

scores = st.lists(st.integers(0, 30), min_size=1, max_size=40)


def one_each(values):
    return Trials.of(np.array(values, np.float32), np.arange(len(values)))


@given(scores, scores, st.integers(0, 3), st.sampled_from([0, 0.05, 0.1, 0.5]))
def test_rates_equal_those_of_trying_every_threshold(mates, strangers, failures, rate):
    mates, strangers = np.array(mates + [-np.inf] * failures), np.array(strangers)
    curve = [((mates < t).mean(), (strangers >= t).mean()) for t in np.arange(-0.5, 32)]
    eer, missed = Errors(one_each(mates), one_each(strangers)).estimates(
        [Curve.equal_error_rate, lambda c: c.missed_at(rate)]
    )
    assert missed.value == pytest.approx(min(fnmr for fnmr, fmr in curve if fmr <= rate))
    assert eer.value == pytest.approx(min(max(point) for point in curve))
    assert missed.interval[0] <= missed.value <= missed.interval[1]


def test_intervals_are_wider_when_errors_share_a_person():
    mates, strangers = np.r_[np.zeros(50), np.full(950, 9)].astype(np.float32), one_each([1] * 20)
    widths = [
        np.ptp(Errors(Trials.of(mates, people), strangers).estimates([lambda curve: curve.missed_at(0)])[0].interval)
        for people in (np.arange(1000) // 50, np.arange(1000) % 1000)
    ]
    assert widths[0] > 3 * widths[1]


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from(["left", "right"]), st.booleans()), min_size=1))
def test_pairs_follow_the_protocol(labels):
    rng = np.random.default_rng(0)
    images = [Labelled(subject, side, random_template(rng) if usable else None) for subject, side, usable in labels]
    genuine, impostors = [], []
    for a, b in combinations(images, 2):
        score = irisdex.similarity([a.template], [b.template])[0, 0] if a.template and b.template else -np.inf
        if (a.subject, a.side) == (b.subject, b.side):
            genuine.append(score)
        elif a.subject != b.subject and score > -np.inf:
            impostors.append(score)
    assert sorted(Population(images).genuine_pairs().scores) == sorted(genuine)
    assert sorted(Population(images).impostor_pairs().scores) == sorted(impostors)


def test_sampling_many_pairs_keeps_the_tail_exact(monkeypatch):
    rng = np.random.default_rng(0)
    population = Population([Labelled(str(person), "left", random_template(rng)) for person in range(400)])
    whole = population.impostor_pairs()
    monkeypatch.setattr(trials, "_KEPT", 3000)
    monkeypatch.setattr(trials, "_SCORES_AT_ONCE", 1)
    sampled = population.impostor_pairs()
    assert len(sampled.scores) < 7000 < sampled.count == whole.count == 400 * 399 // 2
    high, middle = np.quantile(whole.scores, [0.99, 0.5])
    assert share_above(sampled, high) == pytest.approx(share_above(whole, high), rel=1e-9)
    assert share_above(sampled, middle) == pytest.approx(0.5, abs=0.04)


def test_refusing_an_image_costs_its_genuine_pairs():
    images = [Labelled(str(eye), "left", template(eye, shot)) for eye in range(12) for shot in range(2)]
    clean = Evaluation(images, find_recipe("default")).report()
    assert (clean.eer, clean.genuine_pairs, clean.impostor_pairs) == (0, 12, 264)
    assert [(point.rate, point.missed) for point in clean.fnmr_at_fmr] == [(1e-2, 0)]

    failed = Evaluation([*images, Labelled("0", "left", None)], find_recipe("default")).report()
    assert (failed.failures, failed.genuine_pairs, failed.impostor_pairs) == (1, 14, 264)
    assert failed.eer == failed.fnmr_at_fmr[0].missed == pytest.approx(2 / 14)
    search = failed.identification
    assert (search.enrolled_eyes, search.mated_searches, search.stranger_searches) == (6, 7, 12)
    assert search.fnir_at_fpir[0].missed == pytest.approx(1 / 7)
