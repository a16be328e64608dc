"""The tasks, and the clock that keeps them coming."""

import time
from collections.abc import Callable

from irisdex.engine.engine import LOOK_SECONDS, PURGE_SECONDS, Engine
from irisdex.timers import Repeating
from irisdex.worker.queue import CLASSIFY, JOBS, PURGE, WORK, Queue

_TURN_SECONDS = 20
"""How long one task goes on taking chunks before it lets other tasks have its thread."""


class Worker:
    def __init__(self, engine: Engine, queue: Queue, threads: int) -> None:
        self._engine, self._queue, self._threads = engine, queue, threads
        self._stopping = engine.stopping

    def run(self) -> None:
        """Until the process is told to stop. The chunks in hand are finished first."""
        tasks: dict[str, Callable[[], object]] = {
            WORK: self._work,
            CLASSIFY: self._engine.classifiers.retrain,
            PURGE: self._engine.purge,
        }
        purging = Repeating(PURGE_SECONDS, lambda: self._queue.send(PURGE), at_once=True)
        with Repeating(LOOK_SECONDS, self._look_for_work), purging:
            self._queue.consume(JOBS, tasks, self._threads, self._stopping)

    def _look_for_work(self) -> None:
        """Finds work whose worker has died, or whose message Redis has lost."""
        if idle := self._threads - len(self._queue.busy):
            self._queue.send(WORK, min(idle, self._engine.runner.due()))
            self._queue.send(CLASSIFY, int(self._engine.classifiers.due()))

    def _work(self) -> None:
        until = time.monotonic() + _TURN_SECONDS
        while not self._stopping.is_set() and self._engine.runner.run_next():
            if time.monotonic() > until:
                self._queue.send(WORK)
                return
