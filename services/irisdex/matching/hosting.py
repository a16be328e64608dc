"""The shards that one matcher answers for.

While the count of shards is being changed, callers disagree about it. So beside its own shard a matcher takes one other
as a guest, and loads it when it is first asked.
"""

import threading
import time
from collections.abc import Callable

from irisdex.core.errors import Unavailable
from irisdex.core.stages import Shard
from irisdex.matching.matcher import IndexMatcher

_GUEST_SECONDS = 60
"""For which a guest is kept after it was last asked for."""


class ShardHost:
    def __init__(self, own: Shard, matcher_of: Callable[[Shard], IndexMatcher]) -> None:
        self._own, self._matcher_of = own, matcher_of
        self.matcher = matcher_of(own)
        self._guest: tuple[Shard, IndexMatcher, float] | None = None
        self._lock = threading.Lock()

    def serving(self, shard: Shard) -> IndexMatcher:
        if shard == self._own:
            return self.matcher
        with self._lock:
            if not 0 <= shard.number < shard.count or (self._guest and self._guest[0] != shard):
                raise Unavailable(f"the matcher listed as {shard} is {self._own}, and has no room for that one")
            self._guest = shard, self._guest[1] if self._guest else self._matcher_of(shard), time.monotonic()
            return self._guest[1]

    def matchers(self) -> list[IndexMatcher]:
        with self._lock:
            if self._guest and time.monotonic() - self._guest[2] > _GUEST_SECONDS:
                self._guest = None
            return [self.matcher, self._guest[1]] if self._guest else [self.matcher]

    def follow(self) -> None:
        for matcher in self.matchers():
            matcher.follow()
