"""The engine with everything in this process, on a folder."""

import os
from contextlib import ExitStack, closing
from functools import lru_cache

from irisdex.core.names import DEFAULT_GALLERY
from irisdex.core.recipe import Recipe
from irisdex.core.records import Policy
from irisdex.core.stages import Shard
from irisdex.engine.engine import Engine
from irisdex.matching.matcher import IndexMatcher
from irisdex.recipes import DEFAULT_RECIPE, find_recipe
from irisdex.recipes.downloads import files_beside
from irisdex.store.blobs import Inbox
from irisdex.store.folder import folder_place
from irisdex.store.store import Store, open_store
from irisdex.wiring.stages import Sessions, local_ingest
from irisdex.wiring.workshop import workshop

_LOADED_RECIPES = 32


def open_embedded(
    folder: str | os.PathLike[str], inbox: Inbox | None = None, sessions: Sessions | None = None
) -> tuple[Engine, IndexMatcher]:
    """Without `sessions`, the models run in this process too."""
    store = open_folder(folder)
    matcher = IndexMatcher(store.feed(Shard()))
    ingest_for = lru_cache(_LOADED_RECIPES)(lambda key: local_ingest(store.recipe(key), sessions))
    return Engine(store, matcher, ingest_for, workshop(_runnable), inbox), matcher


def open_folder(folder: str | os.PathLike[str]) -> Store:
    """A new or empty folder becomes a store."""
    with ExitStack() as on_failure:
        store = on_failure.enter_context(closing(open_store(folder_place(folder), first_gallery)))
        store.sweep()
        on_failure.pop_all()
        return store


def first_gallery() -> tuple[str, Recipe, Policy]:
    return DEFAULT_GALLERY, find_recipe(DEFAULT_RECIPE), Policy()


def _runnable(name: str) -> Recipe:
    """So that a missing download is found before a gallery is made that needs it."""
    recipe = find_recipe(name)
    for role in recipe.models:
        files_beside(role)
    return recipe
