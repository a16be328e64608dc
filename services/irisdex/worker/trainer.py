"""The worker that retrains galleries and moves them to other recipes."""

from irisdex.engine.engine import LOOK_SECONDS, Engine
from irisdex.engine.rollouts.runner import THREADS
from irisdex.timers import Repeating
from irisdex.worker.queue import ROLL_OUT, TRAINING, Queue


class Trainer:
    def __init__(self, engine: Engine, queue: Queue, *, learning: bool) -> None:
        """With `learning`, a gallery retrains by itself when it has enough new samples."""
        self._engine, self._queue, self._learning = engine, queue, learning

    def run(self) -> None:
        with Repeating(LOOK_SECONDS, self._look_for_work):
            self._queue.consume(TRAINING, {ROLL_OUT: self._engine.rollouts.run_next}, THREADS, self._engine.stopping)

    def _look_for_work(self) -> None:
        self._engine.recipes.schedule(learning=self._learning)
        self._queue.send(ROLL_OUT, min(THREADS - len(self._queue.busy), self._engine.rollouts.due()))
