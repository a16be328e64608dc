from typing import Annotated

from fastapi import APIRouter, File, UploadFile
from pydantic import Field

from irisdex.core.access import Scope
from irisdex.core.backend import Applicant, outcome_of
from irisdex.core.errors import DuplicateEye, InvalidArgument, IrisdexError
from irisdex.core.names import subject_id
from irisdex.core.results import Enrolment, Refusal
from irisdex.core.sides import Side
from irisdex.gateway.call import Call, GalleryName, allowed
from irisdex.gateway.forms import TermsFields, check_count, uploaded

router = APIRouter(tags=["subjects"])


class RowsForm(TermsFields):
    id: list[str] = Field(description="One for each image, in the same order.")
    image: list[UploadFile]
    eye: list[Side] = Field([], description="One for each image, or none.")
    allow_duplicate: bool = False


@router.post("/galleries/{gallery}/enrolments")
def enroll_many(
    call: Annotated[Call, allowed(Scope.ENROLL)], gallery: GalleryName, form: Annotated[RowsForm, File()]
) -> list[Enrolment | Refusal]:
    """Enrol each image under its own id, in one transaction. Each has its outcome, and a refusal stops no other."""
    if form.allow_duplicate:
        call.require(Scope.ALLOW_DUPLICATE)
    check_count(len(form.image))
    if not len(form.image) == len(form.id) == len(sides := form.eye or [Side.UNKNOWN] * len(form.id)):
        raise InvalidArgument("send an id for each image, and an eye for each or for none")
    names, terms = list(map(subject_id, form.id)), form.terms()

    def applicant(row: int) -> Applicant:
        file = uploaded(form.image[row], sides[row])
        return Applicant(names[row], [file], form.allow_duplicate, terms, call.key.may(Scope.ADD_EYE))

    outcomes = list(call.engine.enroll(gallery, map(outcome_of(applicant), range(len(names)))))
    words = (each.code if isinstance(each, IrisdexError) else each.decision for each in outcomes)
    call.engine.administration.record_each(call.key, "enroll", gallery, zip(names, words, strict=True))
    call.audited = False
    return [_refusal(call, each) if isinstance(each, IrisdexError) else each for each in outcomes]


def _refusal(call: Call, error: IrisdexError) -> Refusal:
    if isinstance(error, DuplicateEye) and not call.key.may(Scope.LIST):
        error = DuplicateEye(None)
    return Refusal(error.code, str(error), error.details.get("subject"))
