"""Measures of one eye, after ISO/IEC 29794-6. They explain a capture, and none refuses one by itself."""

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles, Flags
from irisdex.core.capture import LocatedEye
from irisdex.core.geometry import Ellipse, Window
from irisdex.core.quality import Measures
from irisdex.core.reasons import Reason
from irisdex.imaging import cut, outward, visible_iris

_RADIUS = 100
"""The iris is measured at this size, so that figures compare between cameras."""
_SIZE = 250
_LOG_LIGHT = np.log(np.arange(256, dtype=np.float32) + 16)
_GLINT_POWER = 0.03
_HALF_SHARP = 1.6e-3
"""The power of fine detail, relative to the light, at which sharpness is 50."""
_ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)


class Examination:
    def __init__(self, eye: LocatedEye) -> None:
        self._eye, iris = eye, eye.boundaries.iris
        window = Window.around(iris.x, iris.y, iris.radius * _SIZE / _RADIUS)
        self._light, near = cut(eye.frame.pixels, window, _SIZE), eye.boundaries.transformed(window.from_frame(_SIZE))
        self._from_pupil, self._from_centre = (outward(each, self._light.shape) for each in (near.pupil, near.iris))
        self._ring = (self._from_pupil > 1) & (self._from_centre < 1)
        self._visible = self._ring & (visible_iris(eye.masks, self._light.shape, window.from_frame(_SIZE)) > 127)

    def measures(self) -> Measures:
        eye, (pupil, iris) = self._eye, (self._eye.boundaries.pupil, self._eye.boundaries.iris)
        outer_half = self._from_centre > (1 + pupil.radius / iris.radius) / 2
        beside = np.abs(np.arange(_SIZE)[:, None] - 0.55 * _SIZE) < 0.25 * _RADIUS
        black = self._median(self._from_pupil < 0.8)
        inner = self._median(self._visible & ~outer_half & (self._from_pupil > 1.1))
        outer = self._median(self._visible & outer_half & (self._from_centre < 0.9))
        sclera = self._median(beside & (self._from_centre > 1.1) & (self._from_centre < 1.2))
        weber = abs(inner - black) / (20 + black)
        shares = np.bincount(eye.frame.pixels[::2, ::2].ravel()) / eye.frame.pixels[::2, ::2].size
        values = (
            100 * self._visible.sum() / max(self._ring.sum(), 1),
            100 * abs(sclera - outer) / (sclera + outer - 2 * black) if black < min(outer, sclera) else 0,
            100 * weber / (1 + weber),
            _circularity(eye.masks.pupil, pupil.transformed(eye.masks.window.from_frame(len(eye.masks.pupil)))),
            -(shares[shares > 0] * np.log2(shares[shares > 0])).sum(),
            iris.radius * eye.frame.shrunk,
            100 * pupil.radius / iris.radius,
            100 * max(1 - pupil.distance_to(iris) / iris.radius, 0),
            100 * np.clip(self._margins() / (0.6, 0.6, 0.2, 0.2), 0, 1).min(),
            sharpness(eye),
        )
        return Measures(*(round(float(value), 1) for value in values))

    def faults(self, measures: Measures) -> tuple[Reason, ...]:
        """What the person could do better."""
        cut_off = bool((self._margins() < (-0.1, -0.1, -0.35, -0.2)).any())  # A lid would hide the top anyway.
        axes = np.linalg.eigvalsh(self._eye.boundaries.iris.stretch)
        level = self._median(self._visible if self._visible.any() else self._ring)
        washed = (self._light[self._ring & (self._from_centre < 0.9)] > min(2 * level + 20, 245)).sum()
        found = {
            Reason.OFF_CENTRE: cut_off,
            Reason.IRIS_TOO_SMALL: measures.iris_radius < 45,
            Reason.GLARE: washed > 0.06 * self._ring.sum(),
            Reason.IRIS_HIDDEN: measures.usable_iris_area < 50 and not cut_off,
            Reason.TOO_DARK: level < 25,
            Reason.BLURRED: measures.sharpness < 33 and measures.iris_radius >= 45,
            Reason.LOOKING_AWAY: axes[0] < 0.8 * axes[1],
        }
        return tuple(reason for reason, holds in found.items() if holds)

    def _median(self, where: Flags) -> float:
        return float(np.median(self._light[where])) if where.any() else 0.0

    def _margins(self) -> Doubles:
        """Left, right, above and below the iris, in its radii."""
        iris, (height, width) = self._eye.boundaries.iris, self._eye.frame.pixels.shape
        return np.array([reach / iris.radius - 1 for reach in (iris.x, width - iris.x, iris.y, height - iris.y)])


def sharpness(eye: LocatedEye) -> float:
    """The power of a Laplacian of a Gaussian, over the iris and the edge of its pupil. No glint may outweigh them."""
    masks = eye.masks
    light = cv2.LUT(cut(eye.frame.pixels, masks.window, len(masks.visible)), _LOG_LIGHT)
    detail = cv2.Laplacian(cv2.GaussianBlur(light, (3, 3), 0.6), cv2.CV_32F)
    where = ((masks.visible > 127) | (masks.pupil > 20) & (masks.pupil < 235)).view(np.uint8)
    power = cv2.mean(np.minimum(detail * detail, _GLINT_POWER), where)[0]
    return 100 * power / (power + _HALF_SHARP)


def _circularity(disc: Bytes, pupil: Ellipse) -> float:
    """100 less the percentage by which the pupil's radius varies round its outline."""
    steps = np.linspace(0, 1.6 * pupil.radius, 32)[:, None]
    x, y = (
        (pupil.x + steps * np.cos(_ANGLES)).astype(np.float32),
        (pupil.y + steps * np.sin(_ANGLES)).astype(np.float32),
    )
    radii = cv2.remap(disc, x, y, cv2.INTER_LINEAR).sum(0, dtype=np.float64)
    return float(max(100 * (1 - radii.std() / max(radii.mean(), 1)), 0))
