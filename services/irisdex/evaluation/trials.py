"""The comparisons that the protocol makes, and their scores.

Genuine pairs are the same subject and eye; impostor pairs are different subjects. An image that gave no template makes
each of its genuine trials an error and takes no part in impostor trials, so refusing images buys nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from irisdex.core.arrays import Doubles, Flags, Floats, Indices
from irisdex.core.template import Template
from irisdex.matching.similarity import similarity

FAILED = -np.inf

_SCORES_AT_ONCE = 2**20
_KEPT = 400_000


@dataclass(frozen=True, slots=True)
class Labelled:
    subject: str
    side: str
    template: Template | None


@dataclass(frozen=True, slots=True)
class Trials:
    scores: Floats
    people: Indices
    """(trials, 1), or (trials, 2) for pairs of strangers."""
    weights: Doubles
    """How many trials each stands for."""

    @classmethod
    def of(cls, scores: Floats, *people: Indices) -> Self:
        return cls(scores, np.stack(people, 1), np.ones(len(scores)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        scores, people, weights = zip(*((part.scores, part.people, part.weights) for part in parts), strict=True)
        return cls(np.concatenate(scores), np.concatenate(people), np.concatenate(weights))

    def __getitem__(self, chosen: Flags | Indices) -> Self:
        return type(self)(self.scores[chosen], self.people[chosen], self.weights[chosen])

    @property
    def count(self) -> int:
        return round(float(self.weights.sum()))


class Population:
    """People and eyes are numbered in order of first appearance."""

    def __init__(self, images: Sequence[Labelled]) -> None:
        self._templates = [image.template for image in images]
        self.person = _numbered([image.subject for image in images])
        self.eye = _numbered([(image.subject, image.side) for image in images])
        self.usable = np.array([image.template is not None for image in images], bool)

    def genuine_pairs(self) -> Trials:
        order, parts = np.argsort(self.eye, kind="stable"), []
        for mates in np.split(order, np.flatnonzero(np.diff(self.eye[order])) + 1):
            first, second = np.triu_indices(len(mates), 1)
            parts.append(Trials.of(self._scores(mates, mates)[first, second], self.person[mates[first]]))
        return Trials.joined(parts)

    def impostor_pairs(self) -> Trials:
        """The highest-scoring are all kept. Of many pairs, the rest is a weighted sample, so memory stays level."""
        usable, rng = np.flatnonzero(self.usable), np.random.default_rng(0)
        share = min(1.0, _KEPT / max(len(usable) ** 2 / 2, 1))
        top = Trials.of(np.empty(0, np.float32), usable[:0], usable[:0])
        sampled, floor, total = [top], FAILED, 0
        for probes in _blocks(usable, len(usable)):
            later = usable[usable > probes[0]]
            scores = self._scores(probes, later)
            strangers = (probes[:, None] < later) & (self.person[probes, None] != self.person[later])
            total += int(strangers.sum())
            high, drawn = (
                Trials.of(scores[rows, columns], self.person[probes[rows]], self.person[later[columns]])
                for chosen in (scores > floor, rng.random(scores.shape, np.float32) < share)
                for rows, columns in [np.nonzero(strangers & chosen)]
            )
            top = Trials.joined([top, high])
            sampled.append(drawn)
            if len(top.scores) > _KEPT:
                floor = float(np.partition(top.scores, -_KEPT)[-_KEPT])
                top = top[top.scores > floor]
        rest = Trials.joined(sampled)
        rest = rest[rest.scores <= floor]
        rest.weights[:] = (total - top.count) / max(rest.count, 1)
        return Trials.joined([top, rest])

    def searches(self) -> tuple[Trials, Trials, int]:
        """Every other person is enrolled, with the first image of each eye; the rest are strangers.

        Gives the enrolled people's other images, scored as failed where somebody else comes first; the strangers' best
        scores; and the size of the gallery.
        """
        known, first = self.person % 2 == 0, np.zeros(len(self.eye), bool)
        first[np.unique(self.eye, return_index=True)[1]] = True
        gallery = np.flatnonzero(known & first & self.usable)
        best, right = np.full(len(self.eye), FAILED, np.float32), np.zeros(len(self.eye), bool)
        for probes in _blocks(np.flatnonzero(~(known & first)), len(gallery)) if len(gallery) else ():
            scores = self._scores(probes, gallery)
            best[probes], right[probes] = scores.max(1), self.eye[gallery[scores.argmax(1)]] == self.eye[probes]
        mates = Trials.of(np.where(right, best, np.float32(FAILED)), self.person)[known & ~first]
        return mates, Trials.of(best, self.person)[~known & self.usable], len(gallery)

    def _scores(self, probes: Indices, references: Indices) -> Floats:
        scores = np.full((len(probes), len(references)), FAILED, np.float32)
        rows, columns = ([t for index in side if (t := self._templates[index])] for side in (probes, references))
        scores[np.ix_(self.usable[probes], self.usable[references])] = similarity(rows, columns)
        return scores


def _numbered(labels: Sequence[object]) -> Indices:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int64)


def _blocks(rows: Indices, columns: int) -> Iterator[Indices]:
    size = max(_SCORES_AT_ONCE // max(columns, 1), 64)
    return (rows[start : start + size] for start in range(0, len(rows), size))
