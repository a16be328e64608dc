"""A gRPC service, or a worker."""

import logging
import threading
from contextlib import closing

from irisdex.rpc.server import Server
from irisdex.rpc.trust import Trust
from irisdex.serving.process import Listening
from irisdex.wiring import settings

log = logging.getLogger(__name__)


def serve_stage(name: str, listening: Listening) -> None:
    from irisdex.wiring.services import SERVICES

    trust = Trust(settings.cluster_secret())
    add_to, check = SERVICES[name](trust)
    health_address = None if listening.health_port is None else listening.address(listening.health_port)
    server = Server(listening.address(listening.port), trust, check, health_address)
    add_to(server.grpc)
    with server:
        log.info("listening on %s", listening.address(server.port))
        threading.Event().wait()


def serve_worker(threads: int) -> None:
    from irisdex.wiring.cluster import cluster_engine
    from irisdex.worker.queue import Queue
    from irisdex.worker.worker import Worker

    queue = Queue(settings.url("REDIS_URL", "redis", "rediss"))
    with closing(cluster_engine()) as engine:
        Worker(engine, queue, threads).run()
