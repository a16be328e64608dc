"""A gallery's recipes, as callers hold them."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from irisdex.core.backend import Backend
from irisdex.core.jobs import Job
from irisdex.core.names import RECIPE_PATTERN
from irisdex.core.rollouts import RecipeInfo
from irisdex.library.stateless import RecipeName
from irisdex.recipes import SHIPPED, find_recipe, save_recipe

Watch = Callable[[Iterable[Job]], Job]
"""Is given a job's states as they come, and gives the one to return."""


def last_state(states: Iterable[Job]) -> Job:
    return deque(states, 1)[0]


class GalleryRecipes:
    """A `recipe` is an id from `list`, the name of a shipped recipe, or a folder.

    A change returns its job when that has ended. `job.rollout` says whether the gallery moved, and why.
    """

    def __init__(self, backend: Backend, gallery: str) -> None:
        self._recipes, self._jobs, self._gallery = backend.recipes, backend.jobs, gallery

    def list(self) -> list[RecipeInfo]:
        """Oldest first."""
        return self._recipes.held(self._gallery)

    def add(self, recipe: RecipeName) -> RecipeInfo:
        """Hold it as a candidate. A shipped one is that of the server's release."""
        return self._recipes.add(self._gallery, str(recipe) if recipe in SHIPPED else find_recipe(recipe))

    def retrain(self, *, watch: Watch = last_state) -> Job:
        """Fine-tune on the gallery's own images, and move to the result if it is better."""
        return watch(self._jobs.wait(self._recipes.retrain(self._gallery).id))

    def compare(self, recipe: RecipeName, *, watch: Watch = last_state) -> Job:
        """Put it through the gate, and leave the gallery where it is."""
        return watch(self._jobs.wait(self._recipes.compare(self._gallery, self._added(recipe)).id))

    def promote(self, recipe: RecipeName, *, force: bool = False, watch: Watch = last_state) -> Job:
        """Move to it if the gate finds it better or, with `force`, without asking."""
        return watch(self._jobs.wait(self._recipes.promote(self._gallery, self._added(recipe), force).id))

    def rollback(self, *, watch: Watch = last_state) -> Job:
        """Return to the last recipe, with the thresholds that it had."""
        return watch(self._jobs.wait(self._recipes.rollback(self._gallery).id))

    def retire(self, recipe: RecipeName) -> None:
        """Delete it and its templates. Raises RecipeInUse."""
        self._recipes.retire(self._gallery, _id(recipe) or find_recipe(recipe).id)

    def export(self, recipe: RecipeName, folder: str | os.PathLike[str]) -> None:
        """Write it as a folder, for `irisdex.extract` or another gallery. Erasure cannot reach that copy."""
        save_recipe(self._recipes.export(self._gallery, _id(recipe) or find_recipe(recipe).id), Path(folder))

    def _added(self, recipe: RecipeName) -> str:
        return _id(recipe) or self.add(recipe).id


def _id(recipe: RecipeName) -> str | None:
    return recipe.lower() if isinstance(recipe, str) and re.fullmatch(RECIPE_PATTERN, recipe.lower()) else None
