"""irisdex evaluate"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

import irisdex
from irisdex.cli.recognition import recipe_option
from irisdex.cli.session import Session, common_options, pass_session
from irisdex.core.backend import outcome_of
from irisdex.core.errors import IrisdexError
from irisdex.core.template import Template
from irisdex.manifest import Entry, read_entries
from irisdex.parallel import in_parallel
from irisdex.wiring.stages import named_ingest

if TYPE_CHECKING:
    from irisdex.evaluation.report import Point, Report

_FAILURES_SHOWN = 10


@click.command()
@click.argument("manifest")
@recipe_option
@common_options
@pass_session
def evaluate(session: Session, manifest: str, recipe: str) -> None:
    """Measure error rates on all pairs of a manifest or a folder.

    An image that gives no template counts as an error in each of its genuine pairs.
    """
    from irisdex.evaluation import report, trials

    def extract(entry: Entry) -> Template:
        return irisdex.extract(entry.path, recipe=recipe)

    loaded, entries = named_ingest(recipe)[0], read_entries(manifest, labelled=True)
    if faulty := next((entry.error for entry in entries if entry.error), None):
        raise faulty  # Figures on what is left of a list would not be that list's.
    images, rejects = [], []
    for entry, outcome in zip(
        entries, session.progress(in_parallel(outcome_of(extract), entries), len(entries)), strict=True
    ):
        if isinstance(outcome, IrisdexError):
            rejects.append({"input": entry.input, "code": outcome.code, "message": str(outcome)})
        images.append(trials.Labelled(entry.subject, entry.side, outcome if isinstance(outcome, Template) else None))
    if not session.json or len(rejects) == len(entries):
        for reject in rejects[:_FAILURES_SHOWN]:
            session.note(f"no template from {reject['input']}: {reject['message']}")
    figures = report.evaluate(images, loaded)
    session.emit({"input": manifest, **asdict(figures), "rejects": rejects}, *_lines(figures))


def _lines(report: "Report") -> Iterator[str]:
    yield f"{report.images:,} images of {report.eyes:,} eyes of {report.people:,} people, with recipe {report.recipe}"
    yield f"{report.failures:,} gave no template, and count as errors. Brackets hold 95% intervals, by person."
    yield ""
    yield f"1:1, {report.genuine_pairs:,} genuine and {report.impostor_pairs:,} impostor pairs"
    yield f"  EER {_estimate(report.eer, report.eer_interval)}"
    yield from _table(report.fnmr_at_fmr, "FMR", "FNMR")
    if search := report.identification:
        yield ""
        yield (
            f"1:N, {search.enrolled_eyes:,} eyes enrolled, {search.mated_searches:,} searches by them and "
            f"{search.stranger_searches:,} by strangers"
        )
        yield f"  Rank 1 {search.rank_1:.2%}"
        yield from _table(search.fnir_at_fpir, "FPIR", "FNIR")


def _table(points: "list[Point]", admitted: str, missed: str) -> Iterator[str]:
    for point in points:
        yield (
            f"  {missed} at {admitted} {point.rate:.0e}: {_estimate(point.missed, point.interval):26}"
            f"asking for that rate gives {admitted} {point.default_admitted:.1e}, {missed} {point.default_missed:.2%}"
        )


def _estimate(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.2%} [{interval[0]:.2%}, {interval[1]:.2%}]"
