"""The figures that `irisdex evaluate` gives. Rates are shares, from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from irisdex.core.calibration import DEFAULT_FPIR
from irisdex.core.errors import InvalidManifest
from irisdex.core.recipe import Recipe
from irisdex.evaluation.decisions import Promise, Searches, promises, searches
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


class Evaluation:
    """The trials, from which both the figures and the curves come."""

    def __init__(self, images: Sequence[Labelled], recipe: Recipe) -> None:
        self.images, self.recipe, self.population = images, recipe, Population(images)
        self.genuine, self.impostors = self.population.genuine_pairs(), self.population.impostor_pairs()
        if not self.genuine.count:
            raise InvalidManifest("there is no genuine pair to measure: some eye needs two images")
        if not self.impostors.count:
            raise InvalidManifest("there is no impostor pair to measure: two subjects need a usable image")
        self.one_eye, self.both_eyes = self._searches(both_eyes=False), self._searches(both_eyes=True)

    def report(self) -> Report:
        population, (eer, points) = self.population, _points(self.genuine, self.impostors, _FMRS)
        return Report(
            recipe=self.recipe.id,
            images=len(self.images),
            failures=int((~population.usable).sum()),
            people=int(population.person.max()) + 1,
            eyes=int(population.eye.max()) + 1,
            genuine_pairs=self.genuine.count,
            impostor_pairs=self.impostors.count,
            eer=eer.value,
            eer_interval=eer.interval,
            fnmr_at_fmr=points,
            identification=_identification(self.one_eye),
            both_eyes=_identification(self.both_eyes),
            promises=promises(population, self.recipe.calibration),
        )

    def _searches(self, *, both_eyes: bool) -> Searches | None:
        found = searches(self.population, self.recipe.calibration, DEFAULT_FPIR, both_eyes=both_eyes)
        return found if found.mates.count and found.strangers.count and found.enrolled else None


def _identification(found: Searches | None) -> Identification | None:
    if not found:
        return None
    _, points = _points(found.mates, found.strangers, _FPIRS)
    rank_1 = float((found.ranks == 1).mean())
    return Identification(found.enrolled, found.mates.count, found.strangers.count, rank_1, points)


def _points(mates: Trials, strangers: Trials, rates: Sequence[float]) -> tuple[Estimate, list[Point]]:
    rates = [rate for rate in rates if rate * strangers.count >= 0.5]
    figures = [partial(Curve.missed_at, rate=rate) for rate in rates]
    eer, *missed = Errors(mates, strangers).estimates([Curve.equal_error_rate, *figures])
    return eer, [Point(rate, at.value, at.interval) for rate, at in zip(rates, missed, strict=True)]
