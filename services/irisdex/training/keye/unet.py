"""The KEYE paper's U-Net, and its training."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from irisdex.training.layers import convolution
from irisdex.training.loop import Draw, History, Run, Watch, low_precision, optimise

PAPER_WIDTH = 64
_LEVELS = 5
_RATE = 1e-3


class KeyeUNet(nn.Module):
    """(batch, 3, height, width) bytes, of any size -> (batch, 1, height, width) bytes: the visible iris."""

    def __init__(self, width: int = PAPER_WIDTH, gamma: float = 1.0) -> None:
        """A `gamma` below 1 spreads out the dark values of its input."""
        super().__init__()
        self.gamma = gamma
        widths = [width * 2**level for level in range(_LEVELS)]
        self.down = nn.ModuleList(_twice(a, b) for a, b in pairwise([3, *widths]))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in pairwise(widths))
        self.up = nn.ModuleList(_twice(b, a) for a, b in pairwise(widths))
        self.head = nn.Conv2d(width, 1, 1)
        self.head.bias = nn.Parameter(torch.tensor([-2.0]))  # Little of a picture is iris.

    def logits(self, pixels: Tensor) -> Tensor:
        skips = [self.down[0]((pixels.float() / 255) ** self.gamma)]
        for block in self.down[1:]:
            skips.append(block(functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for level in reversed(range(len(skips))):
            features, size = self.enlarge[level](features), tuple(map(int, skips[level].shape[2:]))
            if tuple(map(int, features.shape[2:])) != size:  # Pooling dropped an odd row or column.
                features = functional.interpolate(features, size, mode="bilinear")
            features = self.up[level](torch.cat([skips[level], features], 1))
        logits: Tensor = self.head(features)
        return logits

    def forward(self, pixels: Tensor) -> Tensor:
        return (self.logits(pixels).sigmoid() * 255 + 0.5).to(torch.uint8)


def _twice(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(convolution(inputs, outputs), convolution(outputs, outputs))


def train_unet(model: KeyeUNet, draw: Draw, run: Run, watch: Watch) -> History:
    """Binary cross-entropy, and Adam at a constant rate. A batch is four planes: red, green, blue and the mask."""

    def loss(batch: Sequence[Tensor], _: float) -> Tensor:
        pixels, mask = batch[0][:, :3], batch[0][:, 3:] / 255
        with low_precision(pixels):
            logits = model.logits(pixels.contiguous(memory_format=torch.channels_last))
        return functional.binary_cross_entropy_with_logits(logits.float(), mask)

    return optimise(model, draw, loss, _RATE, run, steady=True, watch=watch)
