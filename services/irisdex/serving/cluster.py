"""A gRPC service, a worker or a trainer."""

import logging
import threading

from irisdex.rpc.server import Server
from irisdex.rpc.trust import Trust
from irisdex.serving.monitor import monitor
from irisdex.serving.process import Listening
from irisdex.wiring import settings

log = logging.getLogger(__name__)


def serve_stage(name: str, listening: Listening) -> None:
    from irisdex.wiring.services import SERVICES

    trust = Trust(settings.cluster_secret())
    service = SERVICES[name](trust)
    server = Server(listening.address(listening.port), trust, service.check)
    service.add_to(server.grpc)
    monitor(listening, lambda: server.healthy, service.gauges)
    with server:
        log.info("listening on %s", listening.address(server.port))
        threading.Event().wait()


def serve_worker(listening: Listening, threads: int) -> None:
    from irisdex.serving.queued import queued_engine
    from irisdex.worker.worker import Worker

    with queued_engine() as (engine, queue):
        monitor(listening, lambda: queue.consuming)
        Worker(engine, queue, threads).run()


def serve_trainer(listening: Listening, *, learning: bool) -> None:
    from irisdex.serving.queued import queued_engine
    from irisdex.worker.trainer import Trainer

    settings.training_effort()
    with queued_engine() as (engine, queue):
        monitor(listening, lambda: queue.consuming)
        Trainer(engine, queue, learning=learning).run()
