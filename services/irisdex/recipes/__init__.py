"""Recipes as files: those that ship in the subfolders here, any folder that training has written, or a ZIP of one."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import IO

from irisdex.core.calibration import Calibration
from irisdex.core.errors import InvalidRecipe, TooLarge
from irisdex.core.limits import MAX_RECIPE_BYTES
from irisdex.core.methods import method_named
from irisdex.core.names import one_line, subject_id
from irisdex.core.recipe import Recipe
from irisdex.files import replace_file, writing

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
    return _read(str(name), lambda file: (folder / file).read_bytes())


def save_recipe(recipe: Recipe, folder: Path) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in _files(recipe).items():
            replace_file(folder / name, data, mode=0o644)


def zipped(recipe: Recipe) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in _files(recipe).items():
            archive.writestr(name, data)
    return file.getvalue()


def unzipped(file: IO[bytes]) -> Recipe:
    """The files may be at the top of the archive, or in a folder."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_RECIPE_BYTES:
                raise TooLarge(f"the recipe is past the limit of {MAX_RECIPE_BYTES // 2**20} MB")
            members = {PurePosixPath(name).name: name for name in archive.namelist()}
            return _read("the archive", lambda name: archive.read(members[name]))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InvalidRecipe(f"the archive is no ZIP of a recipe's folder ({error})") from error


def _read(name: str, read: Callable[[str], bytes]) -> Recipe:
    try:
        fields = json.loads(read(_DESCRIPTION))
        recipe = Recipe(
            one_line("a recipe's name", fields["name"], 100),
            fields["method"],
            {role: read(f"{role}.onnx") for role in method_named(fields["method"]).roles},
            Calibration.from_fields(fields["calibration"]).checked(),
            tuple(map(subject_id, fields.get("subjects", ()))),
        )
        if recipe.id != fields["id"]:
            raise ValueError("its models are not those that it was calibrated with")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InvalidRecipe(f"{name}: the recipe is damaged ({error})") from error
    return recipe


def _files(recipe: Recipe) -> dict[str, bytes]:
    fields = {"id": recipe.id, "name": recipe.name, "method": recipe.method, "calibration": asdict(recipe.calibration)}
    description = json.dumps(fields | ({"subjects": recipe.subjects} if recipe.subjects else {}), indent=1)
    return {f"{role}.onnx": model for role, model in recipe.models.items()} | {
        _DESCRIPTION: f"{description}\n".encode()
    }
