"""The network that turns a strip into bits, and its training on the score that matching uses."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from irisdex.core.scoring import DAMPING, MAX_ROTATION, SECTORS, SLIP_COST
from irisdex.core.template import ANGLES, PLANES, RINGS
from irisdex.encoding.strip import COLUMNS, ROWS
from irisdex.training.layers import Residual, convolution
from irisdex.training.loop import low_precision, optimise
from irisdex.training.strips import SHOTS, Mates, draw_batch

_CELL = (ROWS // RINGS, COLUMNS // ANGLES)
_WRAP = 4
"""Cells copied across the seam, each way."""
_LEAST_VISIBLE = 0.3
_SPOILT_MARGIN = 4.0
_SPOILT_WEIGHT = 0.15
"""Of spoilt pictures, it matters much that strangers stay apart, and little that mates are found."""
_HARD_FROM = 0.6
"""From this point of training on, the forward pass uses bits, as matching does."""


class CodeNet(nn.Module):
    """(batch, 2, 48, 384) bytes -> (batch, 9, 8, 128) of 0 or 1: eight bit planes and the mask."""

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(3, 32, size=5, stride=3),
            convolution(32, 32),
            convolution(32, width, stride=(2, 1)),
            Residual(width),
            Residual(width),
            nn.Conv2d(width, PLANES + 1, 1, bias=False),
            nn.BatchNorm2d(PLANES + 1, affine=False),
        )
        self.mask_bias = nn.Parameter(torch.tensor(1.0))

    def logits(self, strips: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Of the planes and of the mask, and which cells are in view at all."""
        margin = _WRAP * _CELL[1]
        wrapped = torch.cat([strips[..., -margin:], strips, strips[..., :margin]], 3).float()
        light, visible = (wrapped[:, :1] + 6).log(), wrapped[:, 1:] / 255
        weight = visible / (visible.sum((2, 3), keepdim=True) + 1)
        light = light - (light * weight).sum((2, 3), keepdim=True)
        coarse = functional.avg_pool2d(light, 6)
        coarse = functional.avg_pool2d(coarse, 3, 1, 1, count_include_pad=False)
        detail = light - functional.interpolate(coarse, scale_factor=6.0, mode="bilinear")
        contrast = (detail.abs().clamp(max=0.25) * weight).sum((2, 3), keepdim=True) + 0.004
        planes = torch.cat([(detail / (4 * contrast)).tanh() * 3, (light * 2).tanh(), visible - 0.5], 1)
        with low_precision(self.training):
            cells = self.body(planes.contiguous(memory_format=torch.channels_last))
        cells = cells[..., _WRAP:-_WRAP].float()
        in_view = functional.avg_pool2d(visible[..., margin:-margin], _CELL) > _LEAST_VISIBLE
        return cells[:, :PLANES], cells[:, PLANES:] + self.mask_bias, in_view

    def forward(self, strips: Tensor) -> Tensor:
        planes, mask, in_view = self.logits(strips)
        return torch.cat([planes > 0, (mask > 0) & in_view], 1).to(torch.uint8)


def soft_scores(planes: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """The scores of all pairs: exact, and of the first pass. `planes` run from -1 to 1, and `mask` from 0 to 1."""
    signed = planes * mask
    first, rest, shared = _correlate(signed[:, :1]), _correlate(signed[:, 1:]), _correlate(mask).sum(0)[1:-1]
    evidence = first + rest
    slipped = torch.maximum(evidence[:, 1:-1], torch.maximum(evidence[:, :-2], evidence[:, 2:]) - SLIP_COST)
    exact = slipped.sum(0) / (PLANES * shared + DAMPING).sqrt()
    shortlist = first.sum(0)[1:-1:2] / (shared[::2] + DAMPING / PLANES).sqrt()
    return exact.amax(0), shortlist.amax(0)


def _correlate(cells: Tensor) -> Tensor:
    """(images, planes, rings, angles) -> (sectors, rotations, probes, references)."""
    count, reach, span = len(cells), MAX_ROTATION + 1, ANGLES // SECTORS
    columns = cells.flatten(1, 2).permute(2, 0, 1)
    references = torch.unflatten(columns[::2], 0, (SECTORS, -1)).transpose(1, 2).flatten(2)
    wrapped = torch.cat([columns[-reach:], columns, columns[:reach]])
    angles = (
        torch.arange(0, ANGLES, span)[:, None, None] + torch.arange(2 * reach + 1)[:, None] + torch.arange(0, span, 2)
    )
    probes = torch.unflatten(wrapped.index_select(0, angles.flatten()), 0, angles.shape).transpose(2, 3)
    products = torch.bmm(probes.reshape(SECTORS, -1, references.shape[2]), references.transpose(1, 2))
    return products.view(SECTORS, -1, count, count)


def _separation(scores: Tensor, spoilt: Tensor) -> Tensor:
    """How far mates fall short of the highest strangers of the whole batch, since one threshold serves everybody."""
    eye = torch.arange(len(scores)) // SHOTS
    same = eye[:, None] == eye
    mates = same & ~torch.eye(len(scores), dtype=torch.bool)
    bar = torch.logsumexp((scores + _SPOILT_MARGIN * (spoilt[:, None] & spoilt))[~same], 0)
    shortfall = functional.softplus((bar - scores[mates]) * 0.4 + 1)
    weights = torch.where(spoilt[:, None] | spoilt, _SPOILT_WEIGHT, 1.0)[mates]
    # The logarithm limits the pull of a mislabelled or hopeless pair.
    return 3 * (weights * (shortfall / 3).log1p()).mean()


def _harden(soft: Tensor, hard: Tensor) -> Tensor:
    return soft + (hard - soft).detach()


def train_encoder(
    model: CodeNet, cameras: Sequence[Sequence[Mates]], *, steps: int, seed: list[int], checkpoint: Path
) -> None:
    def loss(rng: np.random.Generator, progress: float) -> Tensor:
        strips, spoilt = map(torch.from_numpy, draw_batch(cameras, rng))
        plane_logits, mask_logits, in_view = model.logits(strips)
        steepness = 1.5 + 2.5 * min(progress / _HARD_FROM, 1)
        planes, mask = (plane_logits * steepness).tanh(), (mask_logits * 2 * steepness).sigmoid()
        if progress >= _HARD_FROM:
            planes, mask = _harden(planes, plane_logits.sign()), _harden(mask, (mask_logits > 0).float())
        exact, shortlist = soft_scores(planes, mask * in_view)
        return _separation(exact, spoilt) + 0.1 * _separation(2 * shortlist, spoilt)

    optimise(model, loss, steps=steps, rate=6e-3, seed=seed, checkpoint=checkpoint)
