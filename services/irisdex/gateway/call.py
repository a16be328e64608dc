"""One authenticated request: what its key allows, and what the audit log will say of it."""

from dataclasses import dataclass, replace
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, Path, Query
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.types import Scope as Connection

from irisdex.core.access import ApiKey, Scope
from irisdex.core.errors import Forbidden
from irisdex.core.limits import MAX_PAGE
from irisdex.core.names import GALLERY_PATTERN, gallery_name, subject_id
from irisdex.core.results import Result
from irisdex.engine.engine import Engine


@dataclass
class Call:
    engine: Engine
    key: ApiKey
    audited: bool
    gallery: str | None = None
    subject: str | None = None
    outcome: str = "ok"

    def require(self, *scopes: Scope) -> None:
        """Any one of them."""
        if not any(map(self.key.may, scopes)):
            raise Forbidden(f"this key lacks the scope {' or '.join(scopes)}")

    async def record(self, connection: Connection) -> None:
        """No answer leaves before its row in the audit log is safe."""
        if self.audited and "route" in connection:
            event = action(connection), self.gallery, self.subject, self.outcome
            await run_in_threadpool(self.engine.administration.record, self.key, *event)

    def enter(self, gallery: str) -> None:
        """Whether the gallery exists is not looked at, so a key learns nothing of those that it cannot reach."""
        self.gallery = gallery_name(gallery)
        if not self.key.reaches(gallery):
            raise Forbidden(f"this key does not reach the gallery {gallery!r}")

    def check_rate(self, gallery: str, kind: str, rate: float | None) -> None:
        if rate is not None and not self.key.may(Scope.ADMIN):
            loosest = getattr(self.engine.gallery(gallery).policy, kind)
            if rate > loosest:
                raise Forbidden(
                    f"only an admin key may ask for an {kind.upper()} looser than the gallery's {loosest:g}"
                )

    def answer(self, result: Result) -> Result:
        """Scores would let an attacker improve a forgery step by step, and candidates name other people."""
        self.outcome, self.subject = result.decision, self.subject or result.subject
        return result if self.key.may(Scope.SCORES) else replace(result, score=None, threshold=None, candidates=())


def action(connection: Connection) -> str:
    return str(getattr(connection.get("route"), "name", "unrouted"))


class _Bearer(HTTPBearer):
    """For OpenAPI alone: the guard has read the key."""

    async def __call__(self, request: HTTPConnection) -> None:
        return None


_bearer = _Bearer(scheme_name="HTTPBearer", description="An API key.")


def allowed(*scopes: Scope, audited: bool = False) -> Any:
    """The call, if its key has one of the scopes and reaches the path's gallery. A GET is audited only on request."""

    async def check(request: HTTPConnection, _: Annotated[object, Depends(_bearer)]) -> Call:
        call: Call = request.state.call
        call.audited |= audited
        if "gallery" in request.path_params:
            call.enter(request.path_params["gallery"])
        call.require(*scopes)
        return call

    return Depends(check)


async def _subject(
    request: HTTPConnection, id: Annotated[str, Path(description="The subject's id, percent-encoded.")]
) -> str:
    request.state.call.subject = subject = subject_id(unquote(id))
    return subject


Admin = Annotated[Call, allowed(Scope.ADMIN)]
GalleryName = Annotated[str, Path(pattern=GALLERY_PATTERN, examples=["default"])]
SubjectId = Annotated[str, Depends(_subject)]
After = Annotated[int, Query(ge=0, lt=2**53, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
PAGE = 100
