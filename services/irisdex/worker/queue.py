"""The broker, as both the gateway and the workers see it."""

import logging

from celery import Celery
from kombu.exceptions import OperationalError

log = logging.getLogger(__name__)

WORK = "irisdex.work"
RETRAIN = "irisdex.retrain"
PURGE = "irisdex.purge"


class Queue:
    def __init__(self, redis_url: str) -> None:
        self.app = Celery("irisdex", broker=redis_url, set_as_current=False)
        self.app.conf.update(
            accept_content=["json"],
            task_ignore_result=True,
            task_default_queue="irisdex",
            task_publish_retry=False,
            broker_connection_timeout=2,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0},
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
        )

    def send(self, task: str, copies: int = 1) -> None:
        """A message that is lost costs a little time and nothing else: the workers' clocks send more."""
        try:
            for _ in range(copies):
                self.app.send_task(task)
        except OperationalError as error:
            log.warning("Redis took no message (%s)", error)
