"""Where the code says what it is doing. Nobody listens unless a server has been configured to.

Names and outcomes are the code's own words, and never a caller's text.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass


@dataclass(slots=True)
class Request:
    """One that this process answers. Both are filled in by the time that it ends."""

    name: str = ""
    outcome: str = "ok"
    failed: bool = False
    """Through no fault of the caller's."""


class Observer:
    def stage(self, name: str) -> AbstractContextManager[object]:
        return _NOTHING

    def request(self, request: Request, headers: Mapping[str, str]) -> AbstractContextManager[object]:
        return _NOTHING

    def headers(self) -> Mapping[str, str]:
        """For a call to another process."""
        return {}

    def decided(self, action: str, decision: str, reasons: Iterable[str]) -> None:
        pass


_NOTHING = nullcontext()
OBSERVERS: list[Observer] = []


def stage(name: str) -> AbstractContextManager[object]:
    return _all([each.stage(name) for each in OBSERVERS]) if OBSERVERS else _NOTHING


def answering(request: Request, headers: Mapping[str, str]) -> AbstractContextManager[object]:
    return _all([each.request(request, headers) for each in OBSERVERS]) if OBSERVERS else _NOTHING


def onward_headers() -> list[tuple[str, str]]:
    return [header for each in OBSERVERS for header in each.headers().items()]


def decided(action: str, decision: str, reasons: Iterable[str]) -> None:
    for each in OBSERVERS:
        each.decided(action, decision, reasons)


def _all(managers: list[AbstractContextManager[object]]) -> AbstractContextManager[object]:
    return managers[0] if len(managers) == 1 else _nested(managers)


@contextmanager
def _nested(managers: list[AbstractContextManager[object]]) -> Iterator[None]:
    with ExitStack() as entered:
        for each in managers:
            entered.enter_context(each)
        yield
