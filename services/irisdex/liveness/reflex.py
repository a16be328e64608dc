"""Finds where a pupil constricts, and whether it does so in step with flashes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from irisdex.core.arrays import Doubles

_STEP = 0.02
_SMOOTHING = 0.06
_CLOSING = 0.05
_LEAST_PEAK = 0.1
"""Speeds, as the share of its size that a pupil loses in a second."""
_LEAST_DEPTH = 0.04
_LEAST_SECONDS = 0.17
"""A muscle takes time. A cut from one picture to another does not."""
_LAG = (0.15, 0.7)
"""A reflex's delay, with room for a screen's and a camera's."""
_JITTER = 0.2
"""How much the delays of one video may differ."""
_BLINK = 0.15


@dataclass(frozen=True, slots=True)
class Constriction:
    seconds: float
    """When it was under way."""
    depth: float
    """The share of its size that the pupil lost."""


def constrictions(seconds: Doubles, dilations: Doubles) -> list[Constriction]:
    """`dilations` are measured against the iris, so that moving a photograph closer changes nothing."""
    if len(seconds) < 5:
        return []
    steady = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(np.log(dilations), 1, "edge"), 3), 1)
    grid = np.arange(seconds[0], seconds[-1] + 2 * _STEP, _STEP)
    size = cv2.GaussianBlur(np.interp(grid, seconds, steady)[None], (0, 1), _SMOOTHING / _STEP).ravel()
    speed = -np.gradient(size, _STEP)
    found = []
    for start, end in np.flatnonzero(np.diff(speed > _CLOSING, prepend=False, append=False)).reshape(-1, 2):
        lost = size[start] - size[start:end]
        if lost[-1] >= _LEAST_DEPTH and speed[start:end].max() >= _LEAST_PEAK:
            early, late = np.interp([0.15 * lost[-1], 0.85 * lost[-1]], lost, grid[start:end])
            if late - early >= _LEAST_SECONDS:
                found.append(Constriction(float(early), float(1 - np.exp(-lost[-1]))))
    return found


def in_step(seconds: Doubles, dilations: Doubles, flashes: Sequence[float]) -> bool:
    """Each flash is followed by a constriction, all after the same delay, and there is no other as deep.

    One flash may go unanswered if the eye blinked then.
    """
    found = constrictions(seconds, dilations)
    blinks = [(start, end) for start, end in pairwise(seconds) if end - start > _BLINK]
    answers: dict[Constriction, float] = {}
    excused = 0
    for flash in flashes:
        blinked = any(start < flash + _LAG[1] and end > flash + _LAG[0] for start, end in blinks)
        if timely := [each for each in found if _LAG[0] <= each.seconds - flash <= _LAG[1]]:
            answers[timely[0]] = timely[0].seconds - flash
        elif not blinked:
            return False
        else:
            excused += 1
    if excused > 1 or np.ptp(list(answers.values())) > _JITTER:
        return False
    usual = np.median([each.depth for each in answers])
    unasked = [each for each in found if not any(0 <= each.seconds - flash <= 1.2 for flash in flashes)]
    return all(each.depth < 0.6 * usual for each in unasked)
