"""Limits on what callers may load one gateway with. Both are used from its event loop only."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from irisdex.core.access import ApiKey
from irisdex.core.errors import Unavailable

_MOST_REQUESTS = 256
_MOST_BYTES = 3 * 2**30


class Throttle:
    """A token bucket for each key, which holds a minute's requests."""

    def __init__(self) -> None:
        self._buckets: dict[str, tuple[float, float]] = {}

    def seconds_to_wait(self, key: ApiKey) -> int:
        """Zero lets the request in, and counts it."""
        if key.per_minute is None:
            return 0
        now, rate = time.monotonic(), key.per_minute / 60
        tokens, then = self._buckets.get(key.id, (key.per_minute, now))
        tokens = min(tokens + (now - then) * rate, key.per_minute)
        self._buckets[key.id] = (tokens - (tokens >= 1), now)
        return max(0, math.ceil((1 - tokens) / rate))


class Load:
    """Requests in hand, and their bodies, which are held in memory so that no image reaches a disk in the clear."""

    def __init__(self) -> None:
        self._requests = self._bytes = 0

    @contextmanager
    def request(self) -> Iterator[None]:
        if self._requests >= _MOST_REQUESTS:
            raise Unavailable("the gateway has too many requests in hand")
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1

    def hold(self, size: int) -> None:
        """A negative size gives bytes back."""
        self._bytes += size
        if size > 0 and self._bytes > _MOST_BYTES:
            raise Unavailable("the gateway has too many uploads in hand")
