"""The calling side: replicas, deadlines and request ids."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Generic, TypeVar

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from irisdex.core.context import BACKGROUND_HEADER, REQUEST_ID_HEADER, in_background, request_id, seconds_left
from irisdex.core.errors import IrisdexError, Unavailable
from irisdex.core.limits import MAX_IMAGE_BYTES
from irisdex.core.observing import onward_headers
from irisdex.rpc.errors import from_status
from irisdex.rpc.trust import PEER_NAME, Trust

Stub = TypeVar("Stub")
Request = TypeVar("Request")
Response = TypeVar("Response")

MESSAGE_LIMIT = ("grpc.max_receive_message_length", MAX_IMAGE_BYTES + 2**20)
_OPTIONS = (
    MESSAGE_LIMIT,
    ("grpc.ssl_target_name_override", PEER_NAME),
    ("grpc.enable_http_proxy", 0),
    ("grpc.lb_policy_name", "round_robin"),  # Over the addresses of one name.
    ("grpc.dns_min_time_between_resolutions_ms", 1000),  # A container that restarts may have a new address.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A replica that hangs is dropped in time for another to answer.
    ("grpc.min_reconnect_backoff_ms", 3000),  # Despite its name, how long a connection may take to open.
    ("grpc.keepalive_time_ms", 3000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
)


def channel(address: str, trust: Trust) -> grpc.Channel:
    return grpc.secure_channel(address, trust.as_client(), _OPTIONS)


def check_health(address: str, trust: Trust) -> None:
    with channel(address, trust) as opened:
        try:
            stub: Any = health_pb2_grpc.HealthStub(opened)
            answer = stub.Check(health_pb2.HealthCheckRequest(), timeout=5)
        except grpc.RpcError as failure:
            raise from_status(address, failure) from None
    if answer.status != health_pb2.HealthCheckResponse.SERVING:
        raise Unavailable(f"{address} answers, but cannot do its work: its log says why")


class Replicas(Generic[Stub]):
    """Copies of one service. No call changes anything, so any may be sent again."""

    def __init__(self, name: str, addresses: Sequence[str], trust: Trust, stub: Callable[[grpc.Channel], Stub]) -> None:
        self._name, self._turns = name, count()
        self.stubs = [stub(channel(address, trust)) for address in addresses]

    def call(
        self, method: "Callable[[Stub], grpc.UnaryUnaryMultiCallable[Request, Response]]", request: Request
    ) -> Response:
        """Each replica takes its turn, and the next stands in for one that cannot answer."""
        first = next(self._turns) % len(self.stubs)
        *others, last = self.stubs[first:] + self.stubs[:first]
        for stub in others:
            try:
                return self.call_one(method(stub), request)
            except IrisdexError as error:
                if not error.ends_batch:
                    raise
        return self.call_one(method(last), request)

    def call_one(self, method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request) -> Response:
        try:
            metadata = (REQUEST_ID_HEADER, request_id()), (BACKGROUND_HEADER, "1" * in_background()), *onward_headers()
            return method(request, timeout=seconds_left(), metadata=metadata)
        except grpc.RpcError as failure:
            raise from_status(self._name, failure) from None
