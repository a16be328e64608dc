"""The blocks of YOLOv7-tiny, and those that the paper puts in their place."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[[], nn.Module]


def leaky() -> nn.Module:
    return nn.LeakyReLU(0.1, inplace=True)


def cbl(
    inputs: int, outputs: int, size: int = 1, stride: int = 1, activation: Activation = leaky, groups: int = 1
) -> nn.Module:
    """Convolution, batch normalisation and an activation."""
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())


def cbl_m(inputs: int, outputs: int) -> nn.Module:
    """CBL and max pooling: a quarter of the size in one block."""
    return nn.Sequential(cbl(inputs, outputs, 3, 2), nn.MaxPool2d(3, 2, 1))


class Elan(nn.Module):
    """Two 1x1 branches, one of which goes on through two 3x3 layers. All four results are merged."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.aside, self.merge = cbl(inputs, half), cbl(4 * half, outputs)
        self.chain = nn.ModuleList([cbl(inputs, half), cbl(half, half, 3), cbl(half, half, 3)])

    def forward(self, features: Tensor) -> Tensor:
        results = [self.aside(features)]
        for layer in self.chain:
            results.append(features := layer(features))
        merged: Tensor = self.merge(torch.cat(results, 1))
        return merged


class Sppcspc(nn.Module):
    """Max pooling at three sizes on one half of the channels."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.aside, self.narrow = cbl(inputs, outputs), cbl(inputs, outputs)
        self.pooled, self.merge = cbl(4 * outputs, outputs), cbl(2 * outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.narrow(features)
        pools = [narrow, *(functional.max_pool2d(narrow, size, 1, size // 2) for size in (5, 9, 13))]
        merged: Tensor = self.merge(torch.cat([self.aside(features), self.pooled(torch.cat(pools, 1))], 1))
        return merged


def _shuffled(first: Tensor, second: Tensor) -> Tensor:
    """Their channels, in turns. Stacking on the last axis keeps the channels-last layout, and is one copy."""
    return torch.stack([first.permute(0, 2, 3, 1), second.permute(0, 2, 3, 1)], 4).flatten(3).permute(0, 3, 1, 2)


class Shuffle(nn.Module):
    """ShuffleNetV2's unit, with PReLU. One that changes the width also halves the size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half, stride = outputs // 2, 1 if inputs == outputs else 2

        def prelu() -> nn.Module:
            return nn.PReLU(half)

        self.branch = nn.Sequential(
            cbl(inputs if stride > 1 else half, half, activation=prelu),
            cbl(half, half, 3, stride, nn.Identity, groups=half),
            cbl(half, half, activation=prelu),
        )
        self.shortcut = None
        if stride > 1:
            depthwise = cbl(inputs, inputs, 3, stride, nn.Identity, groups=inputs)
            self.shortcut = nn.Sequential(depthwise, cbl(inputs, half, activation=prelu))

    def forward(self, features: Tensor) -> Tensor:
        kept, changed = (self.shortcut(features), features) if self.shortcut else features.chunk(2, 1)
        return _shuffled(kept, self.branch(changed))


class GsConv(nn.Module):
    """Half the channels from a full convolution, and half from a depthwise one on those. With swish."""

    def __init__(
        self, inputs: int, outputs: int, size: int = 1, stride: int = 1, activation: Activation = nn.SiLU
    ) -> None:
        super().__init__()
        half = outputs // 2
        self.dense = cbl(inputs, half, size, stride, activation)
        self.depthwise = cbl(half, half, 5, 1, activation, groups=half)

    def forward(self, features: Tensor) -> Tensor:
        dense = self.dense(features)
        return _shuffled(dense, self.depthwise(dense))


class VovGscsp(nn.Module):
    """A cross-stage block whose one branch is a bottleneck of two GSConv layers."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.aside, self.narrow = cbl(inputs, half, activation=nn.SiLU), cbl(inputs, half, activation=nn.SiLU)
        self.bottleneck = nn.Sequential(GsConv(half, half), GsConv(half, half, 3, activation=nn.Identity))
        self.shortcut = cbl(half, half, activation=nn.Identity)
        self.merge = cbl(outputs, outputs, activation=nn.SiLU)

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.narrow(features)
        branches = [self.aside(features), self.bottleneck(narrow) + self.shortcut(narrow)]
        merged: Tensor = self.merge(torch.cat(branches, 1))
        return merged


class Aifi(nn.Module):
    """One transformer encoder layer over the cells of the coarsest map. Only queries and keys are told positions."""

    _HEADS = 8

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.narrow = cbl(inputs, outputs, activation=nn.Identity)
        self.query, self.key, self.value, self.attended = (nn.Linear(outputs, outputs) for _ in range(4))
        self.feed = nn.Sequential(nn.Linear(outputs, 4 * outputs), nn.GELU(), nn.Linear(4 * outputs, outputs))
        self.first_norm, self.second_norm = nn.LayerNorm(outputs), nn.LayerNorm(outputs)

    def forward(self, features: Tensor) -> Tensor:
        features = self.narrow(features)
        width, rows, columns = map(int, features.shape[1:])
        cells = features.flatten(2).transpose(1, 2)
        placed = cells + _positions(rows, columns, width).to(cells)
        query, key, value = (
            part.reshape(-1, rows * columns, self._HEADS, width // self._HEADS).transpose(1, 2)
            for part in (self.query(placed), self.key(placed), self.value(cells))
        )
        weights = (query @ key.transpose(2, 3) * (self._HEADS / width) ** 0.5).softmax(3)
        cells = self.first_norm(cells + self.attended((weights @ value).transpose(1, 2).flatten(2)))
        encoded: Tensor = self.second_norm(cells + self.feed(cells))
        return encoded.reshape(-1, rows, columns, width).permute(0, 3, 1, 2)


def _positions(rows: int, columns: int, width: int) -> Tensor:
    frequencies = 10_000 ** -(torch.arange(width // 4) / (width // 4))
    cell = torch.arange(rows * columns)[:, None]
    x, y = cell % columns * frequencies, cell // columns * frequencies
    return torch.cat([x.sin(), x.cos(), y.sin(), y.cos()], 1)
