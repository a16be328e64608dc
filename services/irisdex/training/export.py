"""PyTorch -> ONNX."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

OPSET = 17
"""The newest that the ONNX Runtime of a Jetson Xavier NX is sure to load."""


def to_onnx(model: nn.Module, shape: tuple[int, ...]) -> bytes:
    """The model's `forward` takes a batch of bytes; `shape` is that of one input."""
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


def halved(model: bytes) -> bytes:
    """With its weights stored as float16. They are widened again when it is loaded, so it runs as before."""
    loaded = onnx.load_from_string(model)
    for weights in loaded.graph.initializer:
        if weights.data_type == TensorProto.FLOAT and len(weights.dims) > 1:
            name = weights.name
            weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights).astype(np.float16), f"{name}.half"))
            loaded.graph.node.insert(0, helper.make_node("Cast", [weights.name], [name], to=TensorProto.FLOAT))
    return bytes(loaded.SerializeToString())
