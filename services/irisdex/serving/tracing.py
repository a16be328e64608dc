"""OpenTelemetry traces, sent by OTLP over HTTP as the standard OTEL_ variables say.

A span holds no error's message, since that may quote a subject's id.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode, get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from irisdex.core.context import request_id
from irisdex.core.observing import Observer, Request

_PROPAGATOR = TraceContextTextMapPropagator()


class Tracing(Observer):
    def __init__(self, service: str) -> None:
        provider = TracerProvider(
            resource=Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME") or f"irisdex-{service}"})
        )
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = provider.get_tracer("irisdex")

    def stage(self, name: str) -> AbstractContextManager[object]:
        """Only within a request: the clocks that look for work would bury those."""
        if not get_current_span().is_recording():
            return nullcontext()
        return self._tracer.start_as_current_span(name, record_exception=False, set_status_on_exception=False)

    @contextmanager
    def request(self, request: Request, headers: Mapping[str, str]) -> Iterator[None]:
        parent = _PROPAGATOR.extract(headers)
        with self._tracer.start_as_current_span(
            request.name, parent, SpanKind.SERVER, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield
            finally:
                span.update_name(request.name)
                span.set_attributes({"irisdex.request": request_id(), "irisdex.outcome": request.outcome})
                span.set_status(StatusCode.ERROR if request.failed else StatusCode.UNSET)

    def headers(self) -> Mapping[str, str]:
        _PROPAGATOR.inject(headers := dict[str, str]())
        return headers
