"""Triton's model repository.

There is a model for each role, and a version of it for each recipe. The version's number is the recipe's id, so a
recipe can only ever be run with its own weights.
"""

from collections.abc import Iterable
from pathlib import Path

from irisdex.core.recipe import Recipe
from irisdex.files import replace_file

_SHAPES = {"segmenter": ([1, 128, 128], [3, 128, 128]), "encoder": ([2, 48, 384], [9, 8, 128])}

_CONFIG = """\
# Written by `irisdex triton-models`.
name: "{role}"
backend: "onnxruntime"
max_batch_size: 32
version_policy {{ all {{}} }}
input [{{ name: "input", data_type: TYPE_UINT8, dims: {input} }}]
output [{{ name: "output", data_type: TYPE_UINT8, dims: {output} }}]
# Requests that arrive while a batch runs make up the next one, so a lone request never waits.
dynamic_batching {{ default_queue_policy {{ max_queue_size: 1024 }} }}
"""


def version_of(recipe: str) -> str:
    return str(int(recipe[:15], 16))


def write_repository(folder: Path, recipes: Iterable[Recipe]) -> None:
    """Versions that are there already stay."""
    for recipe in recipes:
        for role, model in recipe.models.items():
            version = folder / role / version_of(recipe.id)
            version.mkdir(parents=True, exist_ok=True)
            config = _CONFIG.format(role=role, input=_SHAPES[role][0], output=_SHAPES[role][1])
            for path, data in ((version / "model.onnx", model), (folder / role / "config.pbtxt", config.encode())):
                if not (path.exists() and path.read_bytes() == data):  # Triton reloads what it sees touched.
                    replace_file(path, data, mode=0o644)
