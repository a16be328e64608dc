"""The U-Net's examples: colour pictures, with the visible iris as a fourth channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes
from irisdex.core.capture import Frame, LocatedEye
from irisdex.evaluation.masks import iris_of, read_mask
from irisdex.imaging import visible_iris
from irisdex.ingest.decoding import decode
from irisdex.ingest.sources import read_image
from irisdex.training.corpus import Photo
from irisdex.training.labelling import labelled_by_default
from irisdex.training.scenes import rendered_eye
from irisdex.training.views import pattern
from irisdex.training.workers import in_workers

_SPARE_DETAIL = 1.3
_PATTERNS = 0.03
_ON_THE_IRIS = 0.75


def marked(photo: Photo) -> Bytes:
    assert photo.entry.mask
    pixels = photo.frame(colour=True).rgb
    return np.dstack([pixels, iris_of(read_mask(photo.entry.mask), pixels.shape[:2])])


def model_labelled(photos: Sequence[Photo]) -> list[Bytes]:
    def picture(photo: Photo, eye: LocatedEye) -> Bytes:
        return np.dstack([photo.frame(colour=True).rgb, visible_iris(eye.masks, eye.frame.pixels.shape)])

    return [each for each in labelled_by_default(photos, picture) if each is not None]


def rendered(count: int) -> list[Bytes]:
    """One in eight is shut."""

    def picture(number: int) -> Bytes:
        eye = rendered_eye(number, shut=(shut := number % 8 == 7))
        frame: Frame = decode(read_image(eye.pixels), colour=True)
        return np.dstack([frame.rgb, eye.visible * np.uint8(not shut)])

    return list(in_workers(picture, range(count)))


@dataclass(frozen=True, slots=True)
class Crops:
    """The network is convolutional throughout, so it learns from parts of pictures at a fraction of the cost."""

    sources: Sequence[Sequence[Bytes]]
    shares: Sequence[float]
    side: int
    plain: float
    """The share whose light is left as it was taken."""

    @classmethod
    def at(
        cls, size: tuple[int, int], sources: Sequence[tuple[Sequence[Bytes], float]], side: int, plain: float
    ) -> Self:
        """For pictures that will be fitted into `size`. Each source comes with its share of the batches."""

        def shrunk(picture: Bytes) -> Bytes:
            zoom = _SPARE_DETAIL * min(size[0] / picture.shape[0], size[1] / picture.shape[1])
            method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
            return cast(Bytes, cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=method))

        kept = [(list(map(shrunk, pictures)), share) for pictures, share in sources if pictures]
        total = sum(share for _, share in kept)
        return cls([pictures for pictures, _ in kept], [share / total for _, share in kept], side, plain)

    def draw(self, count: int, rng: np.random.Generator) -> list[Bytes]:
        side = self.side * 3 // 2 if rng.random() < 0.15 else self.side
        sources = (self.sources[index] for index in rng.choice(len(self.sources), count, p=self.shares))
        crops = [
            _relit(_crop(source[int(rng.integers(len(source)))], side, rng), self.plain, rng) for source in sources
        ]
        return [np.stack(crops).transpose(0, 3, 1, 2)]


def _crop(picture: Bytes, side: int, rng: np.random.Generator) -> Bytes:
    if rng.random() < _PATTERNS:
        grey = cv2.resize(cv2.convertScaleAbs(pattern(rng), alpha=255), (side, side))
        return np.dstack([grey, grey, grey, np.zeros_like(grey)])
    centre = rng.uniform(0, picture.shape[:2])
    if rng.random() < _ON_THE_IRIS and len(iris := np.argwhere(picture[::4, ::4, 3] > 127)):
        centre = 2 * (iris.mean(0) + iris[rng.integers(len(iris))]) + rng.normal(0, side / 7, 2)
    zoom, squash = np.exp(rng.normal(0, (0.22, 0.05)))
    linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 12), zoom / _SPARE_DETAIL)[:, :2]
    linear = linear @ np.diag([rng.choice([-1, 1]) * squash, 1 / squash])
    return cast(Bytes, cv2.warpAffine(picture, np.c_[linear, side / 2 - linear @ centre[::-1]], (side, side)))


def _relit(crop: Bytes, plain: float, rng: np.random.Generator) -> Bytes:
    if rng.random() < plain:
        return crop
    light = crop[..., :3] / np.float32(255)
    grey = light.mean(2, keepdims=True)
    light = grey + np.float32(rng.uniform(0.5, 1.4) * (rng.random() > 0.07)) * (light - grey)
    gain = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.06, 3)).astype(np.float32)
    light = cv2.pow(np.maximum(light * gain, 0), float(np.exp(rng.normal(0, 0.2))))
    if rng.random() < 0.2:  # Haze.
        light += np.float32(rng.uniform(0, 0.2)) * (gain - light)
    if rng.random() < 0.25:
        light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.4, 1.4))
    if rng.random() < 0.2:
        light += np.float32(rng.uniform(0, 0.02)) * rng.standard_normal(light.shape, np.float32)
    return np.dstack([cv2.convertScaleAbs(np.maximum(light, 0), alpha=255), crop[..., 3]])
