from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import Field

from irisdex.core.access import DEFAULT_PER_MINUTE, ApiKey, AuditEntry, NewKey, Scope
from irisdex.core.names import ID_PATTERN
from irisdex.core.records import Page
from irisdex.gateway.call import PAGE, Admin, After, Call, Limit, allowed
from irisdex.gateway.forms import Strict

router = APIRouter(tags=["administration"])


class KeyFields(Strict):
    name: str = Field(examples=["front door"])
    scopes: list[Scope] = Field(min_length=1)
    galleries: list[str] = Field([], max_length=1000, description='Names, or "*" for all.', examples=[["default"]])
    per_minute: int | None = Field(
        None, strict=True, description=f"Requests. Default: {DEFAULT_PER_MINUTE}, and no limit for an admin key."
    )


@dataclass(frozen=True)
class Purge:
    erased: int


@router.post("/keys", status_code=201)
def create_key(call: Admin, body: KeyFields) -> NewKey:
    """Make an API key. Its secret is in this answer and nowhere else."""
    return call.engine.administration.create_key(body.name, body.scopes, body.galleries, body.per_minute)


@router.get("/keys")
def list_keys(call: Admin, after: After = 0, limit: Limit = PAGE, newest_first: bool = False) -> Page[ApiKey]:
    """Every key, revoked ones too."""
    return call.engine.administration.keys(after, limit, newest_first)


@router.get("/me")
def own_key(call: Annotated[Call, allowed(*Scope)]) -> ApiKey:
    """The key that asks, with its scopes and galleries."""
    return call.key


@router.delete("/keys/{id}")
def revoke_key(call: Admin, id: Annotated[str, Path(pattern=ID_PATTERN)]) -> ApiKey:
    """It stops working at once, on every gateway."""
    return call.engine.administration.revoke_key(id)


@router.get("/audit")
def read_audit(
    call: Admin,
    gallery: str | None = None,
    subject: str | None = None,
    after: After = 0,
    limit: Limit = PAGE,
    newest_first: bool = False,
) -> Page[AuditEntry]:
    """Who asked what, and what was decided. An erased subject's entries can still be found by their id."""
    return call.engine.administration.audit(gallery, subject, after, limit, newest_first)


@router.post("/purge")
def purge(call: Admin) -> Purge:
    """Erase expired subjects now, without waiting for the scheduled purge."""
    return Purge(call.engine.purge())
