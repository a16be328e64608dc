"""A detector's boxes. A box is its centre, width and height."""

from dataclasses import dataclass

import numpy as np

from irisdex.core.arrays import Floats

IRIS, PUPIL = 0, 1
"""The classes."""

_SAME_OBJECT = 0.45
_CLOSE = 0.7


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    confidence: float
    box: Floats


def detections(anchors: Floats, kind: int, least: float, most: int) -> list[Detection]:
    """The surest first, of rows that are a box and each class's confidence. Boxes that agree closely are averaged."""
    rows = anchors[anchors[:, 4 + kind] > least]
    boxes, confidences = rows[:, :4], rows[:, 4 + kind].copy()
    found: list[Detection] = []
    while len(found) < most and confidences.any():
        best = confidences.argmax()
        overlap = overlaps(boxes, boxes[best])
        weights = confidences**2 * (overlap > _CLOSE)
        found.append(Detection(float(confidences[best]), weights @ boxes / weights.sum()))
        confidences[overlap > _SAME_OBJECT] = 0
    return found


def overlaps(boxes: Floats, box: Floats) -> Floats:
    """Intersection over union."""
    low = np.maximum(boxes[:, :2] - boxes[:, 2:] / 2, box[:2] - box[2:] / 2)
    high = np.minimum(boxes[:, :2] + boxes[:, 2:] / 2, box[:2] + box[2:] / 2)
    shared = (high - low).clip(0).prod(1)
    return np.asarray((shared + 1e-9) / (boxes[:, 2:].prod(1) + box[2:].prod() - shared + 1e-9), np.float32)
