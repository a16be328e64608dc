"""PyTorch -> ONNX, and back."""

import io
import warnings
from typing import TypeVar

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from irisdex.core.errors import InvalidRecipe

M = TypeVar("M", bound=nn.Module)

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


def from_onnx(model: M, exported: bytes, shape: tuple[int, ...]) -> M:
    """The inverse of `to_onnx`. Export folds each batch norm into its convolution, and there it stays."""
    graph = onnx.load_from_string(exported).graph
    convolutions: list[nn.Conv2d] = []
    weights = {each.name: torch.from_numpy(numpy_helper.to_array(each).copy()) for each in graph.initializer}
    hooks = []
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.BatchNorm2d):
                setattr(parent, name, nn.Identity())
            elif isinstance(layer, nn.Conv2d):
                hooks.append(layer.register_forward_pre_hook(lambda layer, _: convolutions.append(layer)))
    model.eval()(torch.zeros((1, *shape), dtype=torch.uint8))  # To learn the order in which they run.
    for hook in hooks:
        hook.remove()
    try:
        for layer, node in zip(convolutions, (node for node in graph.node if node.op_type == "Conv"), strict=True):
            kernel, *bias = (weights[name] for name in node.input[1:])
            layer.weight = nn.Parameter(kernel.view(layer.weight.shape))
            layer.bias = nn.Parameter(bias[0]) if bias else None
        for name, parameter in model.named_parameters(recurse=False):
            parameter.data = weights[name]
    except (ValueError, KeyError, RuntimeError) as error:
        raise InvalidRecipe("the recipe's networks are not those that this irisdex trains") from error
    return model


def halved(model: bytes) -> bytes:
    """With its weights stored as float16. They are widened again when it is loaded, so it runs as before."""
    loaded = onnx.load_from_string(model)
    for weights in loaded.graph.initializer:
        if weights.data_type == TensorProto.FLOAT and len(weights.dims) > 1:
            name = weights.name
            weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights).astype(np.float16), f"{name}.half"))
            loaded.graph.node.insert(0, helper.make_node("Cast", [weights.name], [name], to=TensorProto.FLOAT))
    return bytes(loaded.SerializeToString())
