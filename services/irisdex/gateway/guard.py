"""What every request passes through. A body is read only once its key has been accepted."""

import logging
import re
import secrets
import time
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Send
from starlette.types import Scope as Connection

from irisdex.core.access import Scope
from irisdex.core.context import REQUEST_ID_HEADER, serving
from irisdex.core.errors import IrisdexError, RateLimited, TooLarge, Unauthenticated
from irisdex.core.limits import MAX_ARCHIVE_BYTES, MAX_REQUEST_BYTES
from irisdex.core.observing import Request, answering
from irisdex.engine.engine import Engine
from irisdex.gateway.call import Call, action
from irisdex.gateway.console import CONTENT_POLICY, is_console
from irisdex.gateway.problems import problem_for
from irisdex.gateway.throttle import Load, Throttle

log = logging.getLogger(__name__)

_OPEN = ("/healthz", "/readyz", "/openapi.json")
_STARTS = ("http.response.start", "websocket.http.response.start")
_SMALL_BODY = 2**20
_ON_EVERY_ANSWER = {
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "content-security-policy": CONTENT_POLICY,
}


class Guard:
    def __init__(self, app: ASGIApp, engine: Engine) -> None:
        self._app, self._engine = app, engine
        self._throttle, self._load = Throttle(), Load()

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        if connection["type"] == "lifespan":
            return await self._app(connection, receive, send)
        headers, started, status = Headers(scope=connection), time.perf_counter(), 0
        given = headers.get(REQUEST_ID_HEADER, "")
        request = given if re.fullmatch(r"[A-Za-z0-9._-]{1,64}", given) else secrets.token_hex(8)
        connection["path"] = _keeping_escaped_slashes(connection["raw_path"])

        async def labelled(message: Message) -> None:
            nonlocal status
            if message["type"] == "websocket.accept":
                status = 101
            elif message["type"] in _STARTS:
                status = message["status"]
                MutableHeaders(scope=message).update({REQUEST_ID_HEADER: request, **_ON_EVERY_ANSWER})
            await send(message)

        if connection["path"] in _OPEN or is_console(connection["path"]):
            with serving(request):
                return await self._app(connection, receive, labelled)
        with serving(request), answering(observed := Request(), headers):
            try:
                with self._load.request():
                    await self._admit(connection, headers, receive, labelled)
            except Exception as error:
                if status:  # Breaking the connection is the only way left to say that the body is not whole.
                    raise
                await problem_for(error)(connection, receive, labelled)
            finally:
                # The route's name, since the path may hold a subject's id.
                observed.name, observed.outcome, observed.failed = action(connection), str(status), status >= 500
                took = round(1000 * (time.perf_counter() - started), 1)
                fields = {"action": observed.name, "status": status, "milliseconds": took}
                log.info("%s %d, %.0f ms", *fields.values(), extra={"fields": fields})
        return None

    async def _admit(self, connection: Connection, headers: Headers, receive: Receive, send: Send) -> None:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if (offered := connection.get("subprotocols", []))[:1] == ["bearer"]:  # A browser's WebSocket has no headers.
            scheme, secret = "bearer", "".join(offered[1:2])
        if scheme.lower() != "bearer" or not secret.strip():
            raise Unauthenticated("send an API key, as the header Authorization: Bearer KEY")
        access = self._engine.administration
        key = await run_in_threadpool(access.authenticate, secret.strip())
        if wait := self._throttle.seconds_to_wait(key):
            limited = RateLimited(f"this key is limited to {key.per_minute} requests a minute")
            return await problem_for(limited, wait)(connection, receive, send)
        call = connection.setdefault("state", {})["call"] = Call(
            self._engine, key, audited=connection.get("method") != "GET"
        )

        most, received, withheld = _SMALL_BODY, 0, False
        if headers.get("content-type", "").lower().startswith("multipart/"):
            is_job = connection["path"].endswith("/jobs") and key.may(Scope.JOBS)
            most = MAX_ARCHIVE_BYTES + _SMALL_BODY if is_job else MAX_REQUEST_BYTES
        too_large = TooLarge(f"the request is past the limit of {most // 2**20} MB")
        if int(headers.get("content-length", 0)) > most:
            raise too_large

        async def bounded() -> Message:
            nonlocal received
            message = await receive()
            received += (size := len(message.get("body", b"")))
            self._load.hold(size)
            if received > most:
                raise too_large
            return message

        async def audited(message: Message) -> None:
            nonlocal withheld
            if message["type"] in _STARTS:
                try:
                    await call.record(connection)
                except IrisdexError as error:
                    withheld = True
                    await problem_for(error)(connection, receive, send)
            if not withheld:
                await send(message)

        try:
            return await self._app(connection, bounded, audited)
        finally:
            self._load.hold(-received)


def _keeping_escaped_slashes(raw_path: bytes) -> str:
    """A subject's id may hold a slash. Routes see it still escaped, and unescape the id once they have it."""
    parts = (unquote(part) for part in raw_path.split(b"/"))
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)
