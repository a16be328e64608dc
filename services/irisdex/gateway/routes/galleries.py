from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import ConfigDict, Field

from irisdex.core.access import Scope
from irisdex.core.calibration import Calibration
from irisdex.core.limits import POLICY_RANGES
from irisdex.core.names import GALLERY_PATTERN
from irisdex.core.records import GalleryInfo, Page, PolicyChange
from irisdex.gateway.call import PAGE, Admin, After, Call, GalleryName, Limit, allowed
from irisdex.gateway.forms import Rate, ShippedRecipe, Strict
from irisdex.gateway.problems import documented

router = APIRouter(prefix="/galleries", tags=["galleries"])
Lister = Annotated[Call, allowed(Scope.LIST)]


def _ranged(name: str) -> Any:
    least, most = POLICY_RANGES[name]
    return Field(None, ge=least, le=most)


class PolicyFields(Strict):
    """What is left out stays as it is."""

    model_config = ConfigDict(strict=True)

    fmr: Rate = None
    fpir: Rate = None
    require_consent: bool | None = None
    require_expiry: bool | None = None
    require_liveness: bool | None = None
    max_failures: int | None = _ranged("max_failures")
    retrain_after: int | None = _ranged("retrain_after")
    forget_after_minutes: int | None = _ranged("forget_after_minutes")
    keep_probes_hours: int | None = _ranged("keep_probes_hours")

    def change(self) -> PolicyChange:
        return PolicyChange(**self.model_dump(include=set(PolicyFields.model_fields)))


class NewGallery(PolicyFields):
    name: str = Field(pattern=GALLERY_PATTERN, examples=["staff"])
    recipe: ShippedRecipe = "default"


class CameraCalibration(Strict):
    recipe: str = Field(description="The id of the recipe that it was measured with.")
    calibration: Calibration


@router.post("", status_code=201, responses=documented(409))
def create_gallery(call: Admin, body: NewGallery) -> GalleryInfo:
    """Add an empty gallery."""
    call.enter(body.name)
    return call.engine.create_gallery(body.name, body.recipe, body.change())


@router.get("")
def list_galleries(call: Lister, after: After = 0, limit: Limit = PAGE) -> Page[GalleryInfo]:
    """The galleries that the key reaches."""
    return call.engine.galleries(after, limit, None if call.key.reaches("*") else call.key.galleries)


@router.get("/{gallery}")
def get_gallery(call: Lister, gallery: GalleryName) -> GalleryInfo:
    """Its size, recipe and policy."""
    return call.engine.gallery(gallery)


@router.patch("/{gallery}")
def set_policy(call: Admin, gallery: GalleryName, body: PolicyFields) -> GalleryInfo:
    """Change its policy."""
    return call.engine.set_policy(gallery, body.change())


@router.put("/{gallery}/calibration", responses=documented(409))
def set_calibration(call: Admin, gallery: GalleryName, body: CameraCalibration) -> GalleryInfo:
    """Replace its thresholds with those that `irisdex calibrate` has measured."""
    return call.engine.set_calibration(gallery, body.recipe, body.calibration)


@router.delete("/{gallery}/calibration")
def reset_calibration(call: Admin, gallery: GalleryName) -> GalleryInfo:
    """Go back to the thresholds of its recipe."""
    return call.engine.reset_calibration(gallery)


@router.post("/{gallery}/protection")
def rekey(call: Admin, gallery: GalleryName) -> GalleryInfo:
    """Put its codes under a new protection key. Nobody has to enrol again, and no score changes."""
    return call.engine.rekey(gallery)


@router.delete("/{gallery}", status_code=204, responses=documented(409))
def delete_gallery(call: Admin, gallery: GalleryName, force: bool = False) -> None:
    """Delete it if it is empty or, with `force`, erase its subjects too."""
    call.engine.delete_gallery(gallery, force)
