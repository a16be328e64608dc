"""The engine with everything in this process, on a folder."""

import os
from functools import lru_cache
from pathlib import Path

from irisdex.core.names import DEFAULT_GALLERY
from irisdex.core.recipe import Recipe
from irisdex.core.records import Policy
from irisdex.core.stages import Shard
from irisdex.engine.engine import Engine
from irisdex.matching.matcher import IndexMatcher
from irisdex.recipes import DEFAULT_RECIPE, find_recipe
from irisdex.recipes.downloads import files_beside
from irisdex.store.blobs import Inbox
from irisdex.store.folder import open_folder
from irisdex.wiring.stages import local_ingest
from irisdex.wiring.workshop import workshop

_LOADED_RECIPES = 32


def open_embedded(folder: str | os.PathLike[str], inbox: Inbox | None = None) -> tuple[Engine, IndexMatcher]:
    store = open_folder(Path(folder).expanduser().absolute(), first_gallery)
    matcher = IndexMatcher(store.feed(Shard()))
    ingest_for = lru_cache(_LOADED_RECIPES)(lambda key: local_ingest(store.recipe(key)))
    return Engine(store, matcher, ingest_for, workshop(_runnable), inbox), matcher


def first_gallery() -> tuple[str, Recipe, Policy]:
    return DEFAULT_GALLERY, find_recipe(DEFAULT_RECIPE), Policy()


def _runnable(name: str) -> Recipe:
    """So that a missing download is found before a gallery is made that needs it."""
    recipe = find_recipe(name)
    for role in recipe.models:
        files_beside(role)
    return recipe
