"""The U-Net, and its training."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from irisdex.core.arrays import Bytes
from irisdex.training.layers import Residual, convolution
from irisdex.training.loop import Run, low_precision, optimise
from irisdex.training.scenes import Scene
from irisdex.training.views import draw_view, plain_view

_WIDTHS = (16, 32, 64, 96)
_PLAIN = 0.45


class UNet(nn.Module):
    """(batch, 1, 128, 128) bytes -> (batch, 3, 128, 128) bytes: pupil disc, iris disc and visible iris."""

    def __init__(self) -> None:
        super().__init__()
        first, *_, last = _WIDTHS
        # The picture is folded to half its size on the way in, and unfolded on the way out.
        self.down = nn.ModuleList([convolution(1, first, size=6, stride=2)])
        self.down.extend(nn.Sequential(convolution(a, b, stride=2), convolution(b, b)) for a, b in pairwise(_WIDTHS))
        self.context = nn.Conv2d(last, last, 1)
        self.bottom = nn.Sequential(Residual(last, dilation=2), Residual(last, dilation=3))
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1, bias=False) for a, b in pairwise(_WIDTHS))
        self.up = nn.ModuleList(convolution(width, width) for width in _WIDTHS[:-1])
        self.head = nn.Conv2d(first, 3 * 4, 3, padding=1)

    def logits(self, pixels: Tensor) -> Tensor:
        light = pixels.float()
        light = (light + 0.12 * light.mean((2, 3), keepdim=True) + 2).log()
        light = light - light.mean((2, 3), keepdim=True)
        features = light / ((light * light).mean((2, 3), keepdim=True).sqrt() + 0.05)
        skips = []
        for block in self.down:
            features = block(features)
            skips.append(features)
        features = self.bottom(features + self.context(features.mean((2, 3), keepdim=True)))
        for level in reversed(range(len(self.up))):
            enlarged = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.up[level](enlarged + skips[level])
        return functional.pixel_shuffle(self.head(features), 2)

    def forward(self, pixels: Tensor) -> Tensor:
        return (self.logits(pixels).sigmoid() * 255 + 0.5).to(torch.uint8)


def train_segmenter(
    model: UNet, sources: Sequence[Sequence[Scene]], shut_eyes: Sequence[Scene], run: Run, rate: float, *, plain: bool
) -> None:
    """A large source is drawn from only a little more than a small one, so that every camera is seen.

    With `plain`, many views are not augmented, which places edges as the masks' owners do.
    """
    shares = np.array([len(source) for source in sources]) ** 0.35
    marked = [source for source in sources if source[0].marked]

    def draw(rng: np.random.Generator) -> list[Bytes]:
        def any_of(scenes: Sequence[Scene]) -> Scene:
            return scenes[int(rng.integers(len(scenes)))]

        count = round(run.batch * _PLAIN) if marked and plain else 0
        views = [plain_view(any_of(marked[index % len(marked)]), rng) for index in range(count)]
        chosen = rng.choice(len(sources), run.batch - count, p=shares / shares.sum())
        return [np.stack([*views, *(draw_view(any_of(sources[index]), any_of(shut_eyes), rng)[0] for index in chosen)])]

    def loss(batch: Sequence[Tensor], _: float) -> Tensor:
        pixels, maps = batch[0][:, :1], batch[0][:, 1:] / 255
        with low_precision(pixels):
            logits = model.logits(pixels)
        errors = functional.binary_cross_entropy_with_logits(logits.float(), maps, reduction="none").mean((2, 3))
        # A small iris counts for nearly as much as a large one, and the pupil's short edge for as much as the limbus.
        per_view = (errors.sum(1) + errors[:, 0]) * (maps[:, 1].mean((1, 2)) + 0.04).rsqrt()
        # The root keeps a wrong label from outweighing the rest of its batch.
        return (per_view + 0.05).sqrt().mean()

    optimise(model, draw, loss, rate, run)
