"""Enrolment and recognition from a camera, over a WebSocket at the path of the ordinary request.

The client sends each frame as a binary message, and gets a quality report for each. Once a frame is good enough, or the
client sends any text, the best frame is used, the result is sent and the socket closes.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool

from irisdex.core.access import Scope
from irisdex.core.backend import Applicant
from irisdex.core.capture import ImageFile
from irisdex.core.errors import InvalidArgument, IrisdexError
from irisdex.core.limits import MAX_VIDEO_SECONDS
from irisdex.core.names import subject_id
from irisdex.core.sides import Side
from irisdex.core.terms import Terms
from irisdex.gateway.call import Call, GalleryName, SubjectId, allowed
from irisdex.gateway.forms import Rate
from irisdex.gateway.problems import problem_for
from irisdex.gateway.routes import recognition, subjects
from irisdex.ingest.sources import read_image

router = APIRouter(prefix="/galleries/{gallery}")

_JSON: TypeAdapter[Any] = TypeAdapter(Any)
_POLICY_VIOLATION = 1008


@router.websocket("/identify")
async def identify(
    socket: WebSocket,
    call: Annotated[Call, allowed(Scope.IDENTIFY)],
    gallery: GalleryName,
    fpir: Annotated[Rate, Query()] = None,
    eye: Side = Side.UNKNOWN,
) -> None:
    await _serve(socket, call, gallery, eye, lambda frame: recognition.identified(call, gallery, [frame], fpir))


@router.websocket("/subjects/{id}/verify")
async def verify(
    socket: WebSocket,
    call: Annotated[Call, allowed(Scope.VERIFY)],
    gallery: GalleryName,
    subject: SubjectId,
    fmr: Annotated[Rate, Query()] = None,
    eye: Side = Side.UNKNOWN,
) -> None:
    await _serve(socket, call, gallery, eye, lambda frame: recognition.verified(call, gallery, subject, [frame], fmr))


@router.websocket("/subjects")
async def enroll(
    socket: WebSocket,
    call: Annotated[Call, allowed(Scope.ENROLL)],
    gallery: GalleryName,
    id: str,
    eye: Side = Side.UNKNOWN,
    consent: str | None = None,
    expires: str | None = None,
    allow_duplicate: bool = False,
) -> None:
    if allow_duplicate:
        call.require(Scope.ALLOW_DUPLICATE)
    call.subject = subject = subject_id(id)
    terms = Terms.checked(consent, expires)

    def finish(frame: ImageFile) -> object:
        return subjects.enrolled(
            call, gallery, Applicant(subject, [frame], allow_duplicate, terms, call.key.may(Scope.ADD_EYE))
        )

    await _serve(socket, call, gallery, eye, finish, enrolment=True)


async def _serve(
    socket: WebSocket,
    call: Call,
    gallery: str,
    eye: Side,
    finish: Callable[[ImageFile], object],
    *,
    enrolment: bool = False,
) -> None:
    screening = await run_in_threadpool(call.engine.screening, gallery, enrolment=enrolment)
    await socket.accept("bearer" if "bearer" in socket.scope["subprotocols"] else None)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_VIDEO_SECONDS):
                while not screening.done and (data := await _next_frame(socket)) is not None:
                    quality = await run_in_threadpool(screening.offer, read_image(ImageFile("frame", data, eye)))
                    await socket.send_json({"quality": _JSON.dump_python(quality, mode="json"), "done": screening.done})
        if not screening.best:
            raise InvalidArgument("no frame was sent")
        answer, code = {"result": _JSON.dump_python(await run_in_threadpool(finish, screening.best), mode="json")}, 1000
    except WebSocketDisconnect:
        return
    except Exception as error:
        problem = problem_for(error)
        call.outcome, answer, code = problem.code, {"error": problem.fields}, _POLICY_VIOLATION
    try:
        await call.record(socket.scope)
    except IrisdexError as error:
        answer, code = {"error": problem_for(error).fields}, _POLICY_VIOLATION
    with suppress(WebSocketDisconnect):
        await socket.send_json(answer)
        await socket.close(code)


async def _next_frame(socket: WebSocket) -> bytes | None:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return message.get("bytes")
