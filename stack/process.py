"""One supervised child process."""

import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

_PR_SET_PDEATHSIG = 1


@dataclass(eq=False)
class Process:
    command: Sequence[str | Path]
    log: Path
    is_ready: Callable[[], bool] | None
    """Without it, the process is to do its work and end."""
    environment: Mapping[str, str] = field(default_factory=dict)
    user: str | None = None
    stop_signal: signal.Signals = signal.SIGTERM
    _child: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def runs_once(self) -> bool:
        return self.is_ready is None

    @property
    def pid(self) -> int:
        assert self._child
        return self._child.pid

    @contextmanager
    def serving(self, *, kill: bool = False) -> Iterator[None]:
        """Ready inside the block, and stopped after it."""
        self.start()
        try:
            self.wait_until_ready()
            yield
        finally:
            self.stop(kill=kill)

    def start(self) -> None:
        prctl = ctypes.CDLL(None).prctl
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                self.command,
                env={name: value for name, value in os.environ.items() if not name.startswith("IRISDEX_")}
                | dict(self.environment),
                user=self.user,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C reaches the supervisor alone, which stops the parts in order.
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, int(self.stop_signal)),  # And none outlives it.
            )

    def wait_until_ready(self, seconds: float = 180) -> None:
        deadline = time.monotonic() + seconds
        assert self._child
        while True:
            status = self._child.poll()
            if self.is_ready() if self.is_ready else status == 0:
                return
            if status is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.log.stem} did not start. From {self.log}:\n{self._last_words()}")
            time.sleep(0.1)

    def _last_words(self) -> str:
        """Less the tables that Triton prints."""
        return "\n".join([line for line in self.log.read_text().splitlines() if not line.startswith(("|", "+"))][-20:])

    def signal(self, number: signal.Signals) -> None:
        """To the process and its own children."""
        if self._child and self.running:
            os.killpg(self._child.pid, number)

    def stop(self, *, kill: bool = False, told: bool = False) -> int | None:
        """`told` says that it has had its signal."""
        if not self._child:
            return None
        if not kill:
            if not told:
                self._child.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(45)
        self.signal(signal.SIGKILL)
        return self._child.wait()
