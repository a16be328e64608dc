"""Errors as RFC 9457 problem documents."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import ValidationException
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from irisdex.core.context import request_id
from irisdex.core.errors import InvalidArgument, IrisdexError, TooManyFailures, error_kinds
from irisdex.engine.access import LOCKOUT

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_ROUTING_CODES = {404: "not_found", 405: "method_not_allowed"}


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    code: str = Field(description="Stable, and the same as in Python and on the command line.")
    request: str = Field(description="The request's id, as in the logs and the audit log.")
    subject: str | None = Field(None, description="For `duplicate_eye`, if the key may list subjects.")


class ProblemResponse(JSONResponse):
    media_type = MEDIA_TYPE

    def __init__(
        self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **more: Any
    ) -> None:
        text = detail[:2000].encode(errors="replace").decode()
        problem = Problem(
            type=f"urn:irisdex:error:{code}",
            title=HTTPStatus(status).phrase,
            status=status,
            detail=text,
            code=code,
            request=request_id(),
            **more,
        )
        self.code, self.fields = code, problem.model_dump(exclude_none=True)
        super().__init__(self.fields, status, headers)


def problem_for(error: Exception, retry_after: int = 1) -> ProblemResponse:
    if isinstance(error, ValidationException):
        error = InvalidArgument("; ".join(map(_in_words, error.errors())))
    elif isinstance(error, HTTPException):
        if code := _ROUTING_CODES.get(error.status_code):
            return ProblemResponse(error.status_code, code, error.detail, error.headers)
        error = error.__cause__ if isinstance(error.__cause__, IrisdexError) else InvalidArgument(error.detail)
    if not isinstance(error, IrisdexError):
        log.error("a request failed", exc_info=error)
        return ProblemResponse(
            500, IrisdexError.code, "the server failed; its log has the cause under this request's id"
        )
    headers, detail = {}, str(error)
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if error.status in (429, 503):
        headers["Retry-After"] = str(LOCKOUT.seconds if isinstance(error, TooManyFailures) else retry_after)
    if error.status == 503:
        log.warning("%s", error)  # It names hosts, which are no business of the caller's.
        detail = "a service is down or overloaded, so there is no answer; try again"
    return ProblemResponse(error.status, error.code, detail, headers, **error.details)


def _in_words(fault: Mapping[str, Any]) -> str:
    """Without the value itself, which may be an image."""
    field = ".".join(map(str, fault["loc"][1:]))
    if not field:
        return "the body must be a JSON object, sent with Content-Type: application/json"
    if fault["type"] == "extra_forbidden":
        return f"{field}: there is no such field; /openapi.json lists them, and images go in image, left or right"
    if "UploadFile" in fault["msg"]:
        return f"{field}: must be a file, in a multipart field that has a filename"
    return f"{field}: {fault['msg']}"


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For OpenAPI."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {
            "description": f"{HTTPStatus(status).phrase}: "
            + ", ".join(f"`{kind.code}`" for kind in error_kinds() if kind.status == status),
            "content": content,
        }
        for status in statuses
    }
