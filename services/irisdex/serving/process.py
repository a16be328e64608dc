"""What every one of them does: log, trace, and stop cleanly."""

import json
import logging
import os
import signal
import sys
from dataclasses import dataclass
from datetime import UTC, datetime

from irisdex.core.context import request_id
from irisdex.core.observing import OBSERVERS
from irisdex.wiring import settings


@dataclass(frozen=True, slots=True)
class Listening:
    host: str
    port: int = 0
    monitor_port: int | None = None
    tls_certificate: str | None = None
    tls_key: str | None = None

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


def become_server(name: str) -> None:
    handler = logging.StreamHandler()
    text = logging.Formatter(f"%(asctime)s {name} %(levelname)s [%(request)s] %(message)s")
    handler.setFormatter(_JsonLines(name) if settings.log_format() == "json" else text)
    handler.addFilter(_with_request)
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("irisdex").setLevel(logging.INFO)
    if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        from irisdex.serving.tracing import Tracing

        OBSERVERS.append(Tracing(name))
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))


def _with_request(record: logging.LogRecord) -> bool:
    record.request = request_id() or "-"
    return True


class _JsonLines(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "request": request_id() or None,
            "message": record.getMessage(),
        }
        exception = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        return json.dumps(fields | getattr(record, "fields", {}) | exception)
