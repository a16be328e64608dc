"""Models run by NVIDIA Triton."""

from typing import Any, cast

import grpc
from numpy.typing import NDArray
from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException

from irisdex.core.arrays import Bytes
from irisdex.core.context import request_id, seconds_left
from irisdex.core.errors import Unavailable
from irisdex.core.observing import stage
from irisdex.inference.repository import version_of

_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


class Triton:
    def __init__(self, address: str) -> None:
        self._client = triton.InferenceServerClient(address, channel_args=_OPTIONS)

    def session(self, role: str, recipe: str) -> "TritonSession":
        return TritonSession(self._client, role, version_of(recipe))

    def check(self, role: str) -> None:
        try:
            if not self._client.is_model_ready(role, client_timeout=2):
                raise Unavailable(f"Triton has not loaded the {role}")
        except InferenceServerException as error:
            raise Unavailable(f"Triton gave no answer ({error})") from error


class TritonSession:
    def __init__(self, client: triton.InferenceServerClient, model: str, version: str) -> None:
        self._client, self._model, self._version = client, model, version

    def run(self, batch: Bytes) -> NDArray[Any]:
        tensor = triton.InferInput("input", batch.shape, "UINT8")
        tensor.set_data_from_numpy(batch)
        try:
            with stage("triton"):
                result = self._client.infer(
                    self._model, [tensor], self._version, request_id=request_id(), client_timeout=seconds_left()
                )
        except InferenceServerException as error:
            lacking = error.status() == str(grpc.StatusCode.NOT_FOUND)
            advice = ": check that `irisdex triton-models --follow` runs, and that Triton polls its folder" * lacking
            raise Unavailable(f"Triton did not run the {self._model} ({error}){advice}") from error
        return cast(NDArray[Any], result.as_numpy("output"))
