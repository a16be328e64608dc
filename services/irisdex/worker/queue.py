"""The broker, as both the gateway and the workers see it."""

import logging
from collections.abc import Callable, Mapping
from threading import Event, get_ident

from celery import Celery, signals
from kombu.exceptions import OperationalError

from irisdex.core.errors import IrisdexError, Unavailable

log = logging.getLogger(__name__)

WORK = "irisdex.work"
CLASSIFY = "irisdex.classify"
PURGE = "irisdex.purge"
ROLL_OUT = "irisdex.roll_out"
JOBS, TRAINING = "irisdex", "irisdex-training"
"""The queues. Retraining has its own, so that it can never keep a batch job waiting."""


class Queue:
    def __init__(self, redis_url: str) -> None:
        self.consuming = False
        self.busy: set[int] = set()
        """The threads that have a task in hand."""
        self.app = Celery("irisdex", broker=redis_url, set_as_current=False)
        self.app.conf.update(
            accept_content=["json"],
            task_ignore_result=True,
            task_default_queue=JOBS,
            task_routes={ROLL_OUT: {"queue": TRAINING}},
            task_publish_retry=False,
            broker_connection_timeout=2,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0},
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
        )

    def check(self) -> None:
        try:
            with self.app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except OperationalError as error:
            raise Unavailable(f"Redis gave no answer ({error})") from error

    def send(self, task: str, copies: int = 1) -> None:
        """A message that is lost costs a little time and nothing else: the workers' clocks send more."""
        try:
            for _ in range(copies):
                self.app.send_task(task)
        except OperationalError as error:
            log.warning("Redis took no message (%s)", error)

    def consume(self, queue: str, tasks: Mapping[str, Callable[[], object]], threads: int, stopping: Event) -> None:
        """Until the process is told to stop. Then `stopping` is set, and the tasks in hand are waited for."""
        for name, task in tasks.items():
            self.app.task(name=name)(self._guarded(name, task))

        def ready(**_: object) -> None:
            self.consuming = True
            log.info("taking jobs on %d threads", threads)

        signals.worker_ready.connect(ready, weak=False)
        signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # Leaves the process's own logging in place.
        # Threads, because gRPC does not survive a fork, and the heavy work is in other processes.
        options = [f"--queues={queue}", "--pool=threads", f"--concurrency={threads}"]
        self.app.worker_main(
            ["--quiet", "worker", *options, "--without-gossip", "--without-mingle", "--without-heartbeat"]
        )

    def _guarded(self, name: str, task: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            self.busy.add(get_ident())
            try:
                task()
            except IrisdexError as error:
                log.warning("%s will be tried again: %s", name, error)
            finally:
                self.busy.discard(get_ident())

        return run
