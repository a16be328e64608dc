"""irisdex calibrate"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from irisdex.cli.session import Session, common_options, pass_session

if TYPE_CHECKING:
    from irisdex.evaluation.camera import CameraReport

_SUSPECTS_SHOWN = 20
_SUSPICIONS = {
    "two_subjects": "is the same eye as another subject's",
    "other_eye": "is the same eye as the other side's",
    "no_mate": "matches none of its mates, such as",
}


@click.command()
@click.argument("manifest", required=False)
@click.option("--dry-run", is_flag=True, help="Report, and leave the gallery as it is.")
@click.option("--reset", is_flag=True, help="Go back to the recipe's thresholds.")
@common_options
@pass_session
def calibrate(session: Session, manifest: str | None, dry_run: bool, reset: bool) -> None:
    """Set a gallery's thresholds from a manifest or a folder of labelled images from its camera."""
    if reset == (manifest is not None) or (reset and dry_run):
        raise click.UsageError("give a MANIFEST, or --reset alone")
    with session.open_gallery() as gallery:
        if manifest is None:
            session.emit(asdict(gallery.reset_calibration()), f"{gallery.name}: has its recipe's thresholds again")
            return
        report = gallery.calibrate(manifest, apply=not dry_run, progress=session.progress)
    outcome = (
        "Nothing was changed." if dry_run else f"Gallery {gallery.name} has the new thresholds; --reset undoes that."
    )
    fields = {"input": manifest, "gallery": gallery.name, "applied": not dry_run, **asdict(report)}
    session.emit(fields, *_lines(report), outcome)


def _lines(report: "CameraReport") -> Iterator[str]:
    yield f"{report.images:,} images of {report.people:,} people; {report.failures:,} gave no template."
    yield (
        f"Their {report.impostor_pairs:,} pairs of strangers support a false match rate down to "
        f"{report.supported_rate:.0e}. Lower rates are extrapolated."
    )
    yield ""
    for change in report.changes:
        missed = "" if change.missed is None else f", mates missed {change.missed_before:.2%} -> {change.missed:.2%}"
        admitted = f"{change.admitted_before:.1e} -> {change.admitted:.1e}"
        yield f"  Asking for {change.rate:.0e}: strangers let in {admitted}{missed}"
    yield ""
    if report.suspects:
        left_out = any(suspect.kind == "two_subjects" for suspect in report.suspects)
        yield (
            f"Labels that look wrong: {len(report.suspects):,}." + " Eyes under two subjects were left out." * left_out
        )
        for suspect in report.suspects[:_SUSPECTS_SHOWN]:
            yield f"  {suspect.input} {_SUSPICIONS[suspect.kind]} {suspect.other} (score {suspect.score:.1f})"
        if len(report.suspects) > _SUSPECTS_SHOWN:
            yield "  --json lists them all."
        yield ""
