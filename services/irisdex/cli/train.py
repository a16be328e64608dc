"""irisdex train"""

from dataclasses import replace
from pathlib import Path

import click

from irisdex.cli.options import check_writable, recipe_option
from irisdex.cli.session import Session, common_options, needing, pass_session
from irisdex.cli.watching import comparison_lines, show_log
from irisdex.core.errors import TrainingFailed
from irisdex.core.names import one_line
from irisdex.recipes import DEFAULT_RECIPE, find_recipe, save_recipe

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("manifests", nargs=-1, required=True, metavar="MANIFEST...")
@click.option("--out", type=_FOLDER, required=True, help="The folder for the recipe.")
@recipe_option
@click.option("--from-scratch", is_flag=True, help="Start from no weights. It takes hours, and resumes if run again.")
@click.option("--work", type=_FOLDER, help="With --from-scratch: where checkpoints go. Default: OUT/work.")
@click.option("--name", help="What the recipe calls itself. Default: the name of the folder.")
@click.option("--effort", type=click.FloatRange(0, 100, min_open=True), default=1.0, help="Scales the work.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0)
@click.option("--anonymous", is_flag=True, help="Leave the subjects' ids out. No gallery can then tell who trained it.")
@common_options
@pass_session
def train(
    session: Session,
    manifests: tuple[str, ...],
    out: Path,
    recipe: str,
    from_scratch: bool,
    work: Path | None,
    name: str | None,
    effort: float,
    seed: int,
    anonymous: bool,
) -> None:
    """Fine-tune a recipe on manifests or folders of labelled images, or train one from scratch.

    A quarter of the people are kept back. They set the thresholds, and a result that is worse on them is not written.
    """
    if (work and not from_scratch) or (from_scratch and recipe != DEFAULT_RECIPE):
        raise click.UsageError("--work goes with --from-scratch, and --recipe does not")
    with needing("train"):
        from irisdex.training import corpus, own_images, pipeline
    from tqdm import tqdm

    name, report = one_line("a recipe's name", name or out.absolute().name[:100], 100), None
    check_writable(out)
    if from_scratch:
        show_log()
        trained = pipeline.Training(corpus.read_corpus(manifests), work or out / "work", seed, effort).recipe(name)
    else:
        with tqdm(total=1, leave=False, disable=None, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
            trained, report = own_images.tuned(
                find_recipe(recipe), manifests, lambda done: bar.update(done - bar.n), effort, seed
            )
        if report.verdict not in ("better", "same"):
            for line in () if session.json else comparison_lines(report):
                session.note(line)
            session.reject(TrainingFailed(f"no recipe was written: {report.reason}"), comparison=report)
            return
    save_recipe(trained := replace(trained, name=name, subjects=() if anonymous else trained.subjects), out)
    fields = {"input": " ".join(manifests), "recipe": trained.id, "folder": str(out), "comparison": report}
    session.emit(fields, f"recipe {trained.id} is in {out}", *(comparison_lines(report) if report else ()))
