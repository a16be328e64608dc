"""The extraction stages of a recipe, in this process."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from irisdex.core.errors import Unavailable
from irisdex.core.recipe import METHOD, Recipe, RecipeKey
from irisdex.core.stages import Encoder, Localizer, Segmenter
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.inference.session import Session
from irisdex.recipes import SHIPPED, find_recipe

if TYPE_CHECKING:
    from irisdex.ingest.pipeline import Pipeline

Sessions = Callable[[str, str], Session]
"""By a model's role and its recipe's id."""


def segmenter(recipe: RecipeKey, sessions: Sessions) -> Segmenter:
    from irisdex.segmentation.segmenter import UNetSegmenter

    return UNetSegmenter(sessions("segmenter", _known(recipe).id))


def localizer(recipe: RecipeKey) -> Localizer:
    from irisdex.localization.localizer import MomentLocalizer

    _known(recipe)
    return MomentLocalizer()


def encoder(recipe: RecipeKey, sessions: Sessions) -> Encoder:
    from irisdex.encoding.encoder import LearnedEncoder

    return LearnedEncoder(sessions("encoder", _known(recipe).id), recipe.id)


def in_process(*recipes: Recipe) -> Sessions:
    models = {(role, recipe.id): model for recipe in recipes for role, model in recipe.models.items()}

    def session(role: str, recipe: str) -> Session:
        if (role, recipe) not in models:
            raise Unavailable(f"this service does not ship recipe {recipe}: serve it from Triton")
        return OnnxSession(models[role, recipe])

    return session


def local_ingest(recipe: Recipe) -> "Pipeline":
    from irisdex.ingest.pipeline import Pipeline

    sessions = in_process(recipe)
    return Pipeline(segmenter(recipe.key, sessions), localizer(recipe.key), encoder(recipe.key, sessions))


def named_ingest(name: str | os.PathLike[str]) -> "tuple[Recipe, Pipeline]":
    """Loaded once for each process, and again when a recipe's folder has been rewritten."""
    if name in SHIPPED:
        return _loaded(str(name), 0)
    folder = Path(name).absolute()
    return _loaded(str(folder), folder.stat().st_mtime_ns if os.path.isdir(folder) else 0)  # noqa: PTH112


@cache
def _loaded(name: str, _changed_at: int) -> "tuple[Recipe, Pipeline]":
    recipe = find_recipe(name)
    return recipe, local_ingest(recipe)


def _known(recipe: RecipeKey) -> RecipeKey:
    if recipe.method != METHOD:
        raise Unavailable(f"recipe {recipe.id} uses the method {recipe.method!r}, which this irisdex does not have")
    return recipe
