"""The answering side: health, deadlines, request ids, back-pressure and a graceful stop."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from typing import Any, Self

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from irisdex.core.context import BACKGROUND_HEADER, DEADLINE_SECONDS, REQUEST_ID_HEADER, in_background, serving
from irisdex.core.errors import InvalidArgument, IrisdexError, Unavailable
from irisdex.core.limits import MAX_VIDEO_SECONDS
from irisdex.core.observing import Request, answering
from irisdex.parallel import cores, give_way
from irisdex.rpc.calling import MESSAGE_LIMIT
from irisdex.rpc.errors import abort
from irisdex.rpc.trust import Trust
from irisdex.timers import Repeating

log = logging.getLogger(__name__)

_CHECK_SECONDS = 2
_WAITING_PER_THREAD = 8
_OPTIONS = (
    MESSAGE_LIMIT,
    ("grpc.so_reuseport", 0),  # Or a second service could take the same port, and half of the calls.
    ("grpc.http2.min_ping_interval_without_data_ms", 2000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.max_connection_age_ms", 300_000),  # Callers then look the name up again, and find new replicas.
)


class Server:
    """It serves while it is entered. On the way out it takes no new call, and finishes those that it has."""

    def __init__(
        self,
        address: str,
        trust: Trust,
        check: Callable[[], object],
        threads: int | None = None,
    ) -> None:
        """It is healthy while `check` raises nothing."""
        threads = threads or max(8, 2 * cores())
        self.grpc = grpc.server(
            ThreadPoolExecutor(threads),
            interceptors=[_Guard(ThreadPoolExecutor(threads, initializer=give_way))],
            options=_OPTIONS,
            maximum_concurrent_rpcs=threads * _WAITING_PER_THREAD,
        )
        self._health, self._check, self._running = health.HealthServicer(), check, ExitStack()
        self._set_health(False)
        try:
            self.port = self.grpc.add_secure_port(address, trust.as_server())
        except RuntimeError as error:
            raise Unavailable(f"cannot listen: {error}") from error

    def __enter__(self) -> Self:
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self.grpc)
        self.grpc.start()
        self._running.enter_context(Repeating(_CHECK_SECONDS, self._update_health, at_once=True))
        return self

    def __exit__(self, *_: object) -> None:
        self._health.enter_graceful_shutdown()
        self.grpc.stop(DEADLINE_SECONDS).wait()
        self._running.close()

    def _update_health(self) -> None:
        healthy = False
        try:
            self._check()
            healthy = True
        finally:
            self._set_health(healthy)

    def _set_health(self, healthy: bool) -> None:
        self.healthy, statuses = healthy, health_pb2.HealthCheckResponse
        self._health.set("", statuses.SERVING if healthy else statuses.NOT_SERVING)


class _Guard(grpc.ServerInterceptor):
    def __init__(self, background: ThreadPoolExecutor) -> None:
        self._background = background

    def intercept_service(
        self, continuation: Callable[[Any], Any], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        handler, method = continuation(handler_call_details), handler_call_details.method
        if handler is None or not method.startswith("/irisdex."):
            return handler
        metadata = {name: str(value) for name, value in handler_call_details.invocation_metadata}

        def unary(request: Any, context: grpc.ServicerContext) -> Any:
            with _guarded(method, metadata, context, DEADLINE_SECONDS):
                if in_background():
                    return self._background.submit(copy_context().run, handler.unary_unary, request, context).result()
                return handler.unary_unary(request, context)

        def stream(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            with _guarded(method, metadata, context, MAX_VIDEO_SECONDS):
                # Nothing else would take back the thread of a caller who falls silent.
                if (context.time_remaining() or math.inf) > MAX_VIDEO_SECONDS + 1:
                    raise InvalidArgument(f"a stream needs a deadline of at most {MAX_VIDEO_SECONDS} seconds")
                yield from handler.stream_stream(requests, context)

        codecs = handler.request_deserializer, handler.response_serializer
        if handler.request_streaming:
            return grpc.stream_stream_rpc_method_handler(stream, *codecs)
        return grpc.unary_unary_rpc_method_handler(unary, *codecs)


@contextmanager
def _guarded(method: str, metadata: Mapping[str, str], context: grpc.ServicerContext, most: float) -> Iterator[None]:
    request, seconds = Request(method.rpartition(".")[2]), min(context.time_remaining() or most, most)
    with (
        serving(metadata.get(REQUEST_ID_HEADER, ""), seconds, background=bool(metadata.get(BACKGROUND_HEADER))),
        answering(request, metadata),
    ):
        try:
            yield
        except IrisdexError as error:
            request.outcome, request.failed = error.code, error.ends_batch
            # A message about an input may quote a file's name, which may be a person's.
            log.info("%s: %s", method, error if error.ends_batch else error.code)
            abort(context, error)
        except Exception:
            request.outcome, request.failed = IrisdexError.code, context.is_active()
            if request.failed:  # A stream whose caller has gone ends with an error too.
                log.exception("%s failed", method)
            abort(context, Unavailable(f"{method} failed"))
