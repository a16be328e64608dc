from typing import Any, Protocol

from numpy.typing import NDArray

from irisdex.core.arrays import Bytes


class Session(Protocol):
    """One model with one input, a batch of bytes, and one output. Thread-safe."""

    def run(self, batch: Bytes) -> NDArray[Any]: ...
