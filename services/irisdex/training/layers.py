"""Building blocks of both networks."""

from torch import Tensor, nn


def convolution(
    inputs: int, outputs: int, size: int = 3, stride: int | tuple[int, int] = 1, dilation: int = 1
) -> nn.Sequential:
    padding = (size - 1) // 2 * dilation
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
