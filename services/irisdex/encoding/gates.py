"""The gates that keep a worthless code from being made."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from irisdex.core.arrays import Bytes, Flags
from irisdex.core.capture import LocatedEye
from irisdex.core.errors import UnusableCapture
from irisdex.core.reasons import Reason
from irisdex.core.template import Template
from irisdex.imaging import cut
from irisdex.strip import COLUMNS, ROWS, unwrap

_LEAST_VISIBLE = 0.2
_LEAST_USABLE = 0.2
_LEAST_TEXTURE = 0.008
_MOST_GRAIN = 0.125
_MOST_RIPPLE = 0.045
_MOST_REDUNDANCY = 2.4
"""Of clean training images, 99 in 100 are under 0.11, 0.04 and 2.0."""
_MESH = 0.095
_SLOWEST_RIPPLE = 0.047
"""Cycles a pixel, in a close-up view."""
_LEAST_SHARE = 0.12
_GENTLE = 0.6
_NEAR = np.ones((3, 3), np.uint8)


def checked_strip(eye: LocatedEye) -> Bytes:
    strip = unwrap(eye)
    if _in_view(strip) < _LEAST_VISIBLE:
        raise UnusableCapture(Reason.IRIS_HIDDEN)
    if texture(strip) < _LEAST_TEXTURE:
        raise UnusableCapture(Reason.NO_TEXTURE)
    return strip


def checked_template(recipe: str, bits: ArrayLike, strip: Bytes) -> Template:
    """`bits` is (planes and mask, rings, angles)."""
    template = Template(recipe, np.packbits(np.asarray(bits), 1, bitorder="little").tobytes())
    if template.usable < _LEAST_USABLE:
        raise UnusableCapture(Reason.IRIS_HIDDEN if _in_view(strip) < 2 * _LEAST_VISIBLE else Reason.NO_TEXTURE)
    return template


def check_no_mesh(eye: LocatedEye) -> None:
    """The learned code masks blur and stripes by itself, but takes some of a fine mesh for texture."""
    if _ripple(_slopes(eye)) > _MESH:
        raise UnusableCapture(Reason.NO_TEXTURE)


def check_own_texture(eye: LocatedEye, patterns: Flags, seen: Flags) -> None:
    """Strangers who share a blur, a shake or a pattern look alike to a code that has not learnt to mask those."""
    slopes = _slopes(eye)
    # Lashes give the upper half a grain of its own. A camera's fault is in the lower half too.
    grain = min(_grain(slopes), _grain(slopes[len(slopes) // 2 :]))
    if grain > _MOST_GRAIN or _ripple(slopes) > _MOST_RIPPLE:
        raise UnusableCapture(Reason.NO_TEXTURE)
    if _redundancy(patterns, seen) > _MOST_REDUNDANCY:
        raise UnusableCapture(Reason.BLURRED)


def _slopes(eye: LocatedEye) -> NDArray[np.complex64]:
    """Of the fine detail in a close-up, and zero off the iris. Steep ones are held down, or a lash would rule."""
    masks = eye.masks
    light = np.log(cut(eye.frame.pixels, masks.window, len(masks.visible)).astype(np.float32) + 16)
    clear = cv2.erode(masks.visible, _NEAR) > 127
    # The mean that is taken out is of the iris alone, or the pupil would cast a halo.
    sums, weights = (cv2.GaussianBlur(each.astype(np.float32), (0, 0), 2) for each in (light * clear, clear))
    detail, inside = light - sums / (weights + 1e-6), cv2.erode(clear.view(np.uint8), _NEAR) > 0
    across, down = cv2.Scharr(detail, -1, 1, 0), cv2.Scharr(detail, -1, 0, 1)
    steepness = cv2.magnitude(across, down)
    share = inside / (steepness + (np.median(steepness[inside]) if inside.any() else 0) + np.float32(1e-6))
    return np.asarray(cv2.merge([across * share, down * share]), np.float32).view(np.complex64)[..., 0]


def _grain(slopes: NDArray[np.complex64]) -> float:
    """From 0 to 1: how far the gentle ones run one way. The steep ones may all be the edge of a lid."""
    gentle = slopes[(slopes != 0) & (np.abs(slopes) < _GENTLE)]
    return float(abs(np.exp(2j * np.angle(gentle)).sum()) / max(len(gentle), 1))  # Opposite slopes add up.


def _ripple(slopes: NDArray[np.complex64]) -> float:
    """The share of their power that one regular wave accounts for. A small iris has large ones by chance."""
    waves = cv2.dft(slopes[..., None].view(np.float32))
    power, cycles = waves[..., 0] ** 2 + waves[..., 1] ** 2, np.fft.fftfreq(len(slopes)) ** 2
    strongest = power[cycles[:, None] + cycles > _SLOWEST_RIPPLE**2].max()
    return float(strongest / (power.sum() + 1e-6) / max(np.count_nonzero(slopes) / slopes.size, _LEAST_SHARE))


def _redundancy(bits: Flags, seen: Flags) -> float:
    """How many times over each bit is told by its neighbours on the ring. Strangers' scores vary in proportion."""
    signs, total = (np.where(bits, 1, -1) * seen).astype(np.float32), 0.0
    for shift in (0, 2, 4, 6):
        products = signs.reshape(len(signs), -1) @ np.roll(signs, shift, 2).reshape(len(signs), -1).T
        correlations = products / max((seen & np.roll(seen, shift, 1)).sum(), 1)
        total += (2 if shift else 1) * float((correlations**2).sum())
    return total / len(bits)


def texture(strip: Bytes) -> float:
    """The median contrast along the rings, which plain discs and smooth shading lack."""
    size = COLUMNS // 6, ROWS // 6
    light, visible = (cv2.resize(plane.astype(np.float32), size, interpolation=cv2.INTER_AREA)[1:-1] for plane in strip)
    bends = np.abs(np.diff(np.log(light + 6), 2))[visible[:, 1:-1] > 200]
    return float(np.median(bends)) if bends.size else 0.0


def _in_view(strip: Bytes) -> float:
    return float(strip[1].mean() / 255)
