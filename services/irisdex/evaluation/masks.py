"""The masks that a manifest's `mask` column names, and how well the segmenter's agree with them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes
from irisdex.core.errors import InvalidImage, UnusableCapture
from irisdex.core.stages import Segmenter
from irisdex.imaging import visible_iris
from irisdex.ingest.decoding import decode
from irisdex.ingest.sources import read_image
from irisdex.manifest import Entry
from irisdex.parallel import in_parallel

SCLERA, IRIS, PUPIL = 1, 2, 3
"""The values of a mask with classes. In any other, the iris is light and the rest is dark."""


def read_mask(path: Path) -> Bytes:
    return decode(read_image(path)).pixels


def has_classes(mask: Bytes) -> bool:
    return IRIS <= int(mask.max()) <= PUPIL


def iris_of(mask: Bytes, shape: tuple[int, ...]) -> Bytes:
    """From 0 to 255, stretched to `shape`."""
    iris = mask if mask.max() > PUPIL else np.where(mask == (IRIS if has_classes(mask) else 1), 255, 0).astype(np.uint8)
    return cast(Bytes, cv2.resize(iris, shape[::-1], interpolation=cv2.INTER_LINEAR))


def overlaps(segmenter: Segmenter, entries: Iterable[Entry]) -> Iterator[float]:
    """Intersection over union of the visible iris. An eye that is not found counts as zero."""

    def overlap(entry: Entry) -> float:
        assert entry.mask
        mask = read_mask(entry.mask)
        try:
            frame = decode(read_image(entry.path), colour=True)
            masks = segmenter.segment(frame)[0]
        except (InvalidImage, UnusableCapture):
            return 0.0
        shape = frame.pixels.shape
        found = visible_iris(masks, shape) > 127
        marked = iris_of(mask, shape) > 127
        return float((found & marked).sum() / max((found | marked).sum(), 1))

    return in_parallel(overlap, entries)
