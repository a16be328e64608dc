from typing import Annotated

from fastapi import APIRouter, File, Path, Response, UploadFile
from pydantic import Field

from irisdex.core.access import Scope
from irisdex.core.errors import InvalidArgument
from irisdex.core.jobs import Job
from irisdex.core.names import RECIPE_PATTERN
from irisdex.core.rollouts import RecipeInfo
from irisdex.gateway.call import Admin, Call, GalleryName, allowed
from irisdex.gateway.forms import ShippedRecipe, Strict
from irisdex.gateway.problems import documented
from irisdex.gateway.routes.jobs import located
from irisdex.recipes import unzipped, zipped

router = APIRouter(prefix="/galleries/{gallery}", tags=["recipes"])
RecipeId = Annotated[str, Path(pattern=RECIPE_PATTERN)]


class RecipeForm(Strict):
    archive: UploadFile | None = Field(None, description="A ZIP of the folder that `irisdex train` has written.")
    name: ShippedRecipe | None = Field(None, description="In place of an archive: a recipe that the server ships.")


@router.get("/recipes")
def list_recipes(call: Annotated[Call, allowed(Scope.LIST)], gallery: GalleryName) -> list[RecipeInfo]:
    """Those that the gallery holds, oldest first, each with the gate's last report on it."""
    return call.engine.recipes.held(gallery)


@router.post("/recipes", status_code=201)
def add_recipe(call: Admin, gallery: GalleryName, form: Annotated[RecipeForm, File()]) -> RecipeInfo:
    """Hold a candidate. Nothing changes until it is promoted."""
    if form.archive and not form.name:
        return call.engine.recipes.add(gallery, unzipped(form.archive.file))
    if form.name and not form.archive:
        return call.engine.recipes.add(gallery, form.name)
    raise InvalidArgument("send an archive or a name, and not both")


@router.get(
    "/recipes/{id}/archive",
    response_class=Response,
    responses={200: {"description": "A ZIP of its folder.", "content": {"application/zip": {}}}},
)
def export_recipe(
    call: Annotated[Call, allowed(Scope.ADMIN, audited=True)], gallery: GalleryName, id: RecipeId
) -> Response:
    """Its models and thresholds, and the ids of those who trained it. Erasure cannot reach this copy."""
    return Response(zipped(call.engine.recipes.export(gallery, id)), media_type="application/zip")


@router.post("/recipes/{id}/compare", status_code=201, responses=documented(409))
def compare_recipe(call: Admin, gallery: GalleryName, id: RecipeId, response: Response) -> Job:
    """Start a job that puts it through the gate, and changes nothing."""
    return located(call.engine.recipes.compare(gallery, id, call.key.id), response)


@router.post("/recipes/{id}/promote", status_code=201, responses=documented(409))
def promote_recipe(call: Admin, gallery: GalleryName, id: RecipeId, response: Response, force: bool = False) -> Job:
    """Start a job that moves the gallery to it if the gate finds it better or, with `force`, without asking."""
    return located(call.engine.recipes.promote(gallery, id, force, call.key.id), response)


@router.post("/rollback", status_code=201, responses=documented(409))
def roll_back(call: Admin, gallery: GalleryName, response: Response) -> Job:
    """Start a job that returns the gallery to its last recipe, with the thresholds that it had."""
    return located(call.engine.recipes.rollback(gallery, call.key.id), response)


@router.delete("/recipes/{id}", status_code=204, responses=documented(409))
def retire_recipe(call: Admin, gallery: GalleryName, id: RecipeId) -> None:
    """Delete it and its templates."""
    call.engine.recipes.retire(gallery, id)
