from typing import Annotated

from fastapi import APIRouter, File, Query
from pydantic import Field

from irisdex.core.access import Scope
from irisdex.core.backend import only
from irisdex.core.errors import InvalidArgument
from irisdex.core.names import DEFAULT_GALLERY
from irisdex.core.results import Quality, Result
from irisdex.gateway.call import Call, GalleryName, SubjectId, allowed
from irisdex.gateway.forms import Images, Rate, either

router = APIRouter(tags=["recognition"])
Comparer = Annotated[Call, allowed(Scope.COMPARE)]
RateInQuery = Annotated[Rate, Query(description="In place of the form's field.")]


class IdentifyForm(Images):
    fpir: Rate = Field(None, description="The share of strangers who are taken for somebody.")
    exact: bool = Field(False, description="Score every sample of a large gallery, with no shortlist.")


class VerifyForm(Images):
    fmr: Rate = Field(None, description="The share of strangers who pass.")


@router.post("/galleries/{gallery}/identify")
def identify(
    call: Annotated[Call, allowed(Scope.IDENTIFY)],
    gallery: GalleryName,
    form: Annotated[IdentifyForm, File()],
    fpir: RateInQuery = None,
) -> Result:
    """Who the person in the images is."""
    call.check_rate(gallery, "fpir", fpir := either("fpir", form.fpir, fpir))
    return call.answer(only(call.engine.identify(gallery, [form.probe(call)], fpir, form.exact)))


@router.post("/galleries/{gallery}/subjects/{id}/verify")
def verify(
    call: Annotated[Call, allowed(Scope.VERIFY)],
    gallery: GalleryName,
    subject: SubjectId,
    form: Annotated[VerifyForm, File()],
    fmr: RateInQuery = None,
) -> Result:
    """Whether the person in the images is this subject. Too many failures in a row lock the subject for a while."""
    call.check_rate(gallery, "fmr", fmr := either("fmr", form.fmr, fmr))
    result = call.engine.verify(gallery, subject, form.probe(call), fmr)
    call.engine.administration.count_verification(gallery, subject, result)
    return call.answer(result)


@router.post("/compare")
def compare(call: Comparer, form: Annotated[VerifyForm, File()], fmr: RateInQuery = None) -> Result:
    """Whether two images are of the same eye. Send the field `image` twice. Neither is kept."""
    call.check_rate(DEFAULT_GALLERY, "fmr", fmr := either("fmr", form.fmr, fmr))
    if len(pair := form.probe(call)) != 2:
        raise InvalidArgument("send two images to compare")
    return call.answer(call.engine.compare(pair, fmr))


@router.post("/quality")
def quality(call: Comparer, form: Annotated[Images, File()]) -> Quality:
    """Whether one image could be used and, if not, what the person should do."""
    (_, file), *others = form.files()
    if others:
        raise InvalidArgument("send one image")
    result = call.engine.quality(file)
    call.outcome = result.decision
    return result
