from typing import Annotated

from fastapi import APIRouter, Path
from fastapi.responses import HTMLResponse
from pydantic import Field

from irisdex.core.access import Scope
from irisdex.core.records import Page
from irisdex.core.reviews import Review, ReviewState
from irisdex.gateway.call import PAGE, After, Call, GalleryName, Limit, allowed
from irisdex.gateway.forms import Strict
from irisdex.gateway.problems import documented
from irisdex.pages.explanation import explanation_page

router = APIRouter(prefix="/galleries/{gallery}/reviews", tags=["reviews"])

Reviewer = Annotated[Call, allowed(Scope.REVIEW, audited=True)]
ReviewId = Annotated[int, Path(ge=1, lt=2**53)]


class Merge(Strict):
    keep: str = Field(description="Whichever of the two ids is to hold the samples of both.")


@router.get("")
def list_reviews(
    call: Reviewer, gallery: GalleryName, state: ReviewState = "open", after: After = 0, limit: Limit = PAGE
) -> Page[Review]:
    """Pairs of subjects who may be one person: from searches that gave `review`, and from deduplications."""
    return call.engine.reviews.page(gallery, state, after, limit)


@router.get("/{id}")
def get_review(call: Reviewer, gallery: GalleryName, id: ReviewId) -> Review:
    """One pair, and what has been decided."""
    return call.engine.reviews.review(gallery, id)


@router.get("/{id}/explanation", response_class=HTMLResponse)
def explain_review(call: Reviewer, gallery: GalleryName, id: ReviewId) -> str:
    """A page with their two most alike samples side by side, and the probe if the gallery has kept it."""
    review, explanation, probe = call.engine.reviews.explained(gallery, id)
    _audited(call, gallery, "explain_review", review)
    return explanation_page(explanation, probe)


@router.post("/{id}/merge", responses=documented(409))
def merge_subjects(call: Reviewer, gallery: GalleryName, id: ReviewId, body: Merge) -> Review:
    """They are one person. From now on, the eyes of both are recognised under one id."""
    return _audited(call, gallery, "merge_subjects", call.engine.reviews.merge(gallery, id, body.keep))


@router.post("/{id}/separate", responses=documented(409))
def keep_apart(call: Reviewer, gallery: GalleryName, id: ReviewId) -> Review:
    """They are not. The pair leaves the queue for good, and a search that matches both still gives `review`."""
    return _audited(call, gallery, "keep_apart", call.engine.reviews.separate(gallery, id))


@router.post("/{id}/undo")
def undo_review(call: Reviewer, gallery: GalleryName, id: ReviewId) -> Review:
    """Put the pair back in the queue, each with the samples that they had."""
    return _audited(call, gallery, "undo_review", call.engine.reviews.undo(gallery, id))


def _audited(call: Call, gallery: str, action: str, review: Review) -> Review:
    """With a row for each of its subjects."""
    call.engine.administration.record_each(
        call.key, action, gallery, [(each, review.state) for each in review.subjects]
    )
    call.audited = False
    return review
