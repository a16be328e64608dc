"""Errors <-> gRPC statuses."""

import json
from typing import Any, NoReturn

import grpc

from irisdex.core.errors import IrisdexError, Unavailable, rebuild_error

_KEY = "irisdex-error-bin"
_STATUSES = {
    404: grpc.StatusCode.NOT_FOUND,
    413: grpc.StatusCode.OUT_OF_RANGE,
    422: grpc.StatusCode.INVALID_ARGUMENT,
    503: grpc.StatusCode.UNAVAILABLE,
}
_LONGEST = 1000
"""Metadata past 8 KB is dropped, and a message may quote a long file name."""


def abort(context: grpc.ServicerContext, error: IrisdexError) -> NoReturn:
    fields = {"code": error.code, "message": str(error)[-_LONGEST:], "details": error.details}
    context.set_trailing_metadata(((_KEY, json.dumps(fields, ensure_ascii=False).encode()),))
    context.abort(_STATUSES.get(error.status, grpc.StatusCode.INTERNAL), error.code)


def from_status(service: str, failure: Any) -> IrisdexError:
    """Any failure that the service did not word itself means that it gave no answer."""
    if carried := dict(failure.trailing_metadata() or ()).get(_KEY):
        return rebuild_error(**json.loads(carried))
    return Unavailable(f"the {service} service gave no answer ({failure.code().name}: {failure.details()})")
