"""Building blocks of both networks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def convolution(
    inputs: int, outputs: int, size: int = 3, stride: int | tuple[int, int] = 1, dilation: int = 1
) -> nn.Sequential:
    padding = (size - 1) // 2 * dilation - (stride == 3)  # A stride of three reads the middle one of each three.
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(convolution(width, width), *list(convolution(width, width, dilation=dilation))[:2])

    def forward(self, features: Tensor) -> Tensor:
        refined: Tensor = self.body(features)
        return (features + refined).relu()


class Mirrored(nn.Module):
    """Ties weights so that mirroring a layer's input mirrors its output, with each channel and its twin exchanged.

    `outputs` and `inputs` give the twin of each channel. Without `inputs`, it ties one value for each channel.
    """

    def __init__(self, outputs: Sequence[int], inputs: Sequence[int] = ()) -> None:
        super().__init__()
        self.outputs = nn.Buffer(torch.tensor(outputs), persistent=False)
        self.inputs = nn.Buffer(torch.tensor(inputs), persistent=False)

    def forward(self, weights: Tensor) -> Tensor:
        twins = weights.index_select(0, self.outputs)
        return (weights + (twins.index_select(1, self.inputs).flip(3) if weights.ndim > 1 else twins)) / 2
