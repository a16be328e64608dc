"""Recipes on disk: those that ship in the subfolders here, and any folder that training has written."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from irisdex.core.calibration import Calibration
from irisdex.core.errors import InvalidRecipe
from irisdex.core.methods import method_named
from irisdex.core.recipe import Recipe
from irisdex.files import replace_file

DEFAULT_RECIPE = "default"
SELF_CONTAINED = (DEFAULT_RECIPE, "yolo-lbp")
SHIPPED = (*SELF_CONTAINED, "keye")

_DESCRIPTION = "recipe.json"


def find_recipe(name: str | os.PathLike[str]) -> Recipe:
    """By the name of a shipped recipe, or the path of a folder."""
    folder = Path(__file__).parent / name if name in SHIPPED else Path(name)
    if not os.path.isfile(folder / _DESCRIPTION):  # noqa: PTH113 - Path.is_file raises on a name that is too long.
        raise InvalidRecipe(
            f"{name}: neither a shipped recipe ({', '.join(SHIPPED)}) nor a folder with a {_DESCRIPTION}"
        )
    try:
        fields = json.loads((folder / _DESCRIPTION).read_bytes())
        models = {role: (folder / f"{role}.onnx").read_bytes() for role in method_named(fields["method"]).roles}
        recipe = Recipe(
            fields["name"], fields["method"], models, Calibration.from_fields(fields["calibration"]).checked()
        )
        if recipe.id != fields["id"]:
            raise ValueError("its models are not those that it was calibrated with")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InvalidRecipe(f"{name}: the recipe is damaged ({error})") from error
    return recipe


def save_recipe(recipe: Recipe, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    fields = {"id": recipe.id, "name": recipe.name, "method": recipe.method, "calibration": asdict(recipe.calibration)}
    files = {f"{role}.onnx": model for role, model in recipe.models.items()}
    for name, data in (files | {_DESCRIPTION: json.dumps(fields, indent=1).encode() + b"\n"}).items():
        replace_file(folder / name, data, mode=0o644)
