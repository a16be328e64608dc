"""Where an evaluation's errors are: in which pairs, and whether the quality score foresees them."""

import numpy as np

from irisdex.core.arrays import Doubles
from irisdex.evaluation.report import Evaluation
from irisdex.evaluation.trials import FAILED

Scored = tuple[int, int, float]
"""Two images, and their score."""


def misses_left(evaluation: Evaluation, threshold: float, shares: Doubles) -> Doubles:
    """FNMR, once each share of the genuine pairs is discarded. A pair is as good as the worse of its images."""
    pairs, scores = evaluation.population.mates()
    quality = np.array([image.quality for image in evaluation.images])[pairs].min(1)
    # Pairs of one quality go together, so that their order cannot flatter the curve.
    _, groups, sizes = np.unique(quality, return_inverse=True, return_counts=True)
    missed = np.bincount(groups, scores <= threshold)
    gone = np.interp(shares * len(pairs), np.r_[0, sizes.cumsum()], np.r_[0, missed.cumsum()])
    return np.asarray((missed.sum() - gone) / (len(pairs) * (1 - shares)))


def worst_mates(evaluation: Evaluation, most: int) -> list[Scored]:
    """Of those with two templates. No eye comes twice, or one bad image would fill the list."""
    (pairs, scores), found = evaluation.population.mates(), dict[int, Scored]()
    for place in np.argsort(scores):
        if scores[place] != FAILED and len(found) < most:
            first, second = pairs[place].tolist()
            found.setdefault(int(evaluation.population.eye[first]), (first, second, float(scores[place])))
    return list(found.values())


def worst_strangers(evaluation: Evaluation, most: int) -> list[Scored]:
    """No two eyes come twice."""
    (nearest, scores), found = evaluation.population.nearest()[2], dict[frozenset[int], Scored]()
    for image in np.argsort(-scores).tolist():
        if scores[image] != FAILED and len(found) < most:
            eyes = frozenset(evaluation.population.eye[[image, nearest[image]]].tolist())
            found.setdefault(eyes, (image, int(nearest[image]), float(scores[image])))
    return list(found.values())
