"""Triton's `onnxruntime` backend, for the build of Triton that comes as a wheel and lacks it.

Triton loads this file in its Python backend. It runs each dynamic batch as one call, as the native backend does.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = Path(arguments["model_repository"], arguments["model_version"], "model.onnx")
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def execute(self, requests: list[Any]) -> list[Any]:
        # Tensors cross by DLPack: this build's NumPy bridge predates NumPy 2, and silently gives empty arrays.
        batches = [np.from_dlpack(triton.get_input_tensor_by_name(request, "input")) for request in requests]
        (output,) = self._session.run(None, {"input": np.concatenate(batches)})
        parts = np.split(output, np.cumsum([len(batch) for batch in batches[:-1]], dtype=int))
        return [triton.InferenceResponse([triton.Tensor.from_dlpack("output", part.copy())]) for part in parts]
