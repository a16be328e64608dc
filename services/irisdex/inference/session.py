from typing import Protocol

from irisdex.core.arrays import Bytes


class Session(Protocol):
    """One model with one input and one output, both batches of bytes. Thread-safe."""

    def run(self, batch: Bytes) -> Bytes: ...
