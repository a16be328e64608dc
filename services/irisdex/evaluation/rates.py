"""Error rates from trials, with intervals from resampling people: trials that share a person are not independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irisdex.core.arrays import Doubles, Indices
from irisdex.core.calibration import DEFAULT_FMR
from irisdex.evaluation.trials import Trials

_RESAMPLES = 200

CHECKED_RATES = (1e-2, 1e-3, 1e-4, DEFAULT_FMR)
"""The rates at which a report sets what was promised beside what happened."""


@dataclass(frozen=True, slots=True)
class Curve:
    """At each mate's score, rising: the share of mates below it, and the share of strangers that reach it."""

    missed: Doubles
    admitted: Doubles

    def missed_at(self, rate: float) -> float:
        """With the loosest threshold that lets in no more than `rate` of the strangers."""
        return float(self.missed[np.argmax(self.admitted <= rate * (1 + 1e-9))])

    def equal_error_rate(self) -> float:
        """Where the two rates cross. Between two mates' scores only the strangers' rate moves."""
        after = int(np.argmax(self.admitted <= self.missed))
        return float(min(self.missed[after], self.admitted[after - 1] if after else 1))


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    interval: tuple[float, float]
    """95%."""


class Errors:
    def __init__(self, mates: Trials, strangers: Trials) -> None:
        self._mates, self._strangers = mates, strangers
        self._people = 1 + int(max(mates.people.max(), strangers.people.max()))
        # A failed mate is missed at every threshold, and the last threshold lets nobody in.
        self._thresholds = np.append(np.unique(mates.scores[np.isfinite(mates.scores)]), np.inf)
        self._places = [np.searchsorted(self._thresholds, trials.scores, "right") for trials in (mates, strangers)]

    @cached_property
    def curve(self) -> Curve:
        curve = self._curve(np.ones(self._people, np.int64))
        assert curve
        return curve

    def estimates(self, figures: Sequence[Callable[[Curve], float]]) -> list[Estimate]:
        people, rng = self._people, np.random.default_rng(0)
        draws = [np.ones(people, np.int64), *rng.multinomial(people, np.full(people, 1 / people), _RESAMPLES)]
        table = np.array([[figure(curve) for figure in figures] for curve in filter(None, map(self._curve, draws))])
        lows, highs = np.quantile(table, [0.025, 0.975], axis=0).tolist()
        return [
            Estimate(value, (min(low, value), max(high, value)))
            for value, low, high in zip(table[0].tolist(), lows, highs, strict=True)
        ]

    def _curve(self, copies: Indices) -> Curve | None:
        below = []
        for trials, places in zip((self._mates, self._strangers), self._places, strict=True):
            weights = trials.weights
            for person in trials.people.T:
                weights = weights * copies[person]
            if not weights.any():
                return None
            counts = np.bincount(places, weights, len(self._thresholds)).cumsum()
            below.append(counts / counts[-1])
        return Curve(below[0], 1 - below[1])


def share_above(trials: Trials, threshold: float) -> float:
    return float(trials.weights[trials.scores > threshold].sum() / trials.weights.sum())
