"""Settings -> objects. The only place that chooses what runs where."""

import os
from functools import cache
from pathlib import Path

from irisdex.core.backend import Backend
from irisdex.core.calibration import DEFAULT_FMR, DEFAULT_FPIR
from irisdex.core.errors import InvalidArgument, InvalidRecipe
from irisdex.core.names import DEFAULT_GALLERY
from irisdex.core.recipe import METHOD, Recipe
from irisdex.core.records import Policy
from irisdex.core.stages import Ingest
from irisdex.recipes import DEFAULT_RECIPE, SHIPPED, find_recipe

# Imports inside functions keep each command from loading libraries that it does not use.


def local_ingest(recipe: Recipe) -> Ingest:
    from irisdex.encoding.encoder import LearnedEncoder
    from irisdex.inference.onnx_runtime import OnnxSession
    from irisdex.ingest.pipeline import Pipeline
    from irisdex.localization.localizer import MomentLocalizer
    from irisdex.segmentation.segmenter import UNetSegmenter

    if recipe.method != METHOD:
        raise InvalidRecipe(f"recipe {recipe.id} uses the method {recipe.method!r}, which this irisdex does not have")
    return Pipeline(
        UNetSegmenter(OnnxSession(recipe.models["segmenter"])),
        MomentLocalizer(),
        LearnedEncoder(OnnxSession(recipe.models["encoder"]), recipe.id),
    )


def named_ingest(name: str | os.PathLike[str]) -> tuple[Recipe, Ingest]:
    """Loaded once for each process, and again when a recipe's folder has been rewritten."""
    if name in SHIPPED:
        return _loaded(str(name), 0)
    folder = Path(name).absolute()
    return _loaded(str(folder), folder.stat().st_mtime_ns if os.path.isdir(folder) else 0)  # noqa: PTH112


@cache
def _loaded(name: str, _changed_at: int) -> tuple[Recipe, Ingest]:
    recipe = find_recipe(name)
    return recipe, local_ingest(recipe)


def open_backend(location: str | os.PathLike[str]) -> Backend:
    from irisdex.engine.engine import Engine
    from irisdex.matching.matcher import IndexMatcher
    from irisdex.store.folder import open_folder

    if not os.fspath(location) or "://" in os.fspath(location):
        raise InvalidArgument(f"a store is the path of a folder, not {os.fspath(location)!r}")
    store = open_folder(Path(location).expanduser().absolute(), _first_gallery)
    return Engine(store, IndexMatcher(store.feed), cache(lambda key: local_ingest(store.recipe(key))), find_recipe)


def _first_gallery() -> tuple[str, Recipe, Policy]:
    return DEFAULT_GALLERY, find_recipe(DEFAULT_RECIPE), Policy(DEFAULT_FMR, DEFAULT_FPIR)
