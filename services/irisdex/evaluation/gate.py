"""Whether a candidate recipe is better than the active one, and keeps the false match rate that it promises."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from irisdex.core.arrays import Doubles, Indices
from irisdex.core.calibration import Calibration
from irisdex.core.errors import TrainingFailed
from irisdex.core.rollouts import Comparison, Misses, Verdict
from irisdex.evaluation.calibrating import EXPONENTS, counted, curve_of, fitted, sampling_margin, shortlist_cut, width
from irisdex.evaluation.camera import LEAST_PAIRS, LEAST_PEOPLE
from irisdex.evaluation.labels import Judge, eye_labels, relabelled
from irisdex.evaluation.rates import share_above
from irisdex.evaluation.trials import Labelled, Population

_RATES = (1e-3, 1e-2)
"""The two recipes are lined up at the first of these that has enough false matches to count."""
_COUNTED = 30
_LAST_EXPONENT = 9
_RESAMPLES = 400
_HALVINGS = 20
_MOST_ADMITTED = 1.5
"""Times the rate or, where so few people make even the active recipe exceed that, times what it lets in."""
_UNEXPECTED = 0.01
"""False matches in the whole sample, at the threshold that none may pass."""


class _Contender:
    def __init__(self, images: Sequence[Labelled], calibration: Calibration) -> None:
        self.calibration, self.curve, self.population = calibration, curve_of(calibration), Population(images)
        self.mates, strangers = self.population.genuine_pairs(), self.population.impostor_pairs()
        self.strangers = strangers[np.argsort(-strangers.scores)]

    def misses(self, rate: float, copies: Indices) -> Doubles:
        """At `rate` and at each stricter one, with so many copies of each person.

        The threshold for `rate` is counted, and the others follow the shape of the recipe's curve.
        """
        first, second = self.strangers.people.T
        admitted = (self.strangers.weights * copies[first] * copies[second]).cumsum()
        counted_ = self.strangers.scores[np.searchsorted(admitted, rate * admitted[-1])]
        shape = self.curve[(-np.log10(rate) - 1e-9 <= EXPONENTS) & (EXPONENTS <= _LAST_EXPONENT)]
        weights, thresholds = copies[self.mates.people[:, 0]], counted_ * shape / shape[0]
        missed = np.bincount(np.searchsorted(thresholds, self.mates.scores), weights, len(shape)).cumsum()
        return cast(Doubles, missed[: len(shape)] / max(weights.sum(), 1))


def judge(active: Judge, candidate: Judge) -> tuple[Comparison, Calibration | None]:
    """Both have the same images. Also gives the candidate's calibration for them, unless they cannot set one."""
    if (people := len({image.subject for image in active[0]})) < LEAST_PEOPLE:
        return _too_few(f"{people} people"), None
    try:
        labels = eye_labels(active, candidate)
    except TrainingFailed as error:
        return Comparison("unmeasured", str(error), people), None
    people = len({image.subject for image in relabelled(active[0], labels)})
    usable = [{image.subject for image in relabelled(own, labels) if image.template} for own, _ in (active, candidate)]
    if len(usable[0]) < LEAST_PEOPLE:
        return _too_few(f"{len(usable[0])} people with a usable image"), None
    if len(usable[1]) < len(usable[0]) / 2:
        return Comparison("worse", "the candidate finds no usable iris for most people", people), None
    old, new = (_Contender(relabelled(images, labels), calibration) for images, calibration in (active, candidate))
    pairs = min(old.strangers.count, new.strangers.count)
    if (with_mates := len(set(old.mates.people[:, 0].tolist()))) < LEAST_PEOPLE or pairs < LEAST_PAIRS:
        return _too_few(f"{with_mates} people with two images of one eye, and {pairs:,} pairs of strangers"), None

    rate = next((rate for rate in _RATES if rate * pairs >= _COUNTED), _RATES[-1])
    calibration = _recalibrated(old, new, people)
    before, after = (each.misses(rate, np.ones(people, np.int64)) for each in (old, new))
    draws = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), _RESAMPLES)
    gains = np.array([old.misses(rate, copies) - new.misses(rate, copies) for copies in draws])
    low, high = np.quantile(gains.mean(1), [0.05, 0.95]).tolist()
    admitted = _admitted(new, rate, people) / rate
    beyond = _outliers(new, calibration) - _outliers(old, _recalibrated(old, old, people))
    change = f"{after.mean():.2%} of mates, against {before.mean():.2%}"
    verdict: Verdict
    if admitted > _MOST_ADMITTED and admitted > _MOST_ADMITTED * _admitted(old, rate, people) / rate:
        verdict, reason = "unsafe", f"asked for a false match rate of {rate:g}, it lets in {admitted:.1f} times that"
    elif beyond > 0:
        verdict, reason = "unsafe", f"{beyond} more pairs of strangers score far above what its thresholds allow for"
    elif high < 0:
        verdict, reason = "worse", f"it misses {change}"
    elif np.quantile(gains[:, 0], 0.95) < 0:
        verdict, reason = "worse", f"at a rate of {rate:g} it misses {after[0]:.2%} of mates, against {before[0]:.2%}"
    elif low > 0:
        verdict, reason = "better", f"it misses {change}"
    else:
        verdict, reason = "same", f"it misses {change}, which is within the noise of {people} people"
    misses = (Misses(float(each[0]), float(each.mean())) for each in (before, after))
    sample = people, old.mates.count, pairs, labels.count(None)
    return Comparison(verdict, reason, *sample, rate, next(misses), next(misses), (low, high), admitted), calibration


def _too_few(found: str) -> Comparison:
    return Comparison(
        "unmeasured",
        f"too few to compare on: {found}. It takes {LEAST_PEOPLE} people whom neither recipe was trained on, with two "
        f"images of one eye, and {LEAST_PAIRS:,} pairs of strangers",
    )


def _recalibrated(old: _Contender, new: _Contender, people: int) -> Calibration:
    """What the active thresholds have to spare on this camera is there for others, so the candidate keeps it too."""
    margin = max(sampling_margin(people), 1 / width(counted(old.strangers), old.curve))
    rest = replace(new.calibration, shortlist_cut=shortlist_cut(new.population), source="camera")
    calibration = fitted({new.population: new.strangers}, new.curve, margin, rest)
    return replace(calibration, spread=round(calibration.spread / sampling_margin(people), 2))


def _admitted(contender: _Contender, rate: float, people: int) -> float:
    """A threshold is set on the pairs within a random half of the people, and counted on all the other pairs."""
    rng, strangers, shares = np.random.default_rng(0), contender.strangers, []
    for _ in range(_HALVINGS):
        first, second = (rng.permutation(people) < people // 2)[strangers.people.T]
        within = first & second
        if within.any():
            counts = strangers.weights[within].cumsum()
            threshold = float(strangers.scores[within][np.searchsorted(counts, rate * counts[-1])])
            shares.append(share_above(strangers[~within], threshold * sampling_margin(people // 2)))
    return float(np.mean(shares))


def _outliers(contender: _Contender, calibration: Calibration) -> int:
    return int((contender.strangers.scores > calibration.threshold(_UNEXPECTED / contender.strangers.count)).sum())
