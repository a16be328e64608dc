import io
from types import NoneType

from irisdex.client.connection import Connection
from irisdex.core.jobs import Job
from irisdex.core.recipe import Recipe
from irisdex.core.rollouts import RecipeInfo
from irisdex.recipes import unzipped, zipped


class RestRecipes:
    def __init__(self, connection: Connection) -> None:
        self._call, self._stream = connection.call, connection.stream

    def held(self, gallery: str) -> list[RecipeInfo]:
        return self._call(list[RecipeInfo], "GET", "galleries", gallery, "recipes")

    def add(self, gallery: str, recipe: Recipe | str) -> RecipeInfo:
        files = {"name": (None, recipe)} if isinstance(recipe, str) else {"archive": ("recipe.zip", zipped(recipe))}
        return self._call(RecipeInfo, "POST", "galleries", gallery, "recipes", files=files)

    def export(self, gallery: str, recipe: str) -> Recipe:
        with self._stream("GET", "galleries", gallery, "recipes", recipe, "archive") as response:
            return unzipped(io.BytesIO(response.read()))

    def retrain(self, gallery: str) -> Job:
        return self._call(Job, "POST", "galleries", gallery, "jobs", files={"kind": (None, "retrain")})

    def compare(self, gallery: str, recipe: str) -> Job:
        return self._call(Job, "POST", "galleries", gallery, "recipes", recipe, "compare")

    def promote(self, gallery: str, recipe: str, force: bool) -> Job:
        return self._call(Job, "POST", "galleries", gallery, "recipes", recipe, "promote", params={"force": force})

    def rollback(self, gallery: str) -> Job:
        return self._call(Job, "POST", "galleries", gallery, "rollback")

    def retire(self, gallery: str, recipe: str) -> None:
        self._call(NoneType, "DELETE", "galleries", gallery, "recipes", recipe)
