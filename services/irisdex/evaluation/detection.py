"""Mean average precision, of pictures that each show one object of each class."""

import numpy as np

from irisdex.boxes import detections, overlaps
from irisdex.core.arrays import Doubles, Floats

_OVERLAPS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)


def mean_average_precision(outputs: Floats, truth: Floats) -> dict[str, float]:
    """As COCO defines it. `outputs` is a detector's for each picture, and `truth` is (pictures, classes, 4)."""
    each = np.mean([_average_precisions(outputs, truth[:, kind], kind) for kind in range(truth.shape[1])], 0)
    return {"map_50": float(each[0]), "map_50_95": float(each.mean())}


def _average_precisions(outputs: Floats, truth: Floats, kind: int) -> Doubles:
    confidences, hits = [], [np.zeros((0, len(_OVERLAPS)), bool)]
    for anchors, box in zip(outputs, truth, strict=True):
        if found := detections(anchors, kind, 0.01, 10):
            right = overlaps(np.stack([each.box for each in found]), box)[:, None] >= _OVERLAPS
            hits.append(right & (right.cumsum(0) == 1))  # An object is found once.
            confidences += [each.confidence for each in found]
    correct = np.concatenate(hits)[np.argsort(confidences)[::-1]].cumsum(0)
    precision, recall = correct / np.arange(1, len(correct) + 1)[:, None], correct / len(truth)
    return np.mean([(precision * (recall >= least)).max(0, initial=0) for least in _RECALLS], 0)  # type: ignore[no-any-return]
