from typing import Annotated

from fastapi import APIRouter, File, Response
from pydantic import Field

from irisdex.core.access import Scope
from irisdex.core.backend import Applicant, only
from irisdex.core.errors import DuplicateEye
from irisdex.core.names import subject_id
from irisdex.core.records import ErasureReceipt, Page, SampleInfo, SubjectInfo
from irisdex.core.results import Decision, Enrolment
from irisdex.gateway.call import PAGE, After, Call, GalleryName, Limit, SubjectId, allowed
from irisdex.gateway.forms import IdempotencyKey, Images, TermsFields, attempt
from irisdex.gateway.problems import documented

router = APIRouter(prefix="/galleries/{gallery}/subjects", tags=["subjects"])
Lister = Annotated[Call, allowed(Scope.LIST, audited=True)]


class EnrolmentForm(Images, TermsFields):
    id: str = Field(description="Your own id for the person: any text on one line.", examples=["ada"])
    allow_duplicate: bool = Field(False, description="Accept an eye that is enrolled under another id.")


@router.post(
    "",
    status_code=201,
    responses={200: {"model": Enrolment, "description": "`retake`: nothing was stored."}, **documented(409)},
)
def enroll(
    call: Annotated[Call, allowed(Scope.ENROLL)],
    gallery: GalleryName,
    form: Annotated[EnrolmentForm, File()],
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Enrolment:
    """Add a subject, or more samples of one. All the images are stored, or none."""
    call.subject = subject = subject_id(form.id)
    if form.allow_duplicate:
        call.require(Scope.ALLOW_DUPLICATE)
    applicant = Applicant(subject, form.files(), form.allow_duplicate, form.terms(), call.key.may(Scope.ADD_EYE))

    if idempotency_key is None:
        result = enrolled(call, gallery, applicant)
    else:
        fields = [
            "enroll",
            subject,
            applicant.allow_duplicate,
            applicant.terms,
            [file.side for file in applicant.images],
        ]
        this = attempt(call, idempotency_key, fields, [file.data for file in applicant.images])
        access = call.engine.administration
        added = access.replayed(this)
        if added is None and (result := enrolled(call, gallery, applicant)):
            added = access.settle(this, str(result.added))
        if added is not None:
            result = Enrolment(Decision.ENROLLED, subject, int(added))
    call.outcome, response.status_code = result.decision, 201 if result else 200
    return result


def enrolled(call: Call, gallery: str, applicant: Applicant) -> Enrolment:
    try:
        result = only(call.engine.enroll(gallery, [applicant]))
    except DuplicateEye as duplicate:
        raise DuplicateEye(duplicate.subject if call.key.may(Scope.LIST) else None) from None
    call.outcome = result.decision
    return result


@router.get("")
def list_subjects(
    call: Lister, gallery: GalleryName, after: After = 0, limit: Limit = PAGE, left_behind: bool = False
) -> Page[SubjectInfo]:
    """Who is enrolled, in order of enrolment. With `left_behind`, only those searched under an earlier recipe."""
    return call.engine.subjects(gallery, after, limit, left_behind)


@router.get("/{id}")
def get_subject(call: Lister, gallery: GalleryName, subject: SubjectId) -> SubjectInfo:
    """Their samples, consent and expiry."""
    return call.engine.subject(gallery, subject)


@router.get("/{id}/samples")
def list_samples(
    call: Lister, gallery: GalleryName, subject: SubjectId, after: After = 0, limit: Limit = PAGE
) -> Page[SampleInfo]:
    """When each of their images was enrolled. Images and templates themselves are not given out."""
    return call.engine.samples(gallery, subject, after, limit)


@router.patch("/{id}")
def update_subject(
    call: Annotated[Call, allowed(Scope.UPDATE)], gallery: GalleryName, subject: SubjectId, body: TermsFields
) -> SubjectInfo:
    """Record a new consent or expiry date, or exclude them from training. What is left out stays as it is."""
    return call.engine.set_terms(gallery, subject, body.terms())


@router.delete("/{id}")
def erase(call: Annotated[Call, allowed(Scope.ERASE)], gallery: GalleryName, subject: SubjectId) -> ErasureReceipt:
    """Remove their id, images and templates from every store, index and job output."""
    receipt = call.engine.erase(gallery, subject)
    call.outcome = "erased"
    return receipt
