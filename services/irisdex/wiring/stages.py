"""The extraction stages of a recipe, in this process."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from irisdex.core.errors import Unavailable
from irisdex.core.methods import KEYE, LEARNED, YOLO_LBP, Method, method_named
from irisdex.core.recipe import Recipe, RecipeKey
from irisdex.core.stages import Describer, Encoder, Localizer, Segmenter
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.inference.session import Session
from irisdex.recipes import SHIPPED, find_recipe
from irisdex.recipes.downloads import files_beside

if TYPE_CHECKING:
    from irisdex.ingest.pipeline import Pipeline

Sessions = Callable[[str, str], Session]
"""By a model's role and its recipe's id."""


def segmenter(recipe: RecipeKey, sessions: Sessions) -> Segmenter:
    from irisdex.segmentation.detector import BoxSegmenter
    from irisdex.segmentation.segmenter import UNetSegmenter
    from irisdex.segmentation.whole_frame import WholeFrameSegmenter

    method = method_named(recipe.method)
    kinds: dict[Method, Callable[[Session], Segmenter]]
    kinds = {LEARNED: UNetSegmenter, YOLO_LBP: BoxSegmenter, KEYE: WholeFrameSegmenter}
    return kinds[method](sessions(method.roles[0], recipe.id))


def localizer(recipe: RecipeKey) -> Localizer:
    """Every method's segmenter gives its boundaries as soft discs."""
    from irisdex.localization.localizer import MomentLocalizer

    method_named(recipe.method)
    return MomentLocalizer()


def encoder(recipe: RecipeKey, sessions: Sessions) -> Encoder:
    from irisdex.encoding.densenet import DenseNetEncoder
    from irisdex.encoding.encoder import LearnedEncoder
    from irisdex.encoding.lbp import LbpEncoder

    if (method := method_named(recipe.method)) is YOLO_LBP:
        return LbpEncoder(recipe.id)
    return (DenseNetEncoder if method is KEYE else LearnedEncoder)(sessions(method.roles[1], recipe.id), recipe.id)


def describer(recipe: RecipeKey, sessions: Sessions) -> Describer | None:
    from irisdex.encoding.densenet import DenseNetDescriber

    return DenseNetDescriber(sessions("densenet", recipe.id)) if method_named(recipe.method).classifier else None


def in_process(*recipes: Recipe) -> Sessions:
    models = {(role, recipe.id): model for recipe in recipes for role, model in recipe.models.items()}

    def session(role: str, recipe: str) -> Session:
        if (role, recipe) not in models:
            raise Unavailable(f"this service does not ship recipe {recipe}: serve it from Triton")
        return OnnxSession(models[role, recipe], files_beside(role))

    return session


def local_ingest(recipe: Recipe, sessions: Sessions | None = None) -> "Pipeline":
    from irisdex.ingest.pipeline import Pipeline

    key, sessions = recipe.key, sessions or in_process(recipe)
    return Pipeline(segmenter(key, sessions), localizer(key), encoder(key, sessions), describer(key, sessions))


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
