"""The U-Net, and its training."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from irisdex.training.layers import Residual, convolution
from irisdex.training.loop import low_precision, optimise
from irisdex.training.scenes import Scene
from irisdex.training.views import draw_view

_WIDTHS = (16, 32, 48, 64)
_BATCH = 32


class UNet(nn.Module):
    """(batch, 1, 128, 128) bytes -> (batch, 3, 128, 128) bytes: pupil disc, iris disc and visible iris."""

    def __init__(self) -> None:
        super().__init__()
        first, *_, last = _WIDTHS
        # The picture is folded to half its size on the way in, and unfolded on the way out.
        self.down = nn.ModuleList([convolution(1, first, size=6, stride=2)])
        self.down.extend(nn.Sequential(convolution(a, b, stride=2), convolution(b, b)) for a, b in pairwise(_WIDTHS))
        self.bottom = nn.Sequential(Residual(last, dilation=2), Residual(last, dilation=3))
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1, bias=False) for a, b in pairwise(_WIDTHS))
        self.up = nn.ModuleList(convolution(width, width) for width in _WIDTHS[:-1])
        self.head = nn.Conv2d(first, 3 * 4, 3, padding=1)

    def logits(self, pixels: Tensor) -> Tensor:
        light = (pixels.float() + 16).log()
        light = light - light.mean((2, 3), keepdim=True)
        features = light / ((light * light).mean((2, 3), keepdim=True).sqrt() + 0.05)
        skips = []
        for block in self.down:
            features = block(features)
            skips.append(features)
        features = self.bottom(features)
        for level in reversed(range(len(self.up))):
            enlarged = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.up[level](enlarged + skips[level])
        return functional.pixel_shuffle(self.head(features), 2)

    def forward(self, pixels: Tensor) -> Tensor:
        return (self.logits(pixels).sigmoid() * 255 + 0.5).to(torch.uint8)


def train_segmenter(
    model: UNet,
    sources: Sequence[Sequence[Scene]],
    shut_eyes: Sequence[Scene],
    *,
    steps: int,
    seed: list[int],
    checkpoint: Path,
) -> None:
    """Each source is drawn from by the square root of its size, so that a small camera is still seen."""
    shares = np.sqrt([len(source) for source in sources])

    def loss(rng: np.random.Generator, _: float) -> Tensor:
        chosen = [sources[index] for index in rng.choice(len(sources), _BATCH, p=shares / shares.sum())]
        views = [draw_view(source[int(rng.integers(len(source)))], shut_eyes, rng) for source in chosen]
        pixels, maps = (torch.from_numpy(np.stack(part)) for part in zip(*views, strict=True))
        with low_precision():
            logits = model.logits(pixels[:, None])
        errors = functional.binary_cross_entropy_with_logits(logits.float(), maps, reduction="none").mean((2, 3))
        # A small iris counts for nearly as much as a large one, and the pupil's short edge for as much as the limbus.
        weights = (maps[:, 1].mean((1, 2)) + 0.06).rsqrt()
        per_view = errors @ torch.tensor([2.0, 1.0, 0.7]) * weights
        # The root keeps a wrong label from outweighing the rest of its batch.
        return (per_view + 0.05).sqrt().mean()

    optimise(model, loss, steps=steps, rate=5e-3, seed=seed, checkpoint=checkpoint)
