import threading
import time
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter

from irisdex.core.context import request_id, serving
from irisdex.core.errors import IrisdexError, Unavailable
from irisdex.engine.engine import Engine
from irisdex.gateway.problems import documented

_FRESH_SECONDS = 1
_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Health:
    status: Literal["ok"] = "ok"


class _Readiness:
    """Anybody may ask, so the check runs at most once a second, and one at a time. The others get the last answer."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock = engine, threading.Lock()
        self._fault: str | None = "the gateway is starting"
        self._checked_at = -float(_FRESH_SECONDS)

    def fault(self) -> str | None:
        if time.monotonic() - self._checked_at > _FRESH_SECONDS and self._lock.acquire(blocking=False):
            try:
                with serving(request_id(), _PATIENCE_SECONDS):
                    self._engine.check()
                self._fault = None
            except IrisdexError as error:
                self._fault = str(error)
            finally:
                self._checked_at = time.monotonic()
                self._lock.release()
        return self._fault


def router(engine: Engine) -> APIRouter:
    routes, readiness = APIRouter(tags=["health"]), _Readiness(engine)

    @routes.get("/healthz")
    async def alive() -> Health:
        """The process answers."""
        return Health()

    @routes.get("/readyz", responses=documented(503))
    def ready() -> Health:
        """The store and every shard answer, and the models tell a known match from a known non-match."""
        if fault := readiness.fault():
            raise Unavailable(fault)
        return Health()

    return routes
