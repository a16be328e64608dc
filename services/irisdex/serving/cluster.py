"""A gRPC service, a worker or a trainer."""

import logging
import threading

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
    from irisdex.serving.queued import queued_engine
    from irisdex.worker.worker import Worker

    with queued_engine() as (engine, queue):
        Worker(engine, queue, threads).run()


def serve_trainer(*, learning: bool) -> None:
    from irisdex.serving.queued import queued_engine
    from irisdex.worker.trainer import Trainer

    settings.training_effort()
    with queued_engine() as (engine, queue):
        Trainer(engine, queue, learning=learning).run()
