"""What scores say of labels: which are wrong, and which eye an image of unknown side shows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irisdex.core.arrays import Flags
from irisdex.core.calibration import Calibration
from irisdex.core.errors import TrainingFailed
from irisdex.core.sides import Side
from irisdex.evaluation.rates import share_above
from irisdex.evaluation.trials import Labelled, Population, blocks

_SAME_EYE = 3.3
"""Times the median score of strangers."""
_LINK_FMR = 1e-4
_MOST_MISLABELLED = 1 / 3
_LEAST_AGREEMENT = 0.2
"""The share of mates who must score above 99 strangers in 100. By chance, one in 100 does."""

Judge = tuple[Sequence[Labelled], Calibration]
"""The images, as one recipe sees them."""


def same_eye_score(population: Population, calibration: Calibration) -> float:
    """Far beyond any stranger's: on a hard camera, real false matches must not be taken for wrong labels."""
    some = np.random.default_rng(0).permutation(np.flatnonzero(population.usable))[:200]
    strangers = population.scores(some, some)[population.person[some, None] != population.person[some]]
    usual = float(np.median(strangers)) if len(strangers) else 0
    return max(calibration.threshold(1e-2 / len(population.eye) ** 2), _SAME_EYE * usual)


def eye_labels(*judges: Judge) -> list[str | None]:
    """For each image, a name for its eye among its subject's; or nothing if every judge takes it for another's.

    Raises TrainingFailed where the labels as a whole cannot be right.
    """
    images = judges[0][0]
    wrong = np.logical_and.reduce([_outvoted(*judge) for judge in judges])
    if wrong.mean() > _MOST_MISLABELLED:
        raise TrainingFailed(
            f"the labels cannot be right: {wrong.sum():,} of {len(images):,} images, such as "
            f"{images[int(wrong.argmax())].input}, show an eye that is listed under another subject or side"
        )
    labels: list[str | None] = [None] * len(images)
    subjects, populations = defaultdict(list), [Population(own) for own, _ in judges]
    for index in np.flatnonzero(~wrong).tolist():
        subjects[images[index].subject].append(index)
    for own in map(np.array, subjects.values()):
        links = [
            population.scores(own, own) > calibration.threshold(_LINK_FMR / len(own))
            for population, (_, calibration) in zip(populations, judges, strict=True)
        ]
        for index, label in zip(own, _eyes([images[each].side for each in own], np.any(links, 0)), strict=True):
            labels[index] = label
    if not any(_mates_agree(relabelled(own, labels)) for own, _ in judges):
        raise TrainingFailed("the labels cannot be right: images of one eye are hardly more alike than strangers'")
    return labels


def relabelled(images: Sequence[Labelled], labels: Sequence[str | None]) -> list[Labelled]:
    return [replace(image, side=label) for image, label in zip(images, labels, strict=True) if label]


def _outvoted(images: Sequence[Labelled], calibration: Calibration) -> Flags:
    """Those that plainly show the same eye as more images under another label than under their own."""
    population, everybody = Population(images), np.arange(len(images))
    bar, unknown = same_eye_score(population, calibration), np.array([image.side == Side.UNKNOWN for image in images])
    wrong = []
    for probes in blocks(everybody, len(images)):
        same = (population.scores(probes, everybody) > bar) & (probes[:, None] != everybody)
        side = (population.eye[probes, None] == population.eye) | unknown[probes, None] | unknown
        own = side & (population.person[probes, None] == population.person)
        wrong.append((same & ~own).sum(1) > (same & own).sum(1))
    return np.concatenate(wrong)


def _eyes(sides: Sequence[str], linked: Flags) -> list[str]:
    """An image of unknown side takes the label of the first that a chain of matches leads to."""
    labels = ["" if side == Side.UNKNOWN else side for side in sides]
    linked = linked | linked.T
    for first in sorted(range(len(sides)), key=lambda index: not labels[index]):
        labels[first], reached = labels[first] or f"eye {first}", [first]
        while reached:
            for index in np.flatnonzero(linked[reached.pop()]).tolist():
                if not labels[index]:
                    labels[index] = labels[first]
                    reached.append(index)
    return labels


def _mates_agree(images: Sequence[Labelled]) -> bool:
    """Too few images say nothing against the labels."""
    if len({image.subject for image in images if image.template}) < 2:
        return True
    population = Population([image for image in images if image.template])
    mates, strangers = population.genuine_pairs(), population.impostor_pairs()
    chance = np.quantile(strangers.scores, 0.99, weights=strangers.weights, method="inverted_cdf")
    return not mates.count or share_above(mates, float(chance)) >= _LEAST_AGREEMENT
