"""The parts that several requests share. Unknown fields are refused, so that a misspelt one is never ignored."""

import hashlib
import json
from collections.abc import Iterable
from typing import Annotated, Literal

from fastapi import Header, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from irisdex.core.access import Scope
from irisdex.core.backend import Probe
from irisdex.core.capture import ImageFile
from irisdex.core.errors import InvalidArgument, TooLarge
from irisdex.core.limits import LOOSEST_RATE, MAX_IMAGES_PER_REQUEST, STRICTEST_RATE
from irisdex.core.sides import Side
from irisdex.core.template import MAGIC, Template
from irisdex.core.terms import Terms
from irisdex.gateway.call import Call
from irisdex.ingest.sources import read_image
from irisdex.store.replays import Attempt

Rate = Annotated[float | None, Field(ge=STRICTEST_RATE, le=LOOSEST_RATE)]
ShippedRecipe = Literal["default", "yolo-lbp", "keye"]
"""Never a path: that would be one on the server."""
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=255,
        description="For 24 hours, the same request with the same key gives the first answer.",
    ),
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class TermsFields(Strict):
    consent: str | None = Field(None, description="Your record of consent, such as the number of a signed form.")
    expires: str | None = Field(
        None, description="A date or a time in ISO 8601, from which the subject is not recognised."
    )
    trainable: bool | None = Field(None, description="False keeps their images out of the gallery's retraining.")

    def terms(self) -> Terms:
        return Terms.checked(self.consent, self.expires, self.trainable)


class Images(Strict):
    image: list[UploadFile] = Field([], description="An image, a video or an iris record, whose side is not given.")
    left: list[UploadFile] = []
    right: list[UploadFile] = []

    def files(self) -> list[ImageFile]:
        sides = (Side.LEFT, self.left), (Side.RIGHT, self.right), (Side.UNKNOWN, self.image)
        uploads = [(side, upload) for side, given in sides for upload in given]
        if not uploads:
            raise InvalidArgument("no image was given: send a file as the multipart field image, left or right")
        check_count(len(uploads))
        return [uploaded(upload, side) for side, upload in uploads]

    def probe(self, call: Call) -> Probe:
        files = self.files()
        if any(file.data.startswith(MAGIC) for file in files):
            call.require(Scope.TEMPLATES)  # A stolen template would otherwise be as good as the eye.
        return [Template.from_bytes(file.data) if file.data.startswith(MAGIC) else file for file in files]


def check_count(images: int) -> None:
    if images > MAX_IMAGES_PER_REQUEST:
        raise TooLarge(f"the request is past the limit of {MAX_IMAGES_PER_REQUEST} images")


def uploaded(upload: UploadFile, side: Side) -> ImageFile:
    return read_image(ImageFile((upload.filename or "image")[-255:], upload.file.read(), side))


def either(name: str, in_form: float | None, in_query: float | None) -> float | None:
    if None not in (in_form, in_query) and in_form != in_query:
        raise InvalidArgument(f"{name} is in both the form and the query, and they differ")
    return in_query if in_form is None else in_form


def attempt(call: Call, token: str, fields: Iterable[object], contents: Iterable[bytes]) -> Attempt:
    assert call.gallery
    digest = hashlib.sha256(json.dumps([call.gallery, *fields], default=str).encode())
    for content in contents:
        digest.update(hashlib.sha256(content).digest())
    return Attempt(f"{call.key.id} {token}", digest.digest(), call.gallery, call.subject)
