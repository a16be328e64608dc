from typing import Annotated

from fastapi import APIRouter, File, Query
from fastapi.responses import HTMLResponse
from pydantic import Field

from irisdex.core.access import Scope
from irisdex.core.backend import Probe, only
from irisdex.core.challenge import Challenge
from irisdex.core.errors import InvalidArgument
from irisdex.core.names import DEFAULT_GALLERY
from irisdex.core.quality import Quality
from irisdex.core.results import Result
from irisdex.gateway.call import Call, GalleryName, SubjectId, allowed
from irisdex.gateway.forms import Images, Rate, either
from irisdex.gateway.problems import documented
from irisdex.pages.explanation import explanation_page

router = APIRouter(tags=["recognition"])
Comparer = Annotated[Call, allowed(Scope.COMPARE)]
RateInQuery = Annotated[Rate, Query(description="In place of the form's field.")]


class Challenged(Images):
    challenge: str | None = Field(None, description="The id of the liveness challenge that the one video answers.")


class IdentifyForm(Challenged):
    fpir: Rate = Field(None, description="The share of strangers who are taken for somebody.")
    exact: bool = Field(False, description="Score every sample of a large gallery, with no shortlist.")


class CompareForm(Images):
    fmr: Rate = Field(None, description="The share of strangers who pass.")


class VerifyForm(CompareForm, Challenged):
    pass


@router.post("/galleries/{gallery}/challenges", status_code=201)
def create_challenge(call: Annotated[Call, allowed(Scope.VERIFY, Scope.IDENTIFY)], gallery: GalleryName) -> Challenge:
    """Flashes to show while an eye is filmed. The challenge serves one attempt, within a minute."""
    return call.engine.challenge(gallery)


@router.post("/galleries/{gallery}/identify")
def identify(
    call: Annotated[Call, allowed(Scope.IDENTIFY)],
    gallery: GalleryName,
    form: Annotated[IdentifyForm, File()],
    fpir: RateInQuery = None,
) -> Result:
    """Who the person in the images is."""
    return identified(call, gallery, form.probe(call), either("fpir", form.fpir, fpir), form.exact, form.challenge)


def identified(
    call: Call, gallery: str, probe: Probe, fpir: float | None, exact: bool = False, challenge: str | None = None
) -> Result:
    call.check_rate(gallery, "fpir", fpir)
    return call.answer(only(call.engine.identify(gallery, [probe], fpir, exact, challenge)))


@router.post("/galleries/{gallery}/subjects/{id}/verify", responses=documented(409))
def verify(
    call: Annotated[Call, allowed(Scope.VERIFY)],
    gallery: GalleryName,
    subject: SubjectId,
    form: Annotated[VerifyForm, File()],
    fmr: RateInQuery = None,
) -> Result:
    """Whether the person in the images is this subject. Too many failures in a row lock the subject for a while."""
    return verified(call, gallery, subject, form.probe(call), either("fmr", form.fmr, fmr), form.challenge)


def verified(
    call: Call, gallery: str, subject: str, probe: Probe, fmr: float | None, challenge: str | None = None
) -> Result:
    call.check_rate(gallery, "fmr", fmr)
    result = call.engine.verify(gallery, subject, probe, fmr, challenge)
    call.engine.administration.count_verification(gallery, subject, result)
    return call.answer(result)


@router.post("/compare")
def compare(call: Comparer, form: Annotated[CompareForm, File()], fmr: RateInQuery = None) -> Result:
    """Whether two images are of the same eye. Send the field `image` twice. Neither is kept."""
    call.check_rate(DEFAULT_GALLERY, "fmr", fmr := either("fmr", form.fmr, fmr))
    if len(pair := form.probe(call)) != 2:
        raise InvalidArgument("send two images to compare")
    return call.answer(call.engine.compare(pair, fmr))


@router.post("/compare/explanation", response_class=HTMLResponse)
def explain(call: Comparer, form: Annotated[CompareForm, File()]) -> str:
    """The same comparison, as a page that shows how it was decided. It needs the scope `scores` too."""
    call.require(Scope.SCORES)
    call.check_rate(DEFAULT_GALLERY, "fmr", form.fmr)
    if len(pair := form.files()) != 2:
        raise InvalidArgument("send two images to compare")
    explanation = call.engine.explain(pair, form.fmr)
    call.outcome = explanation.result.decision
    return explanation_page(explanation)


@router.post("/quality")
def quality(call: Comparer, form: Annotated[Images, File()]) -> Quality:
    """Whether one image, video or record can be used, how good it is, and what the person could do better."""
    file, *others = form.files()
    if others:
        raise InvalidArgument("send one image")
    result = call.engine.quality(file)
    call.outcome = result.decision
    return result
