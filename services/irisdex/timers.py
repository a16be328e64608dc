"""Work that is done again and again in the background."""

import logging
import threading
from collections.abc import Callable
from typing import Self

from irisdex.core.errors import IrisdexError

log = logging.getLogger(__name__)


class Repeating:
    """While it is entered, a thread calls `work` after each pause. A failure is logged, and stops nothing."""

    def __init__(self, seconds: float, work: Callable[[], object], *, at_once: bool = False) -> None:
        self._seconds, self._work = seconds, work
        self._woken, self.stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._repeat, daemon=True)
        if at_once:
            self.wake()

    def wake(self) -> None:
        """Cut the pause short."""
        self._woken.set()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping = True
        self.wake()
        self._thread.join()

    def _repeat(self) -> None:
        while True:
            self._woken.wait(self._seconds)
            self._woken.clear()
            if self.stopping:
                return
            try:
                self._work()
            except IrisdexError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("background work failed")
