"""The one way in which pieces of work are timed side by side."""

import time
from collections.abc import Callable

_ROUNDS = 5


def fastest_ms(*works: Callable[[], object]) -> list[float]:
    """They take turns, so that a machine that changes speed treats them alike. Each keeps its fastest round."""

    def milliseconds(work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        return 1000 * (time.perf_counter() - started)

    return list(map(min, zip(*[list(map(milliseconds, works)) for _ in range(_ROUNDS)], strict=True)))
