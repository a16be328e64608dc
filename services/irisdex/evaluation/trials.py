"""The comparisons that the protocol makes, and their scores.

Genuine pairs are the same subject and eye; impostor pairs are different subjects. An image that gave no template makes
each of its genuine trials an error and takes no part in impostor trials, so refusing images buys nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

import numpy as np

from irisdex.core.arrays import Doubles, Flags, Floats, Indices
from irisdex.core.calibration import Calibration
from irisdex.core.packing import pack_probes, stack
from irisdex.core.template import Template
from irisdex.matching.cohort import Cohort, scale
from irisdex.matching.similarity import similarity

FAILED = -np.inf

_SCORES_AT_ONCE = 2**20
_KEPT = 400_000


@dataclass(frozen=True, slots=True)
class Labelled:
    subject: str
    side: str
    template: Template | None
    input: str = ""
    quality: int = 0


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
        self._scale: Callable[[Indices, Indices], Floats] | None = None

    def genuine_pairs(self) -> Trials:
        pairs, scores = self.mates()
        return Trials.of(scores, self.person[pairs[:, 0]])

    def mates(self) -> tuple[Indices, Floats]:
        """The two images of each genuine pair, and its score."""
        pairs, scores = [], []
        for images in self.images_by_eye():
            first, second = np.triu_indices(len(images), 1)
            pairs.append(np.stack([images[first], images[second]], 1))
            scores.append(self.scores(images, images)[first, second])
        return np.concatenate(pairs), np.concatenate(scores)

    def impostor_pairs(self) -> Trials:
        """The highest-scoring are all kept. Of many pairs, the rest is a weighted sample, so memory stays level."""
        usable, rng = np.flatnonzero(self.usable), np.random.default_rng(0)
        share = min(1.0, _KEPT / max(len(usable) ** 2 / 2, 1))
        top = Trials.of(np.empty(0, np.float32), usable[:0], usable[:0])
        sampled, floor, total = [top], FAILED, 0
        for probes in blocks(usable, len(usable)):
            later = usable[usable > probes[0]]
            scores = self.scores(probes, later)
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

    def pairs_in(self, scores: Floats) -> tuple[Trials, Trials]:
        """The genuine and the impostor pairs, with scores from elsewhere: every image's against every other."""
        first, second = np.triu_indices(len(scores), 1)
        pairs = Trials.of(scores[first, second], self.person[first], self.person[second])
        strangers = (self.person[first] != self.person[second]) & (pairs.scores != FAILED)
        return pairs[self.eye[first] == self.eye[second]], pairs[strangers]

    def nearest(self) -> list[tuple[Indices, Floats]]:
        """For each image, the most alike and its score: among its mates, its person's other eye, and strangers."""
        everybody = np.arange(len(self.eye))
        found = [(np.zeros(len(everybody), np.int64), np.full(len(everybody), FAILED, np.float32)) for _ in range(3)]
        for probes in blocks(everybody, len(everybody)):
            scores = self.scores(probes, everybody)
            eye, person = self.eye[probes, None] == self.eye, self.person[probes, None] == self.person
            kinds = eye & (probes[:, None] != everybody), person & ~eye, ~person
            for (images, best), kind in zip(found, kinds, strict=True):
                among = np.where(kind, scores, np.float32(FAILED))
                images[probes], best[probes] = among.argmax(1), among.max(1)
        return found

    def images_by_eye(self) -> list[Indices]:
        order = np.argsort(self.eye, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.eye[order])) + 1)

    def templates(self, images: Iterable[int], *, mirrored: bool = False) -> list[Template]:
        """Of those that have one."""
        found = [template for image in images if (template := self._templates[image])]
        return [template.mirrored() for template in found] if mirrored else found

    def scores(self, probes: Indices, references: Indices, *, mirrored: bool = False) -> Floats:
        scores = np.full((len(probes), len(references)), FAILED, np.float32)
        scores[np.ix_(self.usable[probes], self.usable[references])] = similarity(
            self.templates(probes, mirrored=mirrored), self.templates(references)
        )
        return scores * self._scale(probes, references) if self._scale else scores

    def cohort(self, images: Indices) -> Cohort:
        return Cohort(stack(self.templates(images)))

    def probe_spreads(self, cohort: Cohort, images: Indices, *, mirrored: bool = False) -> Floats:
        spreads = np.full(len(images), np.nan, np.float32)
        for block in blocks(np.flatnonzero(self.usable[images]), 2**10) if cohort else ():
            spreads[block] = cohort.probe_spreads(pack_probes(stack(self.templates(images[block], mirrored=mirrored))))
        return spreads

    def spreads(self, eyes: int) -> Floats:
        """Of every image, against a cohort of so many eyes. Where there are fewer, further images of each fill it."""
        by_eye = [images[self.usable[images]].tolist() for images in self.images_by_eye()]
        turns = zip_longest(*(by_eye[eye] for eye in np.random.default_rng(0).permutation(len(by_eye))))
        cohort = self.cohort(np.array([image for turn in turns for image in turn if image is not None][:eyes]))
        return self.probe_spreads(cohort, np.arange(len(self.eye)))

    def normalised(self, calibration: Calibration, spreads: Floats) -> Self:
        other = copy(self)
        other._scale = lambda probes, references: scale(calibration, spreads[probes, None], spreads[references])
        return other


def _numbered(labels: Sequence[object]) -> Indices:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int64)


def blocks(rows: Indices, columns: int) -> Iterator[Indices]:
    size = max(_SCORES_AT_ONCE // max(columns, 1), 64)
    return (rows[start : start + size] for start in range(0, len(rows), size))
