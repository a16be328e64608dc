"""Thresholds from strangers' scores, on people whom the encoder never saw."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from irisdex.core.calibration import Calibration
from irisdex.core.errors import TrainingFailed
from irisdex.core.stages import Ingest
from irisdex.evaluation.calibrating import counted, extended, fitted, shortlist_cut
from irisdex.evaluation.sample import labelled_templates
from irisdex.evaluation.trials import Labelled, Population
from irisdex.manifest import Entry
from irisdex.training.corpus import Photo, held_out_people

UNCALIBRATED = Calibration((0.0,), (1.0,), 1.0, 0.0, 1.0, 1.0)

_LEAST_PAIRS = 5000
_MARGIN = 1.06
"""For cameras that were not seen."""


def held_out_templates(photos: Sequence[Photo], ingest: Ingest) -> dict[str, list[Labelled]]:
    return {camera: labelled_templates(own, ingest)[0] for camera, own in _held_out(photos).items()}


def check_enough(photos: Sequence[Photo]) -> None:
    """Before hours are spent on training."""
    counts = (np.array(list(Counter(entry.subject for entry in own).values())) for own in _held_out(photos).values())
    if max(((each.sum() ** 2 - (each**2).sum()) / 2 for each in counts), default=0) < _LEAST_PAIRS:
        raise _too_few()


def _held_out(photos: Sequence[Photo]) -> dict[str, list[Entry]]:
    entries, people = defaultdict(list), held_out_people(photos)
    for photo in photos:
        if photo.entry.subject in people:
            entries[photo.camera].append(photo.entry)
    return entries


def _too_few() -> TrainingFailed:
    return TrainingFailed(
        f"too few to calibrate on: the people who are held out need {_LEAST_PAIRS:,} pairs of strangers on one camera. "
        "Fifty people with ten images each are enough, and fine-tuning needs fewer"
    )


def calibrate(cameras: Mapping[str, Sequence[Labelled]]) -> Calibration:
    """The shape of the largest camera's curve, scaled to the camera whose strangers score highest."""
    populations = map(Population, cameras.values())
    strangers = {each: pairs for each in populations if (pairs := each.impostor_pairs()).count >= _LEAST_PAIRS}
    if not strangers:
        raise _too_few()
    largest = max(strangers, key=lambda each: strangers[each].count)
    rest = replace(UNCALIBRATED, shortlist_cut=shortlist_cut(largest))
    return fitted(strangers, extended(counted(strangers[largest])), _MARGIN, rest)
