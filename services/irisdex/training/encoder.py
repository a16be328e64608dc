"""The network that turns a strip into bits, and its training on the score that matching uses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from irisdex.core.scoring import DAMPING, MAX_ROTATION, SECTORS, SLIP_COST
from irisdex.core.template import ANGLES, PLANES, RINGS, TWINS
from irisdex.strip import COLUMNS, ROWS
from irisdex.training.layers import Mirrored, Residual, convolution
from irisdex.training.loop import Run, low_precision, optimise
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
_TUNING_FOCUS = 2.0
"""Scores are multiplied by this, so that only the worst mates count. On a poor camera all would, and the encoder would
learn to raise every score, at the cost of the tail."""


class CodeNet(nn.Module):
    """(batch, 2, 48, 384) bytes -> (batch, 9, 8, 128) of 0 or 1: eight bit planes and the mask."""

    def __init__(self, width: int = 64) -> None:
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

    @contextmanager
    def tied(self) -> Iterator[None]:
        """Train inside this, and the code of a mirrored strip is that of `Template.mirrored`."""
        twins: Sequence[int] = range(3)
        for layer in list(self.body.modules()):
            if isinstance(layer, nn.Conv2d):
                inputs, count = twins, layer.out_channels
                twins = TWINS if count == len(TWINS) else [(channel + count // 2) % count for channel in range(count)]
                parametrize.register_parametrization(layer, "weight", Mirrored(twins, inputs))
                if layer.bias is not None:
                    parametrize.register_parametrization(layer, "bias", Mirrored(twins))
            elif isinstance(layer, nn.BatchNorm2d) and layer.affine:
                for name in ("weight", "bias"):
                    parametrize.register_parametrization(layer, name, Mirrored(twins))
        yield
        for layer in list(self.body.modules()):
            if isinstance(layer, nn.Conv2d):
                tie = cast(Any, layer).parametrizations.weight[0]
            elif isinstance(layer, nn.BatchNorm2d):
                layer.running_mean, layer.running_var = tie(layer.running_mean), tie(layer.running_var)
            for name in list(getattr(layer, "parametrizations", ())):
                parametrize.remove_parametrizations(layer, name)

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
        with low_precision(planes, self.training):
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
    probes = torch.unflatten(wrapped.index_select(0, angles.flatten().to(cells.device)), 0, angles.shape).transpose(
        2, 3
    )
    products = torch.bmm(probes.reshape(SECTORS, -1, references.shape[2]), references.transpose(1, 2))
    return products.view(SECTORS, -1, count, count)


def _separation(scores: Tensor, spoilt: Tensor) -> Tensor:
    """How far mates fall short of the highest strangers of the whole batch, since one threshold serves everybody."""
    index = torch.arange(len(scores), device=scores.device)
    same = index[:, None] // SHOTS == index // SHOTS
    bar = (scores + _SPOILT_MARGIN * (spoilt[:, None] & spoilt)).masked_fill(same, -torch.inf).logsumexp((0, 1))
    shortfall = functional.softplus((bar - scores) * 0.4 + 1)
    weights = torch.where(spoilt[:, None] | spoilt, _SPOILT_WEIGHT, 1.0) * (same & (index[:, None] != index))
    # The logarithm limits the pull of a mislabelled or hopeless pair.
    return 3 * (weights * (shortfall / 3).log1p()).sum() / (len(scores) * (SHOTS - 1))


def _harden(soft: Tensor, hard: Tensor) -> Tensor:
    return soft + (hard - soft).detach()


def code_loss(logits: tuple[Tensor, Tensor, Tensor], spoilt: Tensor, progress: float, focus: float = 1) -> Tensor:
    plane_logits, mask_logits, in_view = logits
    steepness = 1.5 + 2.5 * min(progress / _HARD_FROM, 1)
    planes, mask = (plane_logits * steepness).tanh(), (mask_logits * 2 * steepness).sigmoid()
    if progress >= _HARD_FROM:
        planes, mask = _harden(planes, plane_logits.sign()), _harden(mask, (mask_logits > 0).float())
    exact, shortlist = soft_scores(planes, mask * in_view)
    return _separation(focus * exact, spoilt) + 0.1 * _separation(2 * focus * shortlist, spoilt)


def train_encoder(
    model: CodeNet, cameras: Sequence[Sequence[Mates]], run: Run, rate: float, *, tuning: bool = False
) -> None:
    """With `tuning`, the model has been trained before, and is to suit these very cameras."""

    def loss(batch: Sequence[Tensor], progress: float) -> Tensor:
        strips, spoilt = batch
        return code_loss(model.logits(strips), spoilt, *((1, _TUNING_FOCUS) if tuning else (progress,)))

    with model.tied():
        optimise(model, partial(draw_batch, cameras, run.batch, gently=tuning), loss, rate, run)
