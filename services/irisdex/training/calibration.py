"""Thresholds from strangers' scores, on people whom the encoder never saw."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from irisdex.core.calibration import Calibration
from irisdex.core.errors import InvalidManifest
from irisdex.core.stages import Ingest
from irisdex.evaluation.calibrating import counted, extended, fitted
from irisdex.evaluation.sample import labelled_templates
from irisdex.evaluation.trials import Labelled, Population
from irisdex.matching.index import first_pass_scores
from irisdex.training.corpus import Photo

UNCALIBRATED = Calibration((0.0,), (1.0,), 1.0, 0.0, 1.0, 1.0)

_LEAST_PAIRS = 5000
_SHORTLISTED = 0.005
_MARGIN = 1.06
"""For cameras that were not seen."""


def held_out_templates(photos: Sequence[Photo], ingest: Ingest) -> dict[str, list[Labelled]]:
    entries = defaultdict(list)
    for photo in photos:
        if photo.entry.subject and photo.held_out:
            entries[photo.camera].append(photo.entry)
    return {camera: labelled_templates(own, ingest)[0] for camera, own in entries.items()}


def calibrate(cameras: Mapping[str, Sequence[Labelled]]) -> Calibration:
    """The shape of the largest camera's curve, scaled to the camera whose strangers score highest."""
    populations = map(Population, cameras.values())
    strangers = {each: pairs for each in populations if (pairs := each.impostor_pairs()).count >= _LEAST_PAIRS}
    if not strangers:
        raise InvalidManifest(
            f"too few people to calibrate on: some camera needs {_LEAST_PAIRS} held-out impostor pairs"
        )
    largest = max(strangers, key=lambda each: strangers[each].count)
    rest = replace(UNCALIBRATED, shortlist_cut=_shortlist_cut(largest))
    return fitted(strangers, extended(counted(strangers[largest])), _MARGIN, rest)


def _shortlist_cut(population: Population, most: int = 2000) -> float:
    images = np.flatnonzero(population.usable)[:most]
    scores, people = first_pass_scores(population.templates(images)), population.person[images]
    return round(float(np.quantile(scores[people[:, None] != people], 1 - _SHORTLISTED)), 2)
