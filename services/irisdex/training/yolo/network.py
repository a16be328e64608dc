"""YOLOv7-tiny, with a switch for each of the paper's changes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from irisdex.training.yolo.blocks import Aifi, Elan, GsConv, Shuffle, Sppcspc, VovGscsp, cbl, cbl_m

CLASSES = 2
"""Iris, then pupil."""
STRIDES = (8, 16, 32)
ANCHORS = ((6.0, 11.0, 18.0), (26.0, 36.0, 48.0), (64.0, 88.0, 120.0))
"""The sides of the square anchors at each stride, in pixels."""

_FIELDS = 5 + CLASSES
_SHUFFLE_UNITS = (4, 8, 4)
_WIDTHS = (128, 256, 512)


@dataclass(frozen=True, slots=True)
class Design:
    shuffle_backbone: bool = True
    slim_neck: bool = True
    aifi: bool = True
    focal_eiou: bool = True


PLAIN = Design(shuffle_backbone=False, slim_neck=False, aifi=False, focal_eiou=False)
IMPROVED = Design()


class Yolo(nn.Module):
    """(batch, 1, height, width) bytes -> (batch, anchors, 6): a box's centre and size, and each class's confidence."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        layer: Callable[..., nn.Module] = GsConv if design.slim_neck else cbl
        block = VovGscsp if design.slim_neck else Elan
        self.stem, self.stages = _shuffle_backbone() if design.shuffle_backbone else _elan_backbone()
        self.top = (Aifi if design.aifi else Sppcspc)(512, 256)
        self.narrow = nn.ModuleList([layer(128, 64), layer(256, 128)])
        self.lateral = nn.ModuleList([layer(128, 64), layer(256, 128)])
        self.downward = nn.ModuleList([block(128, 64), block(256, 128)])
        self.halve = nn.ModuleList([layer(64, 128, 3, 2), layer(128, 256, 3, 2)])
        self.upward = nn.ModuleList([block(256, 128), block(512, 256)])
        self.widen = nn.ModuleList(layer(width // 2, width, 3) for width in _WIDTHS)
        self.heads = nn.ModuleList(map(_head, _WIDTHS, ANCHORS))

    def boxes_and_logits(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """For each anchor: its box in pixels, and its logits of an object and of each class."""
        features = self.stem((pixels.float() / 127.5 - 1).expand(-1, 3, -1, -1))
        levels = [features := stage(features) for stage in self.stages]
        levels[2] = self.top(levels[2])
        for level in (1, 0):
            coarser = functional.interpolate(self.narrow[level](levels[level + 1]), scale_factor=2.0)
            levels[level] = self.downward[level](torch.cat([self.lateral[level](levels[level]), coarser], 1))
        for level in (0, 1):
            finer = self.halve[level](levels[level])
            levels[level + 1] = self.upward[level](torch.cat([finer, levels[level + 1]], 1))
        levels = [layer(features) for layer, features in zip(self.widen, levels, strict=True)]
        with torch.autocast(pixels.device.type, enabled=False):  # Boxes need more digits than bfloat16 has.
            maps = [head(features.float()) for head, features in zip(self.heads, levels, strict=True)]
        fields = torch.cat([each.permute(0, 2, 3, 1).flatten(1).unflatten(1, (-1, _FIELDS)) for each in maps], 1)
        centres, strides, sides = torch.split(anchors(*map(int, pixels.shape[2:])).to(pixels.device), [2, 1, 1], 1)
        shares = 2 * fields[..., :4].sigmoid()
        boxes = torch.cat([centres + (shares[..., :2] - 1) * strides, shares[..., 2:] ** 2 * sides], 2)
        return boxes, fields[..., 4:]

    def forward(self, pixels: Tensor) -> Tensor:
        boxes, logits = self.boxes_and_logits(pixels)
        return torch.cat([boxes, logits[..., :1].sigmoid() * logits[..., 1:].sigmoid()], 2)


@cache
@torch.inference_mode(False)  # Training may be the next to use it.
def anchors(rows: int, columns: int) -> Tensor:
    """In the order of the outputs, each anchor's x, y, stride and side. Pixel centres are at whole numbers."""
    return torch.tensor(
        [
            (x + (stride - 1) / 2, y + (stride - 1) / 2, stride, side)
            for stride, sides in zip(STRIDES, ANCHORS, strict=True)
            for y in range(0, rows, stride)
            for x in range(0, columns, stride)
            for side in sides
        ]
    )


def _head(width: int, sides: tuple[float, ...]) -> nn.Module:
    """It starts by expecting few objects."""
    head = nn.Conv2d(width, len(sides) * _FIELDS, 1)
    head.bias = nn.Parameter(torch.tensor([0, 0, 0, 0, math.log(0.02), *(0,) * CLASSES] * len(sides)))
    return head


def _elan_backbone() -> tuple[nn.Module, nn.ModuleList]:
    stem = nn.Sequential(cbl(3, 32, 3, 2), cbl(32, 64, 3, 2), Elan(64, 64))
    return stem, nn.ModuleList(nn.Sequential(nn.MaxPool2d(2), Elan(a, b)) for a, b in pairwise((64, *_WIDTHS)))


def _shuffle_backbone() -> tuple[nn.Module, nn.ModuleList]:
    stages = [
        nn.Sequential(Shuffle(a, b), *(Shuffle(b, b) for _ in range(units - 1)))
        for (a, b), units in zip(pairwise((32, *_WIDTHS)), _SHUFFLE_UNITS, strict=True)
    ]
    return cbl_m(3, 32), nn.ModuleList(stages)
