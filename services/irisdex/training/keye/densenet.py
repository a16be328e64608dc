"""ImageNet's DenseNet-201, cut short, as an ONNX graph whose weights are places in the published file.

Keras lists 707 layers without the classifier: seven for each dense layer, and a last normalisation and ReLU. Without
the last 58, which are those two and eight dense layers, it ends after dense layer 24 of the fourth block.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from irisdex.encoding.crop import CROP
from irisdex.recipes.downloads import DENSENET
from irisdex.training.export import OPSET

BLOCKS = (6, 12, 48, 24)
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_IR_VERSION = 8


class Graph:
    def __init__(self, safetensors: bytes) -> None:
        self._start = 8 + int.from_bytes(safetensors[:8], "little")
        self._tensors = json.loads(safetensors[8 : self._start])
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[TensorProto] = []

    def blocks(self, count: int = len(BLOCKS)) -> str:
        """The output of the last of so many dense blocks. At 300x300 the four are 75, 37, 18 and 9 cells across."""
        pixels = self.node("Cast", "input", to=TensorProto.FLOAT)
        mean, deviation = (
            self.constant(255 * np.array(each, np.float32).reshape(3, 1, 1)) for each in (_MEAN, _DEVIATION)
        )
        features = self._convolution(self.node("Div", self.node("Sub", pixels, mean), deviation), "conv0", stride=2)
        features = self.node(
            "MaxPool", self._normal(features, "norm0"), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4
        )
        for block, layers in enumerate(BLOCKS[:count], 1):
            if block > 1:
                # Pooling before the 1x1 convolution gives the same values for a quarter of the work.
                features = self._normal(features, f"transition{block - 1}.norm")
                features = self.node("AveragePool", features, kernel_shape=[2, 2], strides=[2, 2])
                features = self._convolution(features, f"transition{block - 1}.conv")
            for layer in (f"denseblock{block}.denselayer{number + 1}" for number in range(layers)):
                narrow = self._convolution(self._normal(features, f"{layer}.norm1"), f"{layer}.conv1")
                grown = self._convolution(self._normal(narrow, f"{layer}.norm2"), f"{layer}.conv2")
                features = self.node("Concat", features, grown, axis=1)
        return features

    def projected(self, features: str, weights: NDArray[Any]) -> str:
        """Each cell's channels times `weights`, which are (outputs, channels) and are kept as float16."""
        stored = self.constant(weights.astype(np.float16)[..., None, None])
        return self.node("Conv", features, self.node("Cast", stored, to=TensorProto.FLOAT))

    def model(self, output: str) -> bytes:
        """It gives that output, flattened."""
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Flatten", [output], ["output"])],
            "densenet",
            [helper.make_tensor_value_info("input", TensorProto.UINT8, ["batch", 3, CROP, CROP])],
            [helper.make_tensor_value_info("output", TensorProto.FLOAT, ["batch", "values"])],
            self._weights,
        )
        opsets = [helper.make_opsetid("", OPSET)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString())

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(kind, inputs, [name := f"n{len(self._nodes)}"], **attributes))
        return name

    def constant(self, values: NDArray[Any]) -> str:
        self._weights.append(numpy_helper.from_array(values, name := f"w{len(self._weights)}"))
        return name

    def _convolution(self, features: str, layer: str, stride: int = 1) -> str:
        padding = self._tensors[f"features.{layer}.weight"]["shape"][2] // 2
        return self.node("Conv", features, self._published(f"{layer}.weight"), strides=[stride] * 2, pads=[padding] * 4)

    def _normal(self, features: str, layer: str) -> str:
        parts = (self._published(f"{layer}.{part}") for part in ("weight", "bias", "running_mean", "running_var"))
        return self.node("Relu", self.node("BatchNormalization", features, *parts))

    def _published(self, name: str) -> str:
        fields: Mapping[str, Any] = self._tensors[f"features.{name}"]
        first, last = fields["data_offsets"]
        tensor = TensorProto(
            name=f"w{len(self._weights)}", dims=fields["shape"], data_type=TensorProto.FLOAT, data_location="EXTERNAL"
        )
        for key, value in {"location": DENSENET.file, "offset": self._start + first, "length": last - first}.items():
            tensor.external_data.add(key=key, value=str(value))
        self._weights.append(tensor)
        return tensor.name
