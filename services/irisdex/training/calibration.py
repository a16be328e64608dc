"""Thresholds from strangers' scores, on people whom the encoder never saw."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from irisdex.core.arrays import Doubles
from irisdex.core.backend import outcome_of
from irisdex.core.calibration import Calibration
from irisdex.core.errors import InvalidManifest
from irisdex.core.stages import Ingest
from irisdex.core.template import Template
from irisdex.evaluation.trials import Labelled, Population, Trials
from irisdex.ingest.sources import read_image
from irisdex.matching.index import first_pass_scores
from irisdex.parallel import in_parallel
from irisdex.training.corpus import Photo

log = logging.getLogger(__name__)

_STEPS = 4
"""In each decade of the false match rate."""
_EXPONENTS = np.arange(1, 24 * _STEPS + 1) / _STEPS
_COUNTED = 10
"""False matches that a rate must stand on to count as measured."""
_LEAST_PAIRS = 5000
_SHORTLISTED = 0.005
_MARGIN = 1.03


def calibrate(photos: Sequence[Photo], ingest: Ingest) -> Calibration:
    """Safe for the camera whose strangers score highest, with a margin for cameras that were not seen."""

    def extract(photo: Photo) -> Template:
        return ingest.extract(read_image(photo.entry.path)).template

    cameras = defaultdict(list)
    for photo, outcome in zip(photos, in_parallel(outcome_of(extract), photos), strict=True):
        if isinstance(outcome, Template):
            cameras[photo.camera].append(Labelled(photo.entry.subject, photo.entry.side, outcome))
    strangers = {camera: Population(images).impostor_pairs() for camera, images in cameras.items()}
    strangers = {camera: trials for camera, trials in strangers.items() if trials.count >= _LEAST_PAIRS}
    if not strangers:
        raise InvalidManifest(
            f"too few people to calibrate on: some camera needs {_LEAST_PAIRS} held-out impostor pairs"
        )
    counted = {camera: _counted(trials) for camera, trials in strangers.items()}
    largest = max(strangers, key=lambda camera: strangers[camera].count)
    curve = _extended(counted[largest])
    # A small camera shows how wide its scores spread, but too little of the tail to give that a shape.
    widths = {camera: float((own / curve[: len(own)])[-_STEPS:].mean()) for camera, own in counted.items()}
    for camera, width in widths.items():
        log.info("%s: %d impostor pairs, scoring %.3f times %s's", camera, strangers[camera].count, width, largest)
    return Calibration(
        exponents=tuple(_EXPONENTS.tolist()),
        thresholds=tuple((curve * max(widths.values()) * _MARGIN).round(2).tolist()),
        measured_to=float(10 ** -_EXPONENTS[len(counted[largest]) - 1]),
        shortlist_cut=_shortlist_cut(cameras[largest]),
    )


def _counted(strangers: Trials) -> Doubles:
    """The threshold at each of the first exponents, for as long as there are enough false matches to count."""
    order = np.argsort(-strangers.scores)
    rates = strangers.weights[order].cumsum() / strangers.count
    wanted = 10.0**-_EXPONENTS
    return np.interp(wanted[wanted * strangers.count >= _COUNTED], rates, strangers.scores[order])


def _extended(counted: Doubles) -> Doubles:
    """An exponential tail: each further decade costs what the last two did. A Gaussian one would be less safe."""
    slope = (counted[-1] - counted[-1 - 2 * _STEPS]) / (2 * _STEPS)
    return np.concatenate([counted, counted[-1] + slope * np.arange(1, len(_EXPONENTS) - len(counted) + 1)])


def _shortlist_cut(images: Sequence[Labelled], most: int = 2000) -> float:
    scores = first_pass_scores([image.template for image in images[:most] if image.template])
    subjects = np.array([image.subject for image in images[:most]])
    return round(float(np.quantile(scores[subjects[:, None] != subjects], 1 - _SHORTLISTED)), 2)
