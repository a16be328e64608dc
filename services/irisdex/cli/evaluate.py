"""irisdex evaluate"""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irisdex.cli.options import page_option, recipe_option, write_page
from irisdex.cli.session import Session, common_options, pass_session
from irisdex.wiring.stages import in_process, named_ingest, segmenter

if TYPE_CHECKING:
    from irisdex.evaluation.report import Point, Report

_FAILURES_SHOWN = 10


@click.command()
@click.argument("manifest")
@recipe_option
@page_option("--report", "Also write a page with the curves, and the worst pairs as pictures.")
@common_options
@pass_session
def evaluate(session: Session, manifest: str, recipe: str, page: Path | None) -> None:
    """Measure error rates on all pairs of a manifest or a folder.

    An image that gives no template counts as an error in each of its genuine pairs. If the manifest has a mask column,
    the segmenter is measured against it, and subjects may be left out.
    """
    from irisdex.evaluation import masks, report, sample

    (loaded, ingest), entries = named_ingest(recipe), sample.whole_manifest(manifest, labelled=False)
    fields: dict[str, Any] = {"input": manifest, "recipe": loaded.id}
    lines: list[str] = []
    if page or any(entry.subject for entry in entries) or not any(entry.mask for entry in entries):
        entries = entries if all(entry.subject for entry in entries) else sample.whole_manifest(manifest)
        images, rejects = sample.labelled_templates(entries, ingest, session.progress)
        if not session.json or len(rejects) == len(entries):
            for reject in rejects[:_FAILURES_SHOWN]:
                session.note(f"no template from {reject.input}: {reject.message}")
        figures = (evaluation := report.Evaluation(images, loaded)).report()
        if page:
            from irisdex.pages.report import report_page

            write_page(
                page, report_page(manifest, evaluation, figures, lambda at: sample.pictured(entries[at], ingest))
            )
        fields |= {**asdict(figures), "rejects": rejects}
        lines += _lines(figures)
    if marked := [entry for entry in entries if entry.mask]:
        overlaps = masks.overlaps(segmenter(loaded.key, in_process(loaded)), marked)
        fields["mask_iou"] = mean = sum(session.progress(overlaps, len(marked))) / len(marked)
        lines += [*[""] * bool(lines), f"Mean IoU of the iris mask, on {len(marked):,} images: {mean:.3f}"]
    session.emit(fields, *lines)


def _lines(report: "Report") -> Iterator[str]:
    yield f"{report.images:,} images of {report.eyes:,} eyes of {report.people:,} people, with recipe {report.recipe}"
    yield f"{report.failures:,} gave no template, and count as errors. Brackets hold 95% intervals, by person."
    yield ""
    yield f"1:1, {report.genuine_pairs:,} genuine and {report.impostor_pairs:,} impostor pairs"
    yield f"  EER {_estimate(report.eer, report.eer_interval)}"
    yield from _table(report.fnmr_at_fmr, "FMR", "FNMR")
    for shown, search in (("one eye", report.identification), ("both eyes", report.both_eyes)):
        if search:
            yield ""
            yield (
                f"1:N with {shown}, {search.enrolled_eyes:,} eyes enrolled, {search.mated_searches:,} searches by "
                f"their owners and {search.stranger_searches:,} by strangers"
            )
            yield f"  Rank 1 {search.rank_1:.2%}"
            yield from _table(search.fnir_at_fpir, "FPIR", "FNIR")
    yield ""
    yield "What a caller gets: strangers let in, and mates missed. * marks too few strangers to show the rate."
    for setting, promises in groupby(report.promises, lambda promise: promise.setting):
        yield f"  {setting.capitalize()}" + ", and compare" * (setting == "gallery of 1")
        for promise in promises:
            unsure = " " if promise.shown else "*"
            yield f"    Asking for {promise.rate:.0e}: {promise.admitted:.1e}{unsure} {promise.missed:.2%}"


def _table(points: "list[Point]", admitted: str, missed: str) -> Iterator[str]:
    for point in points:
        yield f"  {missed} at {admitted} {point.rate:.0e}: {_estimate(point.missed, point.interval)}"


def _estimate(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.2%} [{interval[0]:.2%}, {interval[1]:.2%}]"
