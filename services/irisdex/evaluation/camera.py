"""Calibration on a user's own labelled images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from irisdex.core.calibration import DEFAULT_FMR, Calibration
from irisdex.core.errors import InvalidManifest
from irisdex.evaluation.calibrating import curve_of, fitted, sampling_margin
from irisdex.evaluation.labels import same_eye_score
from irisdex.evaluation.rates import CHECKED_RATES, share_above
from irisdex.evaluation.trials import Labelled, Population, Trials

LEAST_PEOPLE = 8
LEAST_PAIRS = 1000

_MOST_SUSPECTED = 0.25
"""Of the people. If more share an eye with somebody, the labels or the pictures cannot be trusted."""


@dataclass(frozen=True, slots=True)
class Suspect:
    """An image whose label looks wrong. `other` is the image that says so."""

    kind: Literal["two_subjects", "other_eye", "no_mate"]
    """The same eye under two subjects; under one subject's two sides; or unlike its mates, which agree."""
    input: str
    other: str
    score: float


@dataclass(frozen=True, slots=True)
class Change:
    """What asking for one false match rate gives on the sample, with the recipe's thresholds and with the new ones."""

    rate: float
    admitted_before: float
    admitted: float
    missed_before: float | None
    missed: float | None


@dataclass(frozen=True, slots=True)
class CameraReport:
    images: int
    failures: int
    people: int
    impostor_pairs: int
    supported_rate: float
    """The lowest false match rate that the sample can measure. Lower ones follow the shape of the recipe's curve."""
    changes: list[Change]
    suspects: list[Suspect]
    calibration: Calibration


def calibrate_camera(images: Sequence[Labelled], before: Calibration) -> CameraReport:
    everybody = Population(images)
    people = len(set(everybody.person[everybody.usable].tolist()))
    if people < LEAST_PEOPLE:
        raise _too_few(f"{people} people with a usable image")
    suspects = _suspects(images, everybody, before)
    shared = {suspect.input for suspect in suspects if suspect.kind == "two_subjects"}
    if len({image.subject for image in images if image.input in shared}) > max(2, _MOST_SUSPECTED * people):
        example = next(suspect for suspect in suspects if suspect.kind == "two_subjects")
        raise InvalidManifest(
            f"too many eyes seem to be listed under two subjects, such as {example.input} and {example.other}; "
            "give each person one id"
        )
    population = Population([image for image in images if image.input not in shared])
    strangers, mates = population.impostor_pairs(), population.genuine_pairs()
    if strangers.count < LEAST_PAIRS:
        raise _too_few(f"{strangers.count} pairs of strangers")
    curve, margin = curve_of(before), sampling_margin(people)
    after = fitted({population: strangers}, curve, margin, replace(before, source="camera"))
    changes = [
        Change(
            rate,
            *(share_above(strangers, each.threshold(rate)) for each in (before, after)),
            *(_missed(mates, each.threshold(rate)) for each in (before, after)),
        )
        for rate in CHECKED_RATES
    ]
    failures = int((~everybody.usable).sum())
    return CameraReport(len(images), failures, people, strangers.count, after.measured_to, changes, suspects, after)


def _missed(mates: Trials, threshold: float) -> float | None:
    return 1 - share_above(mates, threshold) if mates.count else None


def _too_few(found: str) -> InvalidManifest:
    return InvalidManifest(
        f"too little to calibrate on: {found}. It takes {LEAST_PEOPLE} people and {LEAST_PAIRS:,} pairs of strangers "
        "at the least, and 50 people with four images each are a good start"
    )


def _suspects(images: Sequence[Labelled], population: Population, calibration: Calibration) -> list[Suspect]:
    (mate, mate_score), (own, own_score), (stranger, stranger_score) = population.nearest()
    same_eye = same_eye_score(population, calibration)
    agreeing = np.bincount(population.eye, mate_score > calibration.threshold(DEFAULT_FMR)) >= 2
    alone = agreeing[population.eye] & population.usable & (mate_score < calibration.threshold(1e-3))
    suspects = []
    for index, image in enumerate(images):
        if stranger_score[index] > same_eye:
            suspects.append(
                Suspect("two_subjects", image.input, images[stranger[index]].input, float(stranger_score[index]))
            )
        elif own_score[index] > max(same_eye, mate_score[index]) and "unknown" not in (
            image.side,
            images[own[index]].side,
        ):
            suspects.append(Suspect("other_eye", image.input, images[own[index]].input, float(own_score[index])))
        elif alone[index]:
            suspects.append(Suspect("no_mate", image.input, images[mate[index]].input, float(mate_score[index])))
    return sorted(suspects, key=lambda suspect: (suspect.kind != "two_subjects", -suspect.score))
