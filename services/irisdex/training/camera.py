"""Makes a picture look as if another camera had taken it."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Floats
from irisdex.rendering.texture import clouds


@dataclass(frozen=True, slots=True)
class Camera:
    gamma: float
    blur: float
    sharpening: float
    noise: float
    jpeg_quality: int | None

    @classmethod
    def random(cls, rng: np.random.Generator, most_blur: float) -> Self:
        return cls(
            gamma=float(np.exp(rng.normal(0, 0.3))),
            blur=rng.uniform(0.3, most_blur) if rng.random() < 0.35 else 0,
            sharpening=rng.uniform(0.3, 1.5) if rng.random() < 0.15 else 0,
            noise=rng.uniform(0, 0.025) if rng.random() < 0.3 else 0,
            jpeg_quality=int(rng.integers(35, 90)) if rng.random() < 0.15 else None,
        )

    def shoot(self, picture: Floats, rng: np.random.Generator) -> Bytes:
        """`picture` runs from 0 to 1. Shading, exposure and noise differ from shot to shot."""
        light = np.exp(rng.uniform(0, 0.15) * clouds(rng, picture.shape, picture.shape[1] / 2) + rng.normal(0, 0.15))
        image = cv2.pow(np.clip(picture * light.astype(np.float32), 0, 4), self.gamma)
        if self.blur:
            image = cv2.GaussianBlur(image, (0, 0), self.blur * rng.uniform(0.6, 1.2))
        if self.sharpening:
            image = cv2.addWeighted(
                image, 1 + self.sharpening, cv2.GaussianBlur(image, (0, 0), 1.5), -self.sharpening, 0
            )
        if self.noise:
            image = image + np.float32(self.noise * image.mean() * 2) * rng.standard_normal(image.shape, np.float32)
        pixels = cv2.convertScaleAbs(np.maximum(image, 0), alpha=255)
        if self.jpeg_quality:
            file = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
            return cast(Bytes, cv2.imdecode(file, cv2.IMREAD_GRAYSCALE))
        return cast(Bytes, pixels)
