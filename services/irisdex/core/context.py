"""What follows a request from the gateway through every service that it touches."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

DEADLINE_SECONDS = 30.0
REQUEST_ID_HEADER = "x-request-id"
BACKGROUND_HEADER = "x-background"


@dataclass(frozen=True, slots=True)
class _Request:
    id: str
    deadline: float | None
    background: bool


_current: ContextVar[_Request | None] = ContextVar("request", default=None)


@contextmanager
def serving(request: str, seconds: float | None = None, *, background: bool = False) -> Iterator[None]:
    """Without `seconds` the whole has no deadline, but each call within it still has.

    Work in the `background` is a job's, and gives way to callers who are waiting.
    """
    token = _current.set(_Request(request, None if seconds is None else time.monotonic() + seconds, background))
    try:
        yield
    finally:
        _current.reset(token)


def request_id() -> str:
    request = _current.get()
    return request.id if request else ""


def in_background() -> bool:
    request = _current.get()
    return bool(request and request.background)


def seconds_left() -> float:
    request = _current.get()
    return max(request.deadline - time.monotonic(), 1e-3) if request and request.deadline else DEADLINE_SECONDS
