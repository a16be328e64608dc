"""Work spread over every core. The heavy calls all release the interpreter's lock, so threads are enough."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from typing import Any, TypeVar

from irisdex.core.context import in_background

T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[Iterable[Any], int], Iterable[Any]]
"""Is given the items and their number, and passes them on."""

_NICENESS = 15


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def give_way() -> None:
    """Lower this thread's priority for good, and that of the threads that it starts. Only Linux has one for each."""
    if sys.platform == "linux":
        os.nice(max(_NICENESS - os.nice(0), 0))


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, and in order. Only a few items are in hand at once, however many there are.

    A job's threads give way to the others.
    """
    threads, items = cores(), iter(items)
    first = list(islice(items, 2))
    if threads == 1 or len(first) < 2:
        yield from map(work, chain(first, items))
        return
    with ThreadPoolExecutor(threads, initializer=give_way if in_background() else None) as pool:
        running: deque[Future[R]] = deque()
        for item in chain(first, items):
            running.append(pool.submit(copy_context().run, work, item))
            if len(running) > 4 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
