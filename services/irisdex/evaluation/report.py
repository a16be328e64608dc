"""The figures that `irisdex evaluate` gives. Rates are shares, from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from irisdex.core.calibration import DEFAULT_FPIR
from irisdex.core.errors import InvalidManifest
from irisdex.core.recipe import Recipe
from irisdex.evaluation.decisions import Promise, promises, searches
from irisdex.evaluation.rates import Curve, Errors, Estimate
from irisdex.evaluation.trials import Labelled, Population, Trials

_FMRS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
_FPIRS = (1e-1, 1e-2, 1e-3)


@dataclass(frozen=True, slots=True)
class Point:
    """One rate of strangers let in. A rate at which half a false match is not expected has no point."""

    rate: float
    missed: float
    """FNMR or FNIR, with the threshold set on these trials so that they meet the rate."""
    interval: tuple[float, float]


@dataclass(frozen=True, slots=True)
class Identification:
    enrolled_eyes: int
    mated_searches: int
    stranger_searches: int
    rank_1: float
    fnir_at_fpir: list[Point]


@dataclass(frozen=True, slots=True)
class Report:
    recipe: str
    images: int
    failures: int
    people: int
    eyes: int
    genuine_pairs: int
    impostor_pairs: int
    eer: float
    eer_interval: tuple[float, float]
    fnmr_at_fmr: list[Point]
    identification: Identification | None
    both_eyes: Identification | None
    promises: list[Promise]


def evaluate(images: Sequence[Labelled], recipe: Recipe) -> Report:
    population = Population(images)
    genuine, impostors = population.genuine_pairs(), population.impostor_pairs()
    if not genuine.count:
        raise InvalidManifest("there is no genuine pair to measure: some eye needs two images")
    if not impostors.count:
        raise InvalidManifest("there is no impostor pair to measure: two subjects need a usable image")
    eer, points = _points(genuine, impostors, _FMRS)
    return Report(
        recipe=recipe.id,
        images=len(images),
        failures=int((~population.usable).sum()),
        people=int(population.person.max()) + 1,
        eyes=int(population.eye.max()) + 1,
        genuine_pairs=genuine.count,
        impostor_pairs=impostors.count,
        eer=eer.value,
        eer_interval=eer.interval,
        fnmr_at_fmr=points,
        identification=_identification(population, recipe, both_eyes=False),
        both_eyes=_identification(population, recipe, both_eyes=True),
        promises=promises(population, recipe.calibration),
    )


def _identification(population: Population, recipe: Recipe, *, both_eyes: bool) -> Identification | None:
    mates, strangers, size = searches(population, recipe.calibration, DEFAULT_FPIR, both_eyes=both_eyes)
    if not (mates.count and strangers.count and size):
        return None
    _, points = _points(mates, strangers, _FPIRS)
    return Identification(size, mates.count, strangers.count, float(np.isfinite(mates.scores).mean()), points)


def _points(mates: Trials, strangers: Trials, rates: Sequence[float]) -> tuple[Estimate, list[Point]]:
    rates = [rate for rate in rates if rate * strangers.count >= 0.5]
    figures = [partial(Curve.missed_at, rate=rate) for rate in rates]
    eer, *missed = Errors(mates, strangers).estimates([Curve.equal_error_rate, *figures])
    return eer, [Point(rate, at.value, at.interval) for rate, at in zip(rates, missed, strict=True)]
