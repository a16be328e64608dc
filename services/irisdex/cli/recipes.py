"""irisdex recipe"""

from collections.abc import Callable
from dataclasses import asdict

import click

from irisdex.cli.session import Session, common_options, pass_session
from irisdex.cli.watching import comparison_lines, print_job, watched
from irisdex.core.jobs import Job, JobKind
from irisdex.core.rollouts import RecipeInfo
from irisdex.library.recipes import GalleryRecipes

_named = click.argument("name", metavar="RECIPE")


@click.group()
@common_options
def recipe() -> None:
    """Retrain a gallery, or move it to another recipe, while it goes on working.

    A RECIPE is an id from `list`, the name of a shipped recipe, or a folder.
    """


@recipe.command("list")
@common_options
@pass_session
def list_(session: Session) -> None:
    """Describe the recipes that the gallery holds."""
    with session.open_gallery() as gallery:
        for info in gallery.recipes.list():
            _print(session, info)


@recipe.command()
@_named
@common_options
@pass_session
def add(session: Session, name: str) -> None:
    """Hold a recipe as a candidate."""
    with session.open_gallery() as gallery:
        _print(session, gallery.recipes.add(name))


@recipe.command()
@common_options
@pass_session
def retrain(session: Session) -> None:
    """Fine-tune on the gallery's own images, and move to the result if it is better."""
    _run(session, lambda recipes: recipes.retrain(watch=watched))


@recipe.command()
@_named
@common_options
@pass_session
def compare(session: Session, name: str) -> None:
    """Report how a recipe does beside the active one, on the gallery's own images."""
    _run(session, lambda recipes: recipes.compare(name, watch=watched))


@recipe.command()
@_named
@click.option("--force", is_flag=True, help="Do not ask the gate. The recipe keeps its own thresholds.")
@common_options
@pass_session
def promote(session: Session, name: str, force: bool) -> None:
    """Move to a recipe, if it is better than the active one."""
    _run(session, lambda recipes: recipes.promote(name, force=force, watch=watched))


@recipe.command()
@common_options
@pass_session
def rollback(session: Session) -> None:
    """Return to the last recipe."""
    _run(session, lambda recipes: recipes.rollback(watch=watched))


@recipe.command()
@_named
@common_options
@pass_session
def retire(session: Session, name: str) -> None:
    """Delete a recipe and its templates."""
    with session.open_gallery() as gallery:
        gallery.recipes.retire(name)
    session.emit({"recipe": name, "retired": True}, f"{name}: retired")


@recipe.command()
@_named
@click.option("--out", required=True, metavar="FOLDER", help="Where to write it.")
@common_options
@pass_session
def export(session: Session, name: str, out: str) -> None:
    """Write one of the gallery's recipes as a folder."""
    with session.open_gallery() as gallery:
        gallery.recipes.export(name, out)
    session.emit({"recipe": name, "folder": out}, f"{name}: written to {out}")


def _run(session: Session, start: Callable[[GalleryRecipes], Job]) -> None:
    """It fails if the gallery was to move and did not, or if nothing could be measured."""
    with session.open_gallery() as gallery:
        print_job(session, job := start(gallery.recipes))
    assert job.rollout
    measured = job.rollout.comparison and job.rollout.comparison.verdict != "unmeasured"
    session.failed = not (job.rollout.promoted or (measured and job.kind is not JobKind.PROMOTE))


def _print(session: Session, info: RecipeInfo) -> None:
    notes = [
        f"{info.id} ({info.name}): {info.state}",
        info.tuned_from and f"tuned from {info.tuned_from}",
        info.trained_on and f"trained on {info.trained_on:,} subjects",
        info.left_behind and f"{info.left_behind:,} samples are searched under it",
        info.forget_at and f"to be replaced from {info.forget_at:%Y-%m-%d %H:%M} UTC, after an erasure",
    ]
    report = comparison_lines(info.comparison) if info.comparison else ()
    session.emit(asdict(info), "; ".join(str(note) for note in notes if note), *report)
