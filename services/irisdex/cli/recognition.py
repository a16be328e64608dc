"""identify, verify and compare."""

from collections.abc import Sequence
from pathlib import Path

import click

import irisdex
from irisdex.cli.captures import from_camera
from irisdex.cli.options import (
    camera_option,
    eye_options,
    fmr_option,
    fpir_option,
    from_option,
    images_argument,
    page_option,
    recipe_option,
    write_page,
)
from irisdex.cli.outcomes import attempt, print_outcomes
from irisdex.cli.session import Session, common_options, pass_session
from irisdex.core.errors import IrisdexError
from irisdex.core.results import Result
from irisdex.ingest.sources import ImageSource
from irisdex.manifest import read_entries
from irisdex.parallel import in_parallel


@click.command()
@images_argument
@eye_options
@camera_option
@from_option
@fpir_option
@click.option("--exact", is_flag=True, help="Score every sample of a large gallery, with no shortlist.")
@common_options
@pass_session
def identify(
    session: Session,
    images: tuple[str, ...],
    left: str | None,
    right: str | None,
    camera: str | None,
    source: str | None,
    fpir: float | None,
    exact: bool,
) -> None:
    """Say who is in each image. --left and --right are one person, and give one answer."""
    eyes = [image for image in (left, right) if image]
    if bool(images) + bool(eyes) + (source is not None) + (camera is not None) != 1:
        raise click.UsageError("give images, or --left and --right, or --from, or --camera")
    entries = [] if source is None else read_entries(source, labelled=False)
    with session.open_gallery() as gallery:
        if eyes or camera is not None:
            frames = [] if camera is None else [from_camera(session, camera)]
            outcome = attempt(lambda: gallery.identify(*frames, left=left, right=right, fpir=fpir, exact=exact))
            print_outcomes(session, [camera or _together(eyes)], [outcome])
        else:
            outcomes = gallery.identify_many(
                images or [entry.error or entry.path for entry in entries], fpir=fpir, exact=exact
            )
            print_outcomes(session, images or [entry.input for entry in entries], outcomes)


@click.command()
@click.argument("subject")
@images_argument
@eye_options
@camera_option
@fmr_option
@common_options
@pass_session
def verify(
    session: Session,
    subject: str,
    images: tuple[str, ...],
    left: str | None,
    right: str | None,
    camera: str | None,
    fmr: float | None,
) -> None:
    """Say whether each image is of SUBJECT. --left and --right are one person, and give one answer."""
    eyes = [image for image in (left, right) if image]
    if bool(images) + bool(eyes) + (camera is not None) != 1:
        raise click.UsageError("give images, or --left and --right, or --camera")
    with session.open_gallery() as gallery:

        def check(shown: Sequence[ImageSource]) -> Result | IrisdexError:
            return attempt(lambda: gallery.verify(subject, *shown, left=left, right=right, fmr=fmr))

        if images:
            print_outcomes(session, images, in_parallel(check, [[image] for image in images]))
        else:
            frames = [] if camera is None else [from_camera(session, camera)]
            print_outcomes(session, [camera or _together(eyes)], [check(frames)])


@click.command()
@click.argument("a")
@click.argument("b")
@fmr_option
@recipe_option
@page_option("--explain", "Also write a page that shows how it was decided.")
@common_options
@pass_session
def compare(session: Session, a: str, b: str, fmr: float | None, recipe: str, page: Path | None) -> None:
    """Say whether two images are of the same eye. It needs no store."""

    def compared() -> Result:
        if not page:
            return irisdex.compare(a, b, fmr=fmr, recipe=recipe)
        result, html = irisdex.explain(a, b, fmr=fmr, recipe=recipe)
        write_page(page, html)
        return result

    print_outcomes(session, [_together([a, b])], [attempt(compared)])


def _together(images: list[str]) -> str:
    return " ".join(images)
