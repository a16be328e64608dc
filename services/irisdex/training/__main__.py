"""python -m irisdex.training DATA OUT"""

import logging
from pathlib import Path

import click

from irisdex.core.errors import IrisdexError, MissingExtra
from irisdex.recipes import save_recipe
from irisdex.training.corpus import read_corpus

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("data", type=_FOLDER)
@click.argument("out", type=_FOLDER)
@click.option("--work", type=_FOLDER, help="Where checkpoints go. Default: OUT/work.")
@click.option("--name", default="custom", show_default=True, help="What the recipe calls itself.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--effort", type=click.FloatRange(0, min_open=True), default=1.0, show_default=True, help="Scales the steps."
)
@click.option("--threads", type=click.IntRange(1), default=1, show_default=True, help="More changes the rounding.")
def main(data: Path, out: Path, work: Path | None, name: str, seed: int, effort: float, threads: int) -> None:
    """Train a recipe on each CAMERA-train.csv in DATA, and write it to OUT. Run it again to resume."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    try:
        try:
            import torch

            from irisdex.training.pipeline import Training
        except ImportError:
            raise MissingExtra.named("train") from None
        torch.set_num_threads(threads)
        recipe = Training(read_corpus(data), work or out / "work", seed, effort).recipe(name)
    except IrisdexError as error:
        raise click.ClickException(str(error)) from error
    save_recipe(recipe, out)
    click.echo(f"recipe {recipe.id} is in {out}")


if __name__ == "__main__":
    main()
