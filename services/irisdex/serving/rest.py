"""The REST API, with everything else in the same process or with nothing else."""

import logging
import socket
import ssl
from contextlib import ExitStack, closing

import uvicorn

from irisdex.core.context import DEADLINE_SECONDS
from irisdex.core.errors import InvalidArgument
from irisdex.core.limits import MAX_FRAME_BYTES
from irisdex.engine.engine import LOOK_SECONDS, PURGE_SECONDS, Engine
from irisdex.engine.rollouts.runner import THREADS
from irisdex.environment import setting
from irisdex.gateway.app import create_app
from irisdex.serving.metrics import Gauges
from irisdex.serving.monitor import monitor
from irisdex.serving.process import Listening
from irisdex.timers import Repeating
from irisdex.wiring.embedded import open_embedded

log = logging.getLogger(__name__)


def serve_everything(folder: str, listening: Listening, *, learning: bool) -> None:
    inbox = None
    if setting("S3_INBOX"):
        from irisdex.wiring import cluster

        inbox = cluster.inbox()
    sessions = None
    if address := setting("TRITON"):
        from irisdex.inference.triton import Triton

        sessions = Triton(address).session
    engine, matcher = open_embedded(folder, inbox, sessions)

    def run_jobs() -> None:
        while not working.stopping and engine.runner.due() and engine.runner.run_next():
            pass

    working = Repeating(LOOK_SECONDS, run_jobs, at_once=True)
    engine.jobs.wake = working.wake
    classifying = Repeating(LOOK_SECONDS, engine.classifiers.retrain, at_once=True)
    engine.classifiers.wake = classifying.wake
    rolling = [
        Repeating(LOOK_SECONDS, lambda: engine.rollouts.due() and engine.rollouts.run_next()) for _ in range(THREADS)
    ]
    engine.recipes.wake = rolling[0].wake
    clocks = (
        Repeating(LOOK_SECONDS, matcher.follow, at_once=True),
        Repeating(LOOK_SECONDS, lambda: engine.recipes.schedule(learning=learning)),
        Repeating(PURGE_SECONDS, engine.purge, at_once=True),
    )
    with closing(engine), ExitStack() as running:
        for each in (working, classifying, *rolling, *clocks):
            running.enter_context(each)
        running.callback(engine.stopping.set)
        engine.check()  # Loads the models and the kernels, which the first request would otherwise wait for.
        _listen(engine, listening, matcher.gauges)


def serve_gateway(listening: Listening) -> None:
    from irisdex.serving.queued import queued_engine

    with queued_engine() as (engine, _):
        _listen(engine, listening)


def _listen(engine: Engine, listening: Listening, *gauges: Gauges) -> None:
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
    if made := engine.administration.ensure_admin(setting("ADMIN_KEY")):
        print(f"The admin key, which is shown only this once: {made}", flush=True)
    monitor(listening, lambda: not engine.readiness.fault(), engine.gauges, *gauges)
    log.info("listening on %s://%s", "https" if config.is_ssl else "http", listening.address(listener.getsockname()[1]))
    uvicorn.Server(config).run([listener])
