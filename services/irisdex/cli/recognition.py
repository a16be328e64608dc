"""enroll, identify, verify, compare and erase."""

import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import click

import irisdex
from irisdex.cli.outcomes import print_outcomes
from irisdex.cli.session import F, Session, common_options, pass_session
from irisdex.core.errors import IrisdexError
from irisdex.core.names import subject_id
from irisdex.library.gallery import Row
from irisdex.manifest import IMAGE_SUFFIXES, read_entries
from irisdex.parallel import in_parallel
from irisdex.recipes import DEFAULT_RECIPE

T = TypeVar("T")

fmr_option = click.option("--fmr", type=float, metavar="RATE", help="The share of strangers who pass a 1:1 check.")
fpir_option = click.option("--fpir", type=float, metavar="RATE", help="The share of strangers taken for somebody.")
recipe_option = click.option("--recipe", default=DEFAULT_RECIPE, metavar="NAME", help="A shipped recipe, or a folder.")
duplicate_option = click.option(
    "--allow-duplicate", is_flag=True, help="Accept an eye that is enrolled under another id."
)
_from_option = click.option("--from", "source", metavar="MANIFEST_OR_FOLDER", help="A CSV manifest or a folder.")


def _no_lone_folder(context: click.Context, _: click.Parameter, images: tuple[str, ...]) -> tuple[str, ...]:
    if len(images) == 1 and os.path.isdir(images[0]):  # noqa: PTH112
        raise click.UsageError(f"{images[0]!r} is a folder: name the images in it, or use --from", context)
    return images


_images_argument = click.argument("images", nargs=-1, metavar="[IMAGE]...", callback=_no_lone_folder)


def terms_options(command: F) -> F:
    command = click.option("--expires", metavar="DATE", help="From then on the subject is not recognised.")(command)
    return click.option("--consent", metavar="TEXT", help="Your record of consent, such as a form's number.")(command)


def _eye_options(command: F) -> F:
    for side in ("right", "left"):
        command = click.option(f"--{side}", metavar="IMAGE", help=f"One person's {side} eye.")(command)
    return command


@click.command()
@click.argument("subject", required=False)
@_images_argument
@_eye_options
@_from_option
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
    source: str | None,
    allow_duplicate: bool,
    consent: str | None,
    expires: str | None,
) -> None:
    """Add a subject, or more images of one.

    A folder has one subfolder for each subject. A manifest has the columns path, subject and, optionally, eye.
    """
    sided = [(image, "unknown") for image in images]
    sided += [(image, side) for image, side in ((left, "left"), (right, "right")) if image]
    rows: list[Row | IrisdexError]
    if source is not None and subject is None and not sided:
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
            gallery.iter_enroll(rows, allow_duplicate=allow_duplicate, consent=consent, expires=expires),
        )


@click.command()
@_images_argument
@_eye_options
@_from_option
@fpir_option
@click.option("--exact", is_flag=True, help="Score every sample of a large gallery, with no shortlist.")
@common_options
@pass_session
def identify(
    session: Session,
    images: tuple[str, ...],
    left: str | None,
    right: str | None,
    source: str | None,
    fpir: float | None,
    exact: bool,
) -> None:
    """Say who is in each image. --left and --right are one person, and give one answer."""
    eyes = [image for image in (left, right) if image]
    if bool(images) + bool(eyes) + (source is not None) != 1:
        raise click.UsageError("give images, or --left and --right, or --from")
    entries = [] if source is None else read_entries(source, labelled=False)
    with session.open_gallery() as gallery:
        if eyes:
            print_outcomes(
                session, [_together(eyes)], [_attempt(lambda: gallery.identify(*eyes, fpir=fpir, exact=exact))]
            )
        else:
            outcomes = gallery.identify_many(
                images or [entry.error or entry.path for entry in entries], fpir=fpir, exact=exact
            )
            print_outcomes(session, images or [entry.input for entry in entries], outcomes)


@click.command()
@click.argument("subject")
@_images_argument
@_eye_options
@fmr_option
@common_options
@pass_session
def verify(
    session: Session, subject: str, images: tuple[str, ...], left: str | None, right: str | None, fmr: float | None
) -> None:
    """Say whether each image is of SUBJECT. --left and --right are one person, and give one answer."""
    eyes = [image for image in (left, right) if image]
    if bool(images) == bool(eyes):
        raise click.UsageError("give images, or --left and --right")
    probes = [[image] for image in images] or [eyes]
    with session.open_gallery() as gallery:
        outcomes = in_parallel(lambda probe: _attempt(lambda: gallery.verify(subject, *probe, fmr=fmr)), probes)
        print_outcomes(session, [_together(probe) for probe in probes], outcomes)


@click.command()
@click.argument("a")
@click.argument("b")
@fmr_option
@recipe_option
@common_options
@pass_session
def compare(session: Session, a: str, b: str, fmr: float | None, recipe: str) -> None:
    """Say whether two images are of the same eye. It needs no store."""
    print_outcomes(session, [_together([a, b])], [_attempt(lambda: irisdex.compare(a, b, fmr=fmr, recipe=recipe))])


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
        session.emit(fields, f"{receipt.subject}: erased, with {receipt.samples} sample{'s' * (receipt.samples != 1)}")


def _together(images: list[str]) -> str:
    return " ".join(images)


def _attempt(work: Callable[[], T]) -> T | IrisdexError:
    try:
        return work()
    except IrisdexError as error:
        return error
