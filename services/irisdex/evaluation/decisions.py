"""What callers get when they ask for a rate: the thresholds, cohorts, mirror and fusion of a gallery, on a manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from irisdex.core.arrays import Doubles, Flags, Floats, Indices
from irisdex.core.calibration import Calibration
from irisdex.evaluation.rates import CHECKED_RATES
from irisdex.evaluation.trials import FAILED, Population, Trials, blocks
from irisdex.matching.cohort import COHORT_EYES, Cohort, scale
from irisdex.matching.fusion import AS_SHOWN, MIRRORED, Bar, different_eyes

_MOST_GALLERIES = 10
_MOST_EYES = 1000
_MOST_PROBES = 5000
_NEAREST = 10

Setting = Literal["gallery of 1", "gallery of 10", "gallery of all"]


@dataclass(frozen=True, slots=True)
class Promise:
    setting: Setting
    rate: float
    strangers: int
    admitted: float
    """The share of strangers' attempts that gave `match` or `review`."""
    mates: int
    missed: float
    """The share of mates' attempts that did not give `match` with the right subject."""

    @property
    def shown(self) -> bool:
        """Whether there were enough strangers to show the rate."""
        return self.rate * self.strangers >= 10


@dataclass(frozen=True, slots=True, eq=False)
class _Gallery:
    """Scores of probes, as shown and mirrored, against one image of each eye."""

    scores: Floats
    own_person: Flags
    mate: Flags
    usable: Flags

    def count(self, size: int, calibration: Calibration, rate: float) -> Indices:
        """Strangers, those admitted, mates and those missed, with the eyes dealt into galleries of `size`."""
        whole = size >= self.mate.shape[1]
        size = min(size, self.mate.shape[1])

        def dealt(flags: Flags) -> Flags:
            return flags[:, : flags.shape[1] // size * size].reshape(len(flags), -1, size)

        shown, mirrored = (
            dealt(scores > Bar.at(calibration, "fpir", rate, share, 1, size).threshold)
            for scores, share in zip(self.scores, (AS_SHOWN, MIRRORED), strict=True)
        )
        own, mate = dealt(self.own_person), dealt(self.mate)
        # In the gallery of all eyes, each person is a stranger to everybody else's.
        strangers = self.usable[:, None] & (whole | ~own.any(2))
        found = (shown & mate).any(2) & ~(shown & ~own).any(2)
        admitted = ((shown | mirrored) & ~own).any(2)
        return np.array([strangers.sum(), (admitted & strangers).sum(), mate.sum(), (mate.any(2) & ~found).sum()])


def promises(population: Population, calibration: Calibration) -> list[Promise]:
    """Gallery n holds the nth image of each eye, and every other image is a probe. `compare` is a gallery of one."""
    sizes: dict[Setting, int] = {"gallery of 1": 1, "gallery of 10": 10, "gallery of all": _MOST_EYES}
    counts = {(setting, rate): np.zeros(4, np.int64) for setting in sizes for rate in CHECKED_RATES}
    rng = np.random.default_rng(0)
    probes = np.sort(rng.permutation(len(population.eye))[:_MOST_PROBES])
    for enrolled in _galleries(population, rng):
        raw = np.stack([population.scores(probes, enrolled, mirrored=way) for way in (False, True)])
        cohort = population.cohort(enrolled[:COHORT_EYES])
        spreads = population.probe_spreads(cohort, enrolled)
        scales = [
            scale(calibration, population.probe_spreads(cohort, probes, mirrored=way)[:, None], spreads)
            for way in (False, True)
        ]
        own = population.person[probes, None] == population.person[enrolled]
        mate = (population.eye[probes, None] == population.eye[enrolled]) & (probes[:, None] != enrolled)
        normalised = raw * np.stack(scales)
        for (setting, rate), count in counts.items():
            scores = normalised if setting == "gallery of all" else raw
            count += _Gallery(scores, own, mate, population.usable[probes]).count(sizes[setting], calibration, rate)
    return [
        Promise(setting, rate, strangers, admitted / strangers, mates, missed / max(mates, 1))
        for (setting, rate), count in counts.items()
        for strangers, admitted, mates, missed in [count.tolist()]
        if strangers
    ]


def _galleries(population: Population, rng: np.random.Generator) -> Iterator[Indices]:
    eyes = [images[population.usable[images]] for images in population.images_by_eye()]
    eyes = [eyes[index] for index in rng.permutation(len(eyes)) if len(eyes[index])][:_MOST_EYES]
    for number in range(min(_MOST_GALLERIES, round(float(np.median([len(images) for images in eyes]))))):
        yield rng.permutation([images[number % len(images)] for images in eyes])


@dataclass(frozen=True, slots=True)
class Searches:
    mates: Trials
    """The enrolled people's other images, scored as failed where somebody else comes first."""
    strangers: Trials
    """Their best scores."""
    ranks: Doubles
    """Of each mate's own person, from 1; infinite where they are not among the nearest."""
    enrolled: int


def searches(population: Population, calibration: Calibration, rate: float, *, both_eyes: bool) -> Searches:
    """Every other person is enrolled, with the first image of each eye; the rest are strangers.

    With `both_eyes`, a probe is the nth image of each of a person's two eyes.
    """
    eyes, person = population.images_by_eye(), population.person
    firsts = np.array([images[0] for images in eyes])
    enrolled = firsts[(person[firsts] % 2 == 0) & population.usable[firsts]]
    shown = [images[1:] if person[images[0]] % 2 == 0 else images for images in eyes]
    probes = _pairs(shown, person) if both_eyes else [[image] for images in shown for image in images]
    probes = [probe for probe in probes if person[probe[0]] % 2 == 0 or population.usable[probe].any()]
    best, owners = np.full(len(probes), FAILED, np.float32), np.array([person[probe[0]] for probe in probes], np.int64)
    cohort, samples = (
        population.cohort(enrolled[:: -(-len(enrolled) // COHORT_EYES) or 1]),
        np.bincount(person[enrolled]),
    )
    rows = _best_people(
        population, np.array([image for probe in probes for image in probe], np.int64), enrolled, cohort, calibration
    )
    counts, ranks = dict(enumerate(samples.tolist())), np.full(len(probes), np.inf)
    for index, probe in enumerate(probes):
        scores = [row for row in (next(rows) for _ in probe) if row]
        pairs = different_eyes(population.templates(probe), calibration) if len(scores) > 1 else []
        bar = Bar.at(calibration, "fpir", rate, AS_SHOWN, len(scores), len(enrolled), pairs)
        if fused := bar.fused(scores, counts):
            order = sorted(fused, key=fused.__getitem__, reverse=True)
            ranks[index] = order.index(owners[index]) + 1 if owners[index] in fused else np.inf
            best[index] = fused[order[0]] if ranks[index] == 1 or owners[index] % 2 else FAILED
    trials = Trials.of(best, owners)
    return Searches(trials[owners % 2 == 0], trials[owners % 2 == 1], ranks[owners % 2 == 0], len(enrolled))


def _best_people(
    population: Population, probes: Indices, enrolled: Indices, cohort: Cohort, calibration: Calibration
) -> Iterator[dict[int, float]]:
    """For each probe, the nearest people and their scores, as a matcher would give them."""
    spreads = population.probe_spreads(cohort, enrolled)
    for block in blocks(probes, len(enrolled)):
        raw = population.scores(block, enrolled)
        scores = raw * scale(calibration, population.probe_spreads(cohort, block)[:, None], spreads)
        for row, order in zip(scores, np.argsort(raw, 1)[:, -_NEAREST:], strict=True):
            order = order[row[order] > FAILED]
            yield dict(zip(population.person[enrolled[order]].tolist(), row[order].tolist(), strict=True))


def _pairs(eyes: Sequence[Indices], person: Indices) -> list[list[int]]:
    people: dict[int, list[Indices]] = {}
    for images in filter(len, eyes):
        people.setdefault(int(person[images[0]]), []).append(images)
    return [list(pair) for own in people.values() if len(own) == 2 for pair in zip(*own, strict=False)]
