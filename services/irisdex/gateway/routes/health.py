from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter

from irisdex.core.errors import Unavailable
from irisdex.engine.engine import Engine
from irisdex.gateway.problems import documented


@dataclass(frozen=True)
class Health:
    status: Literal["ok"] = "ok"


def router(engine: Engine) -> APIRouter:
    routes = APIRouter(tags=["health"])

    @routes.get("/healthz")
    async def alive() -> Health:
        """The process answers."""
        return Health()

    @routes.get("/readyz", responses=documented(503))
    def ready() -> Health:
        """The store and every shard answer, and the models tell a known match from a known non-match."""
        if fault := engine.readiness.fault():
            raise Unavailable(fault)
        return Health()

    return routes
