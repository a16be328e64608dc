"""irisdex triton-models"""

from contextlib import ExitStack
from pathlib import Path

import click

from irisdex.cli.options import host_option, monitor_port_option
from irisdex.cli.session import Session, common_options, needing, pass_session
from irisdex.files import writing
from irisdex.inference.repository import write_repository
from irisdex.recipes import SELF_CONTAINED, find_recipe
from irisdex.recipes.downloads import files_beside
from irisdex.serving.process import Listening, become_server


@click.command("triton-models")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--recipe", "more", multiple=True, envvar="IRISDEX_RECIPES", metavar="NAME", help="Add this one: keye, or a folder."
)
@click.option(
    "--follow", is_flag=True, help="Keep running: add the recipes that galleries take up, and delete the rest."
)
@click.option("--gpu", is_flag=True, help="Have each model run on a GPU, or not at all.")
@host_option
@monitor_port_option
@common_options
@pass_session
def triton_models(
    session: Session, folder: Path, more: tuple[str, ...], follow: bool, gpu: bool, host: str, monitor_port: int | None
) -> None:
    """Write Triton's model repository.

    It holds the shipped recipes that need no download and, with --store or a cluster's settings, the galleries'.
    """
    recipes = {recipe.id: recipe for recipe in map(find_recipe, (*SELF_CONTAINED, *more))}
    named = list(recipes)
    with ExitStack() as running:
        if follow or session.store or session.folder is None:
            store = running.enter_context(session.open_store(create=True))
            recipes |= {key: store.recipe(key) for key in (() if follow else store.holdings.served())}
        with writing(folder):
            write_repository(folder, recipes.values(), files_beside, gpu=gpu)
        if follow:
            with needing("server"):
                from irisdex.serving.models import follow_models

            become_server("models")
            follow_models(folder, store, named, Listening(host, monitor_port=monitor_port), gpu=gpu)
    session.emit({"folder": str(folder), "recipes": list(recipes)}, f"{folder}: holds recipe {', '.join(recipes)}")
