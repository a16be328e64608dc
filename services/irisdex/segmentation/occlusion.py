"""Which of an iris is seen, by rules alone: a detector's boxes say nothing of lids, lashes and glints."""

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Flags, Floats
from irisdex.core.geometry import Boundaries
from irisdex.eyelids import coordinates
from irisdex.imaging import outward

_RINGS = 8
_LEVELS = 64
_CURVATURE = {-1: 0.22, 1: 0.14}
"""Of the upper and the lower lid, in iris radii."""
_TILTS = (-0.16, -0.08, 0, 0.08, 0.16)
_ODD = 2.0
_FOREIGN = 3.0
"""In deviations of clear iris from its ring: what speaks for a lid, and what is masked wherever it lies."""
_LID_SHARE = 0.9
_LINES = 1.5
"""What counts against a lid at each pixel, and how much a level line counts for one."""


def unoccluded(view: Bytes, eye: Boundaries) -> Flags:
    """The iris to the left and right of the pupil is taken to be clear. The rest is held to it."""
    from_pupil, depth = outward(eye.pupil, view.shape), outward(eye.iris, view.shape)
    ring = (from_pupil > 1) & (depth < 1)
    x, y = (np.broadcast_to(each, view.shape)[ring] for each in coordinates(eye.iris, view.shape))
    beyond, within = (from_pupil[ring] - 1) * eye.pupil.radius, (1 - depth[ring]) * eye.iris.radius
    across = beyond / (beyond + within)
    whole = np.log(cv2.GaussianBlur(view, (3, 3), 0.7).astype(np.float32) + 12)
    light, level = whole[ring], _level_lines(whole)[ring] * (across > 0.2)
    clear, band = (y > -0.15) & (y < 0.55), (across * _RINGS).astype(np.int64)
    bands = [(number, light[own]) for number in range(_RINGS) if (own := clear & (band == number)).any()]
    visible = np.zeros_like(ring)
    if bands:
        middles = [(number + 0.5) / _RINGS for number, _ in bands]
        change = np.abs(light - np.interp(across, middles, [np.median(values) for _, values in bands]))
        usual = np.median(change[clear])
        oddness = (change / (1.48 * usual + 0.01)).astype(np.float32)
        evidence = np.minimum(oddness / (2 * _ODD), 1) - np.float32(_LID_SHARE)
        evidence += _LINES * np.minimum(level / (4 * usual + 0.04), 1)
        visible[ring] = (oddness < _FOREIGN) & ~_under_lid(x, y, evidence, -1) & ~_under_lid(x, y, evidence, 1)
    return visible


def _level_lines(light: Floats) -> Floats:
    """How much more the light changes downwards than sideways: a lid as bright as the iris still has its edge."""
    across, down = (np.abs(cv2.blur(cv2.Sobel(light, -1, *order), (5, 1))) for order in ((1, 0), (0, 1)))
    return np.asarray(np.maximum(down - across, 0) / 2, np.float32)


def _under_lid(x: Floats, y: Floats, evidence: Floats, side: int) -> Flags:
    """Beyond the parabola that takes in the most evidence."""
    most, covered = 0.0, np.zeros(len(x), bool)
    for tilt in _TILTS:
        height = side * y + _CURVATURE[side] * x * x + tilt * x
        level = ((1.2 - height) * (_LEVELS / 1.2)).clip(0, _LEVELS).astype(np.int64)
        totals = np.bincount(level, evidence, _LEVELS + 1)[: _LEVELS - 4].cumsum()
        if totals.max() > most:
            most, covered = float(totals.max()), level <= totals.argmax() + 1
    return covered
