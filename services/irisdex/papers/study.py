"""What the experiments of both papers work with."""

from dataclasses import dataclass
from pathlib import Path

from irisdex.core.recipe import Recipe
from irisdex.recipes import save_recipe
from irisdex.training.corpus import Photo, read_photos
from irisdex.training.loop import Run, scaled


@dataclass(frozen=True, slots=True)
class Study:
    data: Path
    out: Path
    effort: float = 1.0
    """Scales the training: its steps, batches and images, each by the square root."""

    def photos(self, camera: str, split: str, most: int | None = None) -> list[Photo]:
        """With `most`, so many at even steps through the list."""
        photos = read_photos(self.data / f"{camera}-{split}.csv", camera)
        count = min(self.scaled(most), len(photos)) if most else len(photos)
        return [photos[index * len(photos) // count] for index in range(count)]

    def run(self, name: str, steps: int, batch: int, seed: int = 0) -> Run:
        (self.out / "checkpoints").mkdir(parents=True, exist_ok=True)
        checkpoint = self.out / "checkpoints" / f"{name}{'' if self.effort == 1 else f'-{self.effort:g}'}.pt"
        return Run(self.scaled(steps), self.scaled(batch), (seed,), checkpoint, max(self.scaled(steps) // 10, 1))

    @property
    def recipe_folder(self) -> Path:
        return self.out / "recipe"

    def kept(self, recipe: Recipe) -> Recipe:
        save_recipe(recipe, self.recipe_folder)
        return recipe

    def scaled(self, count: int) -> int:
        return scaled(count, self.effort)
