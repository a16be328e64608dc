"""The REST API, with everything else in the same process or with nothing else."""

import logging
import socket
import ssl
from contextlib import closing

import uvicorn

from irisdex.core.context import DEADLINE_SECONDS
from irisdex.core.errors import InvalidArgument
from irisdex.core.limits import MAX_FRAME_BYTES
from irisdex.engine.engine import PURGE_SECONDS, Engine
from irisdex.gateway.app import create_app
from irisdex.serving.process import Listening
from irisdex.timers import Repeating
from irisdex.wiring import settings
from irisdex.wiring.embedded import open_embedded

log = logging.getLogger(__name__)

_LOOK_SECONDS = 2
_WORKERS_WOKEN = 8


def serve_everything(folder: str, listening: Listening) -> None:
    inbox = None
    if settings.optional("S3_INBOX"):
        from irisdex.wiring import cluster

        inbox = cluster.inbox()
    engine, matcher = open_embedded(folder, inbox)

    def run_jobs() -> None:
        while not working.stopping and engine.runner.due() and engine.runner.run_next():
            pass

    working = Repeating(_LOOK_SECONDS, run_jobs, at_once=True)
    engine.jobs.wake = working.wake
    retraining = Repeating(_LOOK_SECONDS, engine.classifiers.retrain, at_once=True)
    engine.classifiers.wake = retraining.wake
    following, purging = (
        Repeating(_LOOK_SECONDS, matcher.follow, at_once=True),
        Repeating(PURGE_SECONDS, engine.purge, at_once=True),
    )
    with closing(engine), working, retraining, following, purging:
        try:
            engine.check()  # Loads the models and the kernels, which the first request would otherwise wait for.
            _listen(engine, listening)
        finally:
            engine.classifiers.stopping.set()


def serve_gateway(listening: Listening) -> None:
    from irisdex.wiring.cluster import cluster_engine
    from irisdex.worker.queue import RETRAIN, WORK, Queue

    queue = Queue(settings.url("REDIS_URL", "redis", "rediss"))
    with closing(cluster_engine()) as engine:
        engine.jobs.wake = lambda: queue.send(WORK, _WORKERS_WOKEN)
        engine.classifiers.wake = lambda: queue.send(RETRAIN)
        _listen(engine, listening)


def _listen(engine: Engine, listening: Listening) -> None:
    config = uvicorn.Config(
        create_app(engine),
        log_config=None,
        access_log=False,  # It would hold subjects' ids.
        server_header=False,
        ws="websockets-sansio",
        ws_max_size=MAX_FRAME_BYTES,
        ws_per_message_deflate=False,
        timeout_keep_alive=75,  # Longer than clients and proxies keep an idle connection, so that they close it first.
        timeout_graceful_shutdown=round(DEADLINE_SECONDS),
        ssl_certfile=listening.tls_certificate,
        ssl_keyfile=listening.tls_key,
    )
    try:
        config.load()
        family = socket.AF_INET6 if ":" in listening.host else socket.AF_INET
        listener = socket.create_server((listening.host, listening.port), family=family)
    except (OSError, ssl.SSLError) as error:
        raise InvalidArgument(f"cannot listen on {listening.address(listening.port)}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if made := engine.administration.ensure_admin(settings.optional("ADMIN_KEY")):
        print(f"The admin key, which is shown only this once: {made}", flush=True)
    log.info("listening on %s://%s", "https" if config.is_ssl else "http", listening.address(listener.getsockname()[1]))
    uvicorn.Server(config).run([listener])
