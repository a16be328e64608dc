"""Whether a video shows one living eye answering a challenge."""

from collections.abc import Sequence

import numpy as np

from irisdex.core.backend import Probe
from irisdex.core.calibration import Calibration
from irisdex.core.capture import Capture, ImageFile, Purpose, reasons_against
from irisdex.core.challenge import Challenge
from irisdex.core.errors import InvalidArgument
from irisdex.core.reasons import Reason
from irisdex.core.sides import Side
from irisdex.core.stages import Ingest
from irisdex.engine.presenting import Presented
from irisdex.liveness.reflex import in_step
from irisdex.matching.similarity import similarity

_SAME_EYE_FMR = 1e-5
_OTHER_EYE_FMR = 1e-3
_LEAST_SEEN = 0.7
"""The share of the challenge for which the eye must be in view."""
_LEAST_FRAMES = 10
"""In a second."""
_MOST_STRAYS = 1


def present_live(probe: Probe, ingest: Ingest, challenge: Challenge, calibration: Calibration) -> Presented:
    """Only an eye that passes is recognised, so a photograph gains nothing from a living eye beside it."""
    video, *others = probe
    if others or not isinstance(video, ImageFile):
        raise InvalidArgument("a challenge is answered with one video, and nothing else")
    track = ingest.extract(video, Purpose.TRACK)
    if living := living_eyes(track, challenge, calibration):
        return Presented.of(video, living, liveness="passed")
    seen = any(capture.template for capture in track)
    return Presented([], [], (Reason.NOT_LIVE,) if seen else reasons_against(track), "failed")


def living_eyes(track: Sequence[Capture], challenge: Challenge, calibration: Calibration) -> list[Capture]:
    """Of two eyes, each is followed by itself."""
    sides = [side for side in (Side.LEFT, Side.RIGHT) if sum(each.side is side for each in track) > len(track) / 4]
    tracks = [[each for each in track if each.side is side] for side in sides] or [list(track)]
    return [best for own in tracks if (best := _living_eye(own, challenge, calibration))]


def _living_eye(track: Sequence[Capture], challenge: Challenge, calibration: Calibration) -> Capture | None:
    """The best frame, if the pupil of that same iris follows the flashes."""
    frames = [
        each for each in track if each.template and each.seconds is not None and each.seconds <= challenge.seconds
    ]
    if len(frames) < _LEAST_FRAMES * _LEAST_SEEN * challenge.seconds:
        return None
    best = max(frames, key=lambda capture: capture.quality)
    templates = [capture.template for capture in (best, *frames) if capture.template]
    scores = similarity(templates[1:], templates[:1])[:, 0]
    clear = np.array([capture.quality > best.quality / 2 for capture in frames])  # A half-shut eye matches nothing.
    if (clear & (scores < calibration.threshold(_OTHER_EYE_FMR))).sum() > _MOST_STRAYS:
        return None
    same = np.array([(each.seconds, each.dilation) for each in frames])[scores > calibration.threshold(_SAME_EYE_FMR)]
    seconds, dilations = same.T
    seen = np.minimum(np.diff(seconds), 1.5 / _LEAST_FRAMES).sum()
    return best if seen >= _LEAST_SEEN * challenge.seconds and in_step(seconds, dilations, challenge.flashes) else None
