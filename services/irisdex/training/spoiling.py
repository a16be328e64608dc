"""Faults that leave little of an iris, or lay the same pattern over everybody's.

Strangers whose pictures share such a fault look alike. Training on them teaches the encoder to mask what is left.
"""

from collections.abc import Callable
from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Floats
from irisdex.rendering.texture import clouds

Fault = Callable[[Floats], Floats]
"""On a picture from 0 to 1, in which the iris has a radius of about 100 pixels."""


def random_fault(rng: np.random.Generator) -> Fault:
    kinds = (
        _defocus,
        _defocus,
        _defocus,
        _shake,
        _shake,
        _stripes,
        _stripes,
        _blocks,
        _overexposure,
        _reflection,
        _reflection,
    )
    return kinds[int(rng.integers(len(kinds)))](rng)


def _defocus(rng: np.random.Generator) -> Fault:
    sigma = float(np.exp(rng.uniform(np.log(2), np.log(10))))
    if rng.random() < 0.3:
        radius = round(1.6 * sigma)
        return _smear(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2).astype(np.float32))
    return lambda picture: cast(Floats, cv2.GaussianBlur(picture, (0, 0), sigma))


def _shake(rng: np.random.Generator) -> Fault:
    reach, angle = int(rng.integers(4, 20)), rng.normal(0, 0.15) if rng.random() < 0.5 else rng.uniform(0, np.pi)
    x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
    path = np.zeros((2 * reach + 1,) * 2, np.float32)
    cv2.line(path, (reach - x, reach - y), (reach + x, reach + y), (1,))
    return _smear(path)


def _smear(kernel: Floats) -> Fault:
    return lambda picture: cast(Floats, cv2.filter2D(picture, -1, kernel / kernel.sum()))


def _stripes(rng: np.random.Generator) -> Fault:
    """Banding, interlace, or the grid of a screen."""
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    period, depth = np.exp(rng.uniform(np.log(3), np.log(50))), np.exp(rng.uniform(np.log(0.03), np.log(0.35)))
    crossed, squareness = rng.random() < 0.3, rng.choice([1, 4])

    def fault(picture: Floats) -> Floats:
        y, x = np.indices(picture.shape, np.float32) * np.float32(2 * np.pi / period)
        turns = (angle, angle + np.pi / 2) if crossed else (angle,)
        waves = sum(np.sin(x * float(np.cos(turn)) + y * float(np.sin(turn)) + rng.uniform(0, 7)) for turn in turns)
        return cast(Floats, picture * (1 + np.float32(depth) * np.tanh(np.float32(squareness) * waves)))

    return fault


def _blocks(rng: np.random.Generator) -> Fault:
    """Too few pixels, or too few bytes."""
    zoom, quality = rng.uniform(0.12, 1), int(rng.integers(4, 40))
    enlarging = int(rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC]))

    def fault(picture: Floats) -> Floats:
        small = cv2.convertScaleAbs(
            cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), alpha=255
        )
        file = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, min(round(quality / zoom), 95)])[1]
        restored = np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE), np.float32) / 255
        return cast(Floats, cv2.resize(restored, picture.shape[::-1], interpolation=enlarging))

    return fault


def _overexposure(rng: np.random.Generator) -> Fault:
    level = rng.uniform(0.8, 1.3)
    return lambda picture: cast(Floats, np.minimum(picture * (level / (float(np.median(picture)) + 0.01)), 1))


def _reflection(rng: np.random.Generator) -> Fault:
    """In visible light a dark iris is a mirror, and everybody who stands in one place shows the same room in it."""
    room = np.tanh(clouds(rng, (64, 64), rng.uniform(3, 14)) * rng.uniform(1, 8) - rng.uniform(0, 5)) + 1
    dimming, strength = rng.uniform(0.2, 0.8), rng.uniform(0.05, 0.5)

    def fault(picture: Floats) -> Floats:
        x, y = rng.integers(0, 3, 2)
        mirrored = cv2.resize(room[y : y + 62, x : x + 62], picture.shape[::-1])
        return cast(Floats, np.float32(dimming) * (picture + np.float32(strength * picture.mean()) * mirrored))

    return fault
