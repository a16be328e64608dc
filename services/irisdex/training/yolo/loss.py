"""The detector's loss: of boxes, of objects and of classes."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from irisdex.training.yolo.network import CLASSES, anchors

_FOCUS = 0.5
"""The paper's eta. It gives no value; this is the one that Focal-EIoU was published with."""
_MOST_RATIO = 2.0
_TINY = 1e-7


def detection_loss(boxes: Tensor, logits: Tensor, truth: Tensor, size: tuple[int, int], *, focal: bool) -> Tensor:
    """`truth` is (batch, CLASSES, 4): each class's box, of width zero where there is none."""
    image, kind, anchor = _assigned(truth, anchors(*size).to(truth.device))
    overlap, errors = (focal_eiou if focal else ciou)(boxes[image, anchor], truth[image, kind])
    objects = torch.zeros_like(logits[..., 0])
    objects[image, anchor] = overlap.detach()
    classes = functional.one_hot(kind, CLASSES).float()
    total = (
        4 * errors.sum()
        + functional.binary_cross_entropy_with_logits(logits[..., 0], objects, reduction="sum")
        + 0.5 * functional.binary_cross_entropy_with_logits(logits[image, anchor, 1:], classes, reduction="sum")
    )
    return total / max(len(image), 1)


def _assigned(truth: Tensor, places: Tensor) -> tuple[Tensor, ...]:
    """A box belongs to the anchors of about its size, in its own cell and in the two nearest beside it."""
    cells = (truth[..., None, :2] - places[:, :2]).abs() / places[:, 2:3]
    ratio = (truth[..., None, 2:] / places[:, 3:]).log().abs().amax(3)
    fits = (cells.amin(3) <= 0.5) & (cells.amax(3) < 1) & (ratio < math.log(_MOST_RATIO))
    # A wide pupil and its iris may want one anchor. The nearer in size has it.
    return (fits & (ratio == ratio.amin(1, keepdim=True))).nonzero(as_tuple=True)


def ciou(boxes: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The intersection over union of each pair, and its loss. A box is its centre, width and height."""
    overlap, apart, _ = _compared(boxes, truth)
    slants = [torch.atan2(each[:, 2], each[:, 3]) for each in (boxes, truth)]
    shape = (2 / math.pi * (slants[0] - slants[1])) ** 2
    return overlap, 1 - overlap + apart + shape * (shape / (1 - overlap + shape + _TINY)).detach()


def focal_eiou(boxes: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """As `ciou`. Width and height count each by itself, and a pair counts for more the better it overlaps."""
    overlap, apart, around = _compared(boxes, truth)
    sizes = (((boxes[:, 2:] - truth[:, 2:]) / around) ** 2).sum(1)
    return overlap, overlap.detach() ** _FOCUS * (1 - overlap + apart + sizes)


def _compared(boxes: Tensor, truth: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The overlap; the squared distance of the centres, in diagonals of the box around both; and that box's size."""
    low, high = (torch.stack([each[:, :2] + sign * each[:, 2:] / 2 for each in (boxes, truth)]) for sign in (-1, 1))
    shared = (high.amin(0) - low.amax(0)).clamp(min=0).prod(1)
    around = high.amax(0) - low.amin(0) + _TINY
    apart = ((boxes[:, :2] - truth[:, :2]) ** 2).sum(1) / (around**2).sum(1)
    return shared / (boxes[:, 2:].prod(1) + truth[:, 2:].prod(1) - shared + _TINY), apart, around
