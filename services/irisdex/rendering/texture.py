"""The pattern of an iris, in rubber-sheet coordinates."""

from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Floats

ROWS = 96
COLUMNS = 512


def iris_texture(rng: np.random.Generator) -> Floats:
    """Log brightness around zero, shaped (ROWS, COLUMNS), from the pupil out. It wraps round without a seam."""
    depth = np.linspace(0, 1, ROWS)[:, None]
    collarette = rng.uniform(0.22, 0.4) + 0.04 * _ripples(rng, 50, 6)[0]
    inner = 1 / (1 + np.exp((depth - collarette) * 30))
    blotches = 0.6 * _ripples(rng, 6, 7) + 0.7 * _ripples(rng, 3, 3) + 0.5 * _ripples(rng, 1.5, 1.5)
    fibres = _ripples(rng, 12, 0.9) * (0.4 + 0.6 * inner)
    crypts = np.clip(_ripples(rng, 4, 3.5) - rng.uniform(1.3, 2.2), 0, 0.6) * np.exp(-((depth - 0.4) ** 2) / 0.12)
    furrows = np.clip(_ripples(rng, 0.8, 25) - 1, 0, 1) * (depth > 0.6)
    pattern = blotches + rng.uniform(0.3, 1.0) * fibres - 4 * crypts - rng.uniform(0, 1.2) * furrows
    texture = rng.uniform(0.07, 0.12) * pattern + rng.uniform(-0.2, 0.15) * inner
    return cast(Floats, texture.astype(np.float32))


def clouds(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> Floats:
    """Smooth noise with a spread of about one, whose features are `grain` pixels across."""
    height, width = shape[:2]
    coarse = rng.standard_normal((int(height / grain) + 2, int(width / grain) + 2), np.float32)
    return cast(Floats, cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def _ripples(rng: np.random.Generator, radial: float, angular: float) -> Floats:
    """Periodic noise with a spread of one, smoothed over so many texels each way."""
    down, along = np.fft.fftfreq(ROWS)[:, None] * radial, np.fft.rfftfreq(COLUMNS) * angular
    spectrum = np.fft.rfft2(rng.standard_normal((ROWS, COLUMNS))) * np.exp(-2 * np.pi**2 * (down**2 + along**2))
    spectrum[0, 0] = 0
    field = np.fft.irfft2(spectrum)
    return cast(Floats, (field / field.std()).astype(np.float32))
