"""What every one of them does: log, and stop cleanly."""

import logging
import signal
import sys
from dataclasses import dataclass

from irisdex.core.context import request_id


@dataclass(frozen=True, slots=True)
class Listening:
    host: str
    port: int
    health_port: int | None = None
    tls_certificate: str | None = None
    tls_key: str | None = None

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


def become_server(name: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(f"%(asctime)s {name} %(levelname)s [%(request)s] %(message)s"))
    handler.addFilter(_with_request)
    logging.basicConfig(handlers=[handler])
    logging.getLogger("irisdex").setLevel(logging.INFO)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))


def _with_request(record: logging.LogRecord) -> bool:
    record.request = request_id() or "-"
    return True
