"""irisdex reproduce"""

import json
from dataclasses import asdict
from pathlib import Path

import click

from irisdex.cli.session import Session, common_options, needing, pass_session
from irisdex.cli.watching import show_log
from irisdex.files import writing


@click.command()
@click.argument("paper", type=click.Choice(["yolo-lbp", "keye"]))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="IRISDEX_DATA",
    required=True,
    help="The folder of the research manifests. Default: IRISDEX_DATA.",
)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Default: runs/PAPER.")
@click.option("--no-training", is_flag=True, help="Measure the shipped recipe, and leave out what needs training.")
@click.option("--effort", type=click.FloatRange(0, min_open=True), default=1.0, help="Scales the training.")
@click.option("--width", type=click.IntRange(1), help="For keye: the U-Net's first width. The paper's is 64.")
@common_options
@pass_session
def reproduce(
    session: Session, paper: str, data: Path, out: Path | None, no_training: bool, effort: float, width: int | None
) -> None:
    """Rerun a paper's experiments, and write their tables, their plots and the recipe. Run it again to resume."""
    with needing("train"):
        from irisdex.papers import keye, unets, yolo_lbp
        from irisdex.papers.study import Study
    show_log()
    study, train, tables = Study(data, out or Path("runs", paper), effort), not no_training, []
    with writing(study.out):
        study.out.mkdir(parents=True, exist_ok=True)
    for table in (
        keye.experiments(study, width or unets.WIDTH, train=train)
        if paper == "keye"
        else yolo_lbp.experiments(study, train=train)
    ):
        tables.append(table)
        session.emit(asdict(table), *table.markdown())
        (study.out / "tables.md").write_text("\n".join(line for each in tables for line in each.markdown()))
        (study.out / "tables.json").write_text(json.dumps(list(map(asdict, tables)), indent=1))
    session.note(f"the tables and plots are in {study.out}")
