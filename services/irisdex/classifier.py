"""KEYE's head: one dense layer with softmax, from an eye's features to the people who are enrolled."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from irisdex.core.arrays import Floats, Indices

EPOCHS = 50
_BATCH = 8
_MOST_STEPS = 100
"""In an epoch. A large gallery gets larger batches, as each step rewrites every weight."""
_RATE, _MOMENTUM, _MEMORY, _TINY = 1e-3, 0.9, 0.999, 1e-7


@dataclass(frozen=True, slots=True, eq=False)
class Head:
    classes: Indices
    """Rising."""
    weights: Floats
    """A row for each class, with its bias last."""

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        count = int.from_bytes(data[:8], "little")
        weights = np.frombuffer(data, "<f2", offset=8 + 8 * count).reshape(count, -1)
        return cls(np.frombuffer(data, "<i8", count, 8), weights.astype(np.float32))

    def to_bytes(self) -> bytes:
        return np.array([len(self.classes), *self.classes], "<i8").tobytes() + self.weights.astype("<f2").tobytes()

    def probabilities(self, features: NDArray[Any]) -> Floats:
        """(examples, classes)"""
        logits = features.astype(np.float32, copy=False) @ self.weights[:, :-1].T + self.weights[:, -1]
        odds = np.exp(np.maximum(logits - logits.max(1, keepdims=True), -60))
        return np.asarray(odds / odds.sum(1, keepdims=True))


def training(features: NDArray[Any], labels: Indices, start: Head | None = None) -> Iterator[tuple[Head, float]]:
    """The head and its mean loss after each epoch of Adam on cross-entropy. The next epoch changes it in place."""
    classes, targets = np.unique(labels, return_inverse=True)
    head = Head(classes, np.zeros((len(classes), features.shape[1] + 1), np.float32))
    if start:
        _, here, there = np.intersect1d(classes, start.classes, return_indices=True)
        head.weights[here] = start.weights[there]
    mean, square, gradient = (np.zeros_like(head.weights) for _ in range(3))
    rng, step = np.random.default_rng(0), 0
    for _ in range(EPOCHS):
        loss = 0.0
        for batch in np.array_split(rng.permutation(len(labels)), min(-(-len(labels) // _BATCH), _MOST_STEPS)):
            step += 1
            inputs = np.ones((len(batch), features.shape[1] + 1), np.float32)
            inputs[:, :-1] = features[batch]
            errors, own = head.probabilities(inputs[:, :-1]), (np.arange(len(batch)), targets[batch])
            loss -= float(np.log(errors[own]).sum())
            errors[own] -= 1
            errors[np.abs(errors) < _TINY] = 0  # Their squares would be subnormal, which is slow.
            np.matmul(errors.T / len(batch), inputs, out=gradient)
            # The two moments are kept as plain decaying sums, which saves passes over the weights.
            mean *= _MOMENTUM
            mean += gradient
            square *= _MEMORY
            square += np.square(gradient, out=gradient)
            spread = ((1 - _MEMORY) / (1 - _MEMORY**step)) ** 0.5
            np.sqrt(square, out=gradient)
            gradient += _TINY / spread
            np.divide(mean, gradient, out=gradient)
            gradient *= _RATE * (1 - _MOMENTUM) / (1 - _MOMENTUM**step) / spread
            np.subtract(head.weights, gradient, out=head.weights)
        yield head, loss / len(labels)
