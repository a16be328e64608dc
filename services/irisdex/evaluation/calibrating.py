"""Thresholds from strangers' scores: for a new recipe, and for one camera."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from irisdex.core.arrays import Doubles
from irisdex.core.calibration import Calibration
from irisdex.evaluation.trials import Population, Trials
from irisdex.matching.cohort import LEAST_COHORT_EYES
from irisdex.matching.index import first_pass_scores

STEPS = 4
"""In each decade of the false match rate."""
EXPONENTS = np.arange(1, 24 * STEPS + 1) / STEPS

_COUNTED = 10
_COUNTED_PEOPLE = 5
"""A rate is measured if so many false matches stand behind it, from so many different pairs of people."""
_COHORT_MARGIN = 1.04
_SAMPLING_MARGIN = 0.35
_SHORTLISTED = 0.005


def curve_of(calibration: Calibration) -> Doubles:
    return np.interp(EXPONENTS, calibration.exponents, calibration.thresholds)


def sampling_margin(people: int) -> float:
    """How far a sample's thresholds may fall short of its camera's."""
    return 1 + _SAMPLING_MARGIN / math.sqrt(people)


def shortlist_cut(population: Population, most: int = 2000) -> float:
    images = np.flatnonzero(population.usable)[:most]
    templates, people = population.templates(images), population.person[images]
    scores = first_pass_scores(templates, templates)
    return round(float(np.quantile(scores[people[:, None] != people], 1 - _SHORTLISTED)), 2)


def counted(strangers: Trials) -> Doubles:
    """The threshold at each of the first exponents, for as long as there are enough false matches to count."""
    ranked = strangers[np.argsort(-strangers.scores)]
    rates = ranked.weights.cumsum() / ranked.count
    firsts = np.sort(np.unique(np.sort(ranked.people[: 1000 * _COUNTED], 1), axis=0, return_index=True)[1])
    least = max(_COUNTED, 1 + firsts[:_COUNTED_PEOPLE][-1]) / ranked.count
    wanted = 10.0**-EXPONENTS
    return np.interp(wanted[wanted >= least], rates, ranked.scores)


def extended(counts: Doubles) -> Doubles:
    """An exponential tail: each further decade costs what the last three did. A Gaussian one would be less safe."""
    span = min(3 * STEPS, len(counts) - STEPS)
    slope = (counts[-1] - counts[-1 - span]) / span
    return np.concatenate([counts, counts[-1] + slope * np.arange(1, len(EXPONENTS) - len(counts) + 1)])


def width(counts: Doubles, curve: Doubles) -> float:
    """What the curve must be multiplied by to hold on these counts. A small sample shows that, and no more."""
    return float((counts / curve[: len(counts)])[min(STEPS, len(counts)) - 1 :].max())


def fitted(cameras: Mapping[Population, Trials], curve: Doubles, margin: float, rest: Calibration) -> Calibration:
    """`curve`, scaled to hold on each camera's impostor pairs with `margin` to spare. `rest` gives the other fields."""
    counts = [counted(strangers) for strangers in cameras.values()]
    thresholds = curve * max(width(own, curve) for own in counts) * margin
    calibration = replace(
        rest,
        exponents=tuple(EXPONENTS.tolist()),
        thresholds=tuple(thresholds.round(2).tolist()),
        measured_to=float(10 ** -EXPONENTS[max(map(len, counts)) - 1]),
    )
    # The least cohort gives the noisiest spreads, so what holds with it holds with any.
    spreads = {camera: camera.spreads(LEAST_COHORT_EYES) for camera in cameras}
    usual = float(np.nanmedian(max(spreads.values(), key=len)))
    calibration = replace(calibration, spread=usual, least_spread=round(usual, 2))
    widest = max(
        width(counted(camera.normalised(calibration, own).impostor_pairs()), thresholds)
        for camera, own in spreads.items()
    )
    return replace(calibration, spread=round(usual / widest / _COHORT_MARGIN, 2))
