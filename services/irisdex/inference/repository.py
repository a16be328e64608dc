"""Triton's model repository.

There is a model for each role, and a version of it for each recipe. The version's number is the recipe's id, so a
recipe can only ever be run with its own weights.
"""

import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from irisdex.core.recipe import Recipe
from irisdex.files import replace_file

_SHAPES = {
    "segmenter": ([1, 128, 128], "UINT8", [3, 128, 128]),
    "encoder": ([2, 48, 384], "UINT8", [9, 8, 128]),
    "detector": ([1, 128, 128], "FP32", [-1, -1]),
    "unet": ([3, 160, 240], "UINT8", [1, 160, 240]),
    "densenet-maps": ([3, 300, 300], "FP32", [-1]),
    "densenet": ([3, 300, 300], "FP32", [-1]),
}

_CONFIG = """\
# Written by `irisdex triton-models`.
name: "{role}"
backend: "onnxruntime"
max_batch_size: 32
version_policy {{ all {{}} }}
input [{{ name: "input", data_type: TYPE_UINT8, dims: {0} }}]
output [{{ name: "output", data_type: TYPE_{1}, dims: {2} }}]
# Requests that arrive while a batch runs make up the next one, so a lone request never waits.
dynamic_batching {{ default_queue_policy {{ max_queue_size: 1024 }} }}
"""
_ON_A_GPU = "instance_group [{ count: 1, kind: KIND_GPU }]\n"


def version_of(recipe: str) -> str:
    return str(int(recipe[:15], 16))


def write_repository(
    folder: Path, recipes: Iterable[Recipe], files_beside: Callable[[str], Mapping[str, bytes]], *, gpu: bool = False
) -> None:
    """Versions that are there already stay. `files_beside` gives the files that a role's model keeps weights in.

    Triton may be watching, so a version appears whole, and a file that is right is not touched.
    """
    for recipe in recipes:
        for role, model in recipe.models.items():
            version = folder / role / version_of(recipe.id)
            config = (_CONFIG.format(*_SHAPES[role], role=role) + _ON_A_GPU * gpu).encode()
            files = {**files_beside(role), "model.onnx": model}
            version.parent.mkdir(parents=True, exist_ok=True)
            _write(version.parent, {"config.pbtxt": config})
            if version.exists():
                _write(version, files)
            else:
                (draft := version.with_name(f".{version.name}")).mkdir(exist_ok=True)
                _write(draft, files)
                draft.rename(version)


def prune_repository(folder: Path, kept: Iterable[str]) -> None:
    """Delete the models of every recipe but those whose ids are given."""
    versions = set(map(version_of, kept))
    for role in (folder / name for name in _SHAPES if (folder / name).is_dir()):
        found = [each for each in role.iterdir() if each.name.lstrip(".").isdigit()]
        unwanted = [each for each in found if each.name not in versions]
        for each in [role] if len(unwanted) == len(found) else unwanted:
            shutil.rmtree(each)


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        if not ((path := folder / name).exists() and path.read_bytes() == data):
            replace_file(path, data, mode=0o644)
