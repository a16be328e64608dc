"""Models run in this process."""

import os
from collections.abc import Mapping
from typing import Any, cast

from numpy.typing import NDArray

from irisdex.core.arrays import Bytes
from irisdex.core.errors import InvalidRecipe


class OnnxSession:
    """Each call uses one core: the models are so small that running many images side by side is faster."""

    def __init__(self, model: bytes, beside: Mapping[str, bytes] = {}) -> None:
        """`beside` has the files that the model keeps weights in."""
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        if beside:
            files = list(beside.values())
            options.add_external_initializers_from_files_in_memory(list(beside), files, list(map(len, files)))
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise InvalidRecipe(f"a model of the recipe cannot be loaded: {error}") from error
        self._input = self._session.get_inputs()[0].name

    def run(self, batch: Bytes) -> NDArray[Any]:
        return cast(NDArray[Any], self._session.run(None, {self._input: batch})[0])
