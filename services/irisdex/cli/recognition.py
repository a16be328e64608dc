"""enroll, identify, verify, compare, update and erase."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import click

import irisdex
from irisdex.cli.captures import from_camera
from irisdex.cli.options import (
    camera_option,
    duplicate_option,
    eye_options,
    fmr_option,
    fpir_option,
    from_option,
    images_argument,
    page_option,
    recipe_option,
    terms_options,
    write_page,
)
from irisdex.cli.outcomes import print_outcomes
from irisdex.cli.session import Session, common_options, pass_session
from irisdex.core.errors import IrisdexError
from irisdex.core.names import subject_id
from irisdex.core.results import Result
from irisdex.ingest.sources import ImageSource
from irisdex.library.gallery import Row
from irisdex.manifest import IMAGE_SUFFIXES, read_entries
from irisdex.parallel import in_parallel
from irisdex.wiring.location import is_url

T = TypeVar("T")


@click.command()
@click.argument("subject", required=False)
@images_argument
@eye_options
@camera_option
@from_option
@duplicate_option
@terms_options
@common_options
@pass_session
def enroll(
    session: Session,
    subject: str | None,
    images: tuple[str, ...],
    left: str | None,
    right: str | None,
    camera: str | None,
    source: str | None,
    allow_duplicate: bool,
    consent: str | None,
    expires: str | None,
    trainable: bool | None,
) -> None:
    """Add a subject, or more images of one.

    A folder has one subfolder for each subject. A manifest has the columns path, subject and, optionally, eye.
    """
    sided = [(image, "unknown") for image in images]
    sided += [(image, side) for image, side in ((left, "left"), (right, "right")) if image]
    rows: list[Row | IrisdexError]
    if camera is not None and subject is not None and source is None and not sided:
        name = subject_id(subject)
        inputs, rows = [camera], [(name, from_camera(session, camera, enrolment=True))]
    elif camera is not None:
        raise click.UsageError("give a SUBJECT and --camera, and no images")
    elif source is not None and subject is None and not sided:
        entries = read_entries(source, labelled=True)
        inputs = [entry.input for entry in entries]
        rows = [entry.error or (entry.subject, entry.path, entry.side) for entry in entries]
    elif source is None and subject is not None and sided:
        if Path(subject).suffix.lower() in IMAGE_SUFFIXES and os.path.lexists(subject):
            raise click.UsageError(f"the first argument is the subject's id, and {subject!r} is an image")
        inputs = [image for image, _ in sided]
        rows = [(subject_id(subject), image, side) for image, side in sided]
    else:
        raise click.UsageError("give a SUBJECT and their images, or --from")
    with session.open_gallery() as gallery:
        print_outcomes(
            session,
            inputs,
            gallery.iter_enroll(
                rows, allow_duplicate=allow_duplicate, consent=consent, expires=expires, trainable=trainable
            ),
        )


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
            outcome = _attempt(lambda: gallery.identify(*frames, left=left, right=right, fpir=fpir, exact=exact))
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
            return _attempt(lambda: gallery.verify(subject, *shown, left=left, right=right, fmr=fmr))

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

    print_outcomes(session, [_together([a, b])], [_attempt(compared)])


@click.command()
@click.argument("subject")
@common_options
@pass_session
def erase(session: Session, subject: str) -> None:
    """Remove a subject's id, images and templates."""
    with session.open_gallery() as gallery:
        receipt = _attempt(lambda: gallery.erase(subject))
    if isinstance(receipt, IrisdexError):
        session.reject(receipt, input=subject)
    else:
        fields = {"input": subject, "decision": "erased", **asdict(receipt)}
        lines = [f"{receipt.subject}: erased, with {receipt.samples} sample{'s' * (receipt.samples != 1)}"]
        if receipt.retraining_at:
            runs = "The server retrains" if is_url(session.location) else "`irisdex purge` retrains"
            lines.append(f"They trained a recipe. {runs} without them from {receipt.retraining_at:%Y-%m-%d %H:%M} UTC.")
        session.emit(fields, *lines)


@click.command()
@click.argument("subject")
@terms_options
@common_options
@pass_session
def update(session: Session, subject: str, consent: str | None, expires: str | None, trainable: bool | None) -> None:
    """Record a subject's new consent or expiry date, or exclude them from training."""
    with session.open_gallery() as gallery:
        info = gallery.update(subject, consent=consent, expires=expires, trainable=trainable)
    session.emit({"input": subject, **asdict(info)}, f"{info.subject}: updated")


def _together(images: list[str]) -> str:
    return " ".join(images)


def _attempt(work: Callable[[], T]) -> T | IrisdexError:
    try:
        return work()
    except IrisdexError as error:
        return error
