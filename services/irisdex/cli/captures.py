"""quality and record, and the camera that other commands can take their image from."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

import irisdex
from irisdex.cli.options import camera_option, eye_options, from_option, images_argument, recipe_option
from irisdex.cli.session import Session, common_options, pass_session
from irisdex.core.backend import outcome_of
from irisdex.core.errors import IrisdexError
from irisdex.core.quality import Quality
from irisdex.files import replace_file, writing
from irisdex.ingest.sources import ImageSource
from irisdex.manifest import read_entries
from irisdex.parallel import in_parallel


def from_camera(session: Session, device: str, *, enrolment: bool = False) -> bytes:
    """Advice goes to standard error as it changes."""
    from irisdex.ingest.camera import camera_frames

    said: tuple[str, ...] = ()

    def advise(quality: Quality) -> None:
        nonlocal said
        if quality.advice and quality.advice != said:
            session.note("; ".join(said := quality.advice))

    return irisdex.best_frame(camera_frames(device), enrolment=enrolment, advise=advise)


@click.command()
@images_argument
@from_option
@camera_option
@click.option("--measures", is_flag=True, help="Print the ISO/IEC 29794-6 measures too. --json always has them.")
@recipe_option
@common_options
@pass_session
def quality(
    session: Session, images: tuple[str, ...], source: str | None, camera: str | None, measures: bool, recipe: str
) -> None:
    """Say whether each image, video or record can be used, and what would make it better. It needs no store."""
    if bool(images) + (source is not None) + (camera is not None) != 1:
        raise click.UsageError("give images, or --from, or --camera")
    shown: list[tuple[str, ImageSource | IrisdexError]] = [(image, image) for image in images]
    if source is not None:
        shown = [(entry.input, entry.error or entry.path) for entry in read_entries(source, labelled=False)]
    elif camera is not None:
        shown = [(camera, from_camera(session, camera))]

    def judge(image: ImageSource) -> Quality:
        return irisdex.quality(image, recipe=recipe)

    outcomes = session.progress(in_parallel(outcome_of(judge), (image for _, image in shown)), len(shown))
    for (typed, _), outcome in zip(shown, outcomes, strict=True):
        if isinstance(outcome, IrisdexError):
            session.reject(outcome, input=typed)
        else:
            session.emit({"input": typed, "subject": None, **asdict(outcome)}, *_lines(typed, outcome, measures))


def _lines(typed: str, quality: Quality, measures: bool) -> Iterator[str]:
    verdict = quality.decision + ", but not to enrol" * (bool(quality) and not quality.fit_to_enrol)
    yield "; ".join([f"{typed}: {verdict}, quality {quality.score}", *quality.advice])
    for eye in quality.eyes if measures or len(quality.eyes) > 1 else ():
        yield f"  {eye.side} eye: quality {eye.score}" + ("" if eye.seconds is None else f", at {eye.seconds:.2f} s")
        if measures and eye.measures:
            yield from (f"    {name.replace('_', ' '):28}{value:6.1f}" for name, value in asdict(eye.measures).items())


@click.command()
@images_argument
@eye_options
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The record to write.")
@click.option(
    "--type", "kind", type=click.Choice(["1", "2", "3", "7"]), default="3", help="Uncropped, VGA, cropped or masked."
)
@click.option("--ratio", type=float, help="Compress with JPEG 2000, such as 15 for 15:1. Default: lossless.")
@common_options
@pass_session
def record(
    session: Session,
    images: tuple[str, ...],
    left: str | None,
    right: str | None,
    out: Path,
    kind: str,
    ratio: float | None,
) -> None:
    """Write one person's eyes as an ISO/IEC 19794-6:2011 record."""
    if out.exists():
        raise click.UsageError(f"{str(out)!r} exists, and is never overwritten")
    data = irisdex.iso_record(*images, left=left, right=right, kind=int(kind), ratio=ratio)
    with writing(out):
        replace_file(out, data)
    session.emit({"output": str(out), "bytes": len(data)}, f"{out}: {len(data):,} bytes")
