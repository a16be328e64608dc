"""Takes the jobs that change a recipe, and sees each through to its end."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import timedelta

from irisdex.core.context import serving
from irisdex.core.errors import GalleryNotFound, IrisdexError, JobNotFound, StoreError, Unavailable
from irisdex.core.jobs import JobKind
from irisdex.core.records import GalleryRecord
from irisdex.core.rollouts import Step
from irisdex.core.stages import Ingest, Matcher
from irisdex.engine.jobs.runner import LEASE, MOST_ATTEMPTS, RETRY_AFTER
from irisdex.engine.rollouts.learning import Workshop
from irisdex.engine.rollouts.steps import Steps
from irisdex.store.rollouts import Lease
from irisdex.store.store import Store
from irisdex.timers import Repeating

log = logging.getLogger(__name__)

THREADS = 2
"""Of a server. Only one retrains, so that the other is free for a promotion or a rollback."""
_UNTRAINED = (JobKind.COMPARE, JobKind.PROMOTE)
_ALL = (JobKind.RETRAIN, *_UNTRAINED)


class RolloutRunner:
    def __init__(
        self,
        store: Store,
        matcher: Matcher,
        ingest_for: Callable[[str], Ingest],
        workshop: Workshop,
        stopping: threading.Event,
        moved: Callable[[GalleryRecord], None],
    ) -> None:
        self._store, self._parts, self._stopping = store, (store, matcher, ingest_for, workshop), stopping
        self._training, self._moved = threading.Lock(), moved

    def due(self) -> int:
        return self._store.rollouts.due(_UNTRAINED if self._training.locked() else _ALL)

    def run_next(self, job: str | None = None) -> bool:
        """This job, or any. False if none was due. A service that is down raises its error, and the job waits."""
        with ExitStack() as turn:
            if may_train := self._training.acquire(blocking=False):
                turn.callback(self._training.release)
            kinds = _ALL if may_train else _UNTRAINED
            if self._stopping.is_set() or (lease := self._store.rollouts.take(LEASE, kinds, job)) is None:
                return False
            if lease.job.kind is not JobKind.RETRAIN:
                turn.close()
            with (
                serving(lease.job.id, background=True),
                suppress(JobNotFound, GalleryNotFound),
            ):  # It was cancelled, or taken over.
                self._run(lease)
        return True

    def _run(self, lease: Lease) -> None:
        move, progress, lost = self._store.move(lease), [0, 0], threading.Event()

        def hold() -> None:
            if not self._store.rollouts.hold(lease, LEASE, *progress):
                lost.set()

        def report(done: int, total: int) -> None:
            progress[:] = done, total
            if lost.is_set():
                raise JobNotFound(f"job {lease.job.id} has ended, or is in other hands")
            if self._stopping.is_set():
                raise Unavailable("this process is stopping")

        steps = Steps(*self._parts, move, report)
        with Repeating(LEASE.total_seconds() / 8, hold):
            if lease.attempts > MOST_ATTEMPTS:
                steps.refuse(f"its process died {MOST_ATTEMPTS} times at the step {move.state.step}")
            while not move.ended:
                log.info("gallery %s: %s", lease.job.gallery, move.state.step)
                try:
                    steps.take()
                except (JobNotFound, GalleryNotFound):
                    raise
                except IrisdexError as error:
                    obliged = move.state.cause == "erasure" and move.state.step not in (Step.TRAIN, Step.GATE)
                    if obliged or isinstance(error, Unavailable | StoreError):
                        move.postpone(timedelta() if self._stopping.is_set() else RETRY_AFTER, error.code)
                        raise
                    steps.refuse(str(error))
        log.info(
            "gallery %s: %s; %s", lease.job.gallery, "moved" if move.state.promoted else "stays", move.state.reason
        )
        if move.state.promoted:
            self._moved(self._store.gallery(lease.gallery))
