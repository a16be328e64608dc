"""PyTorch -> ONNX."""

import io
import warnings

import torch
from torch import nn

OPSET = 17
"""The newest that the ONNX Runtime of a Jetson Xavier NX is sure to load."""


def to_onnx(model: nn.Module, shape: tuple[int, ...]) -> bytes:
    """The model's `forward` takes and gives a batch of bytes; `shape` is that of one input."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The newer exporter's output does not load on that board.
        torch.onnx.export(
            model.eval(),
            (torch.zeros((1, *shape), dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {0: "batch"}, "output": {0: "batch"}},
        )
    return file.getvalue()
