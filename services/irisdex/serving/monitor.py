"""A port for probes and for Prometheus. It asks for no key, and so tells nothing about any person."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from irisdex.core.errors import InvalidArgument
from irisdex.core.observing import OBSERVERS
from irisdex.serving.metrics import Gauges, Metrics
from irisdex.serving.process import Listening


def monitor(listening: Listening, ready: Callable[[], bool], *gauges: Gauges) -> None:
    """From now on, if a port has been given."""
    if listening.monitor_port is None:
        return
    metrics = Metrics()
    metrics.gauges += [lambda: {"ready": float(ready())}, *gauges]

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status = {"/metrics": 200, "/healthz": 200}.get(self.path, 404)
            if self.path == "/readyz":
                status = 200 if ready() else 503
            body = generate_latest(metrics.registry) if self.path == "/metrics" else b""
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", CONTENT_TYPE_LATEST)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in listening.host else socket.AF_INET

    try:
        server = Server((listening.host, listening.monitor_port), Handler)
    except OSError as error:
        raise InvalidArgument(f"cannot listen on {listening.address(listening.monitor_port)}: {error}") from error
    OBSERVERS.append(metrics)
    threading.Thread(target=server.serve_forever, daemon=True).start()
