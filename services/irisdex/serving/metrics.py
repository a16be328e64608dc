"""Prometheus metrics."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily

from irisdex.core.errors import IrisdexError
from irisdex.core.observing import Observer, Request

Gauges = Callable[[], Mapping[str, float]]
"""By the names below."""

_GAUGES = {
    "ready": "1 while the process can do its work.",
    "queued_chunks": "Chunks of jobs that are waiting for a worker.",
    "queued_rollouts": "Retrainings and changes of recipe that are waiting for a trainer.",
    "loose_blobs": "Images that are about to be written, or that are waiting to be deleted.",
    "open_reviews": "Pairs of subjects that are waiting for an operator.",
    "last_backup_timestamp_seconds": "When the last backup was taken, or else when the store was made.",
    "index_samples": "Samples in this matcher's memory.",
    "index_lag_revisions": "Writes that this matcher has yet to load. A search makes it catch up first.",
}
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics(Observer):
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self.gauges: list[Gauges] = []
        stages = Histogram("irisdex_stage_seconds", "Time in a stage.", ["stage"], buckets=_SECONDS, registry=registry)
        self._stages = cache(stages.labels)
        self._times = Histogram(
            "irisdex_request_seconds", "Time to answer.", ["action"], buckets=_SECONDS, registry=registry
        )
        self._requests = Counter("irisdex_requests", "Answers.", ["action", "outcome", "failed"], registry=registry)
        self._decisions = Counter("irisdex_decisions", "Jobs' too.", ["action", "decision"], registry=registry)
        self._retakes = Counter("irisdex_retakes", "Reasons for a retake.", ["action", "reason"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def stage(self, name: str) -> AbstractContextManager[object]:
        return self._stages(name).time()

    @contextmanager
    def request(self, request: Request, headers: Mapping[str, str]) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self._times.labels(request.name).observe(time.perf_counter() - started)
            self._requests.labels(request.name, request.outcome, str(request.failed).lower()).inc()

    def decided(self, action: str, decision: str, reasons: Iterable[str]) -> None:
        self._decisions.labels(action, decision).inc()
        for reason in reasons if decision == "retake" else ():
            self._retakes.labels(action, reason).inc()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Those that cannot be read in an outage are left out."""
        for read in self.gauges:
            with suppress(IrisdexError):
                yield from (GaugeMetricFamily(f"irisdex_{name}", _GAUGES[name], at) for name, at in read().items())
