"""The ways in which pieces of work are timed side by side. They take turns, since a machine's own speed drifts."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import numpy as np

T = TypeVar("T")

_ROUNDS = 5


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def fastest_ms(*works: Callable[[], object]) -> list[float]:
    """Each keeps its fastest round."""
    return list(map(min, zip(*[list(map(milliseconds, works)) for _ in range(_ROUNDS)], strict=True)))


def median_ms(items: Iterable[T], *works: Callable[[T], object]) -> list[float]:
    """Each is given every item."""
    times = [[milliseconds(partial(work, item)) for work in works] for item in items]
    return [float(each) for each in np.median(times, 0)]
