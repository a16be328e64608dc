"""enroll, erase and update."""

import os
from dataclasses import asdict
from pathlib import Path

import click

from irisdex.cli.captures import from_camera
from irisdex.cli.options import (
    camera_option,
    duplicate_option,
    eye_options,
    from_option,
    images_argument,
    terms_options,
)
from irisdex.cli.outcomes import attempt, print_outcomes
from irisdex.cli.session import Session, common_options, pass_session
from irisdex.core.errors import IrisdexError
from irisdex.core.names import subject_id
from irisdex.library.gallery import Row
from irisdex.manifest import IMAGE_SUFFIXES, read_entries
from irisdex.wiring.location import is_url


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
@click.argument("subject")
@common_options
@pass_session
def erase(session: Session, subject: str) -> None:
    """Remove a subject's id, images and templates."""
    with session.open_gallery() as gallery:
        receipt = attempt(lambda: gallery.erase(subject))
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
