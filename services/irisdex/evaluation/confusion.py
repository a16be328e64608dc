"""A confusion matrix, and the figures that follow from it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from irisdex.core.arrays import Doubles, Indices


@dataclass(frozen=True, slots=True, eq=False)
class Confusion:
    """An array has a figure for each class, against all the others."""

    counts: Indices
    """A row for each true class, and a column for each that was given."""

    @classmethod
    def of(cls, truth: NDArray[Any], given: NDArray[Any], classes: int) -> Self:
        pairs = truth.ravel().astype(np.int64) * classes + given.ravel()
        return cls(np.bincount(pairs, minlength=classes**2).reshape(classes, classes))

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    @property
    def precision(self) -> Doubles:
        return _share(self.counts.diagonal(), self.counts.sum(0))

    @property
    def recall(self) -> Doubles:
        return _share(self.counts.diagonal(), self.counts.sum(1))

    @property
    def specificity(self) -> Doubles:
        return 1 - _share(self.counts.sum(0) - self.counts.diagonal(), self.counts.sum() - self.counts.sum(1))

    @property
    def f1(self) -> Doubles:
        """Of pixels, it is called the Dice score."""
        return _share(2 * self.counts.diagonal(), self.counts.sum(0) + self.counts.sum(1))


def _share(part: Indices, whole: Indices) -> Doubles:
    return np.asarray(part / np.maximum(whole, 1))
