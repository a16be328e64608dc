"""irisdex review"""

from dataclasses import asdict
from typing import get_args

import click

from irisdex.cli.session import Session, common_options, pass_session
from irisdex.core.reviews import Review, ReviewState

_numbered = click.argument("number", type=click.IntRange(1, 2**53 - 1))


@click.group()
@common_options
def review() -> None:
    """Merge subjects who are one person, or keep them apart. The console shows their eyes side by side."""


@review.command("list")
@click.option("--state", type=click.Choice(get_args(ReviewState)), default="open", show_default=True)
@common_options
@pass_session
def list_(session: Session, state: ReviewState) -> None:
    """The pairs that searches and deduplications have found."""
    with session.open_gallery() as gallery:
        for each in gallery.reviews.list(state):
            _print(session, each)


@review.command()
@_numbered
@click.option("--keep", required=True, metavar="SUBJECT", help="The id that is to hold the samples of both.")
@common_options
@pass_session
def merge(session: Session, number: int, keep: str) -> None:
    """Recognise both under one id."""
    with session.open_gallery() as gallery:
        _print(session, gallery.reviews.merge(number, keep))


@review.command()
@_numbered
@common_options
@pass_session
def separate(session: Session, number: int) -> None:
    """Keep them apart."""
    with session.open_gallery() as gallery:
        _print(session, gallery.reviews.separate(number))


@review.command()
@_numbered
@common_options
@pass_session
def undo(session: Session, number: int) -> None:
    """Put a pair back in the queue."""
    with session.open_gallery() as gallery:
        _print(session, gallery.reviews.undo(number))


def _print(session: Session, each: Review) -> None:
    state = f"merged as {each.kept}" if each.kept else each.state
    session.emit(asdict(each), f"{each.id}: {' and '.join(each.subjects)} ({', '.join(each.causes)}): {state}")
