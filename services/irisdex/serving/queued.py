"""A cluster's engine, which hands its long work to Celery."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from irisdex.engine.engine import Engine
from irisdex.wiring import settings
from irisdex.wiring.cluster import cluster_engine
from irisdex.worker.queue import CLASSIFY, ROLL_OUT, WORK, Queue

_WORKERS_WOKEN = 8


@contextmanager
def queued_engine() -> Iterator[tuple[Engine, Queue]]:
    queue = Queue(settings.redis_url())
    with closing(cluster_engine()) as engine:
        engine.jobs.wake = lambda: queue.send(WORK, _WORKERS_WOKEN)
        engine.classifiers.wake = lambda: queue.send(CLASSIFY)
        engine.recipes.wake = lambda: queue.send(ROLL_OUT)
        yield engine, queue
