"""irisdex demo"""

import tempfile
from dataclasses import replace
from pathlib import Path

import click
from PIL import Image

import irisdex
from irisdex.cli.outcomes import print_outcomes
from irisdex.cli.session import Session, common_options, pass_session
from irisdex.core.errors import InvalidArgument

_PEOPLE = ("ada", "ben", "cleo")


@click.command()
@click.option("--save", type=click.Path(path_type=Path), metavar="FOLDER", help="Keep the images, in a new folder.")
@common_options
@pass_session
def demo(session: Session, save: Path | None) -> None:
    """See it work, offline, on rendered eyes.

    It enrols, matches, turns away a stranger and asks for a retake. Your store is not touched.
    """
    from irisdex.rendering import Shot, render_eye
    from irisdex.store.master_key import passing_master

    enrolled = {f"people/{name}/1.jpg": (eye, Shot.typical(eye)) for eye, name in enumerate(_PEOPLE)}
    probes = {
        "probes/ada.jpg": (0, Shot.typical(10)),
        "probes/stranger.jpg": (len(_PEOPLE), Shot.typical(11)),
        "probes/blink.jpg": (0, replace(Shot.typical(12), openness=0)),
    }
    with passing_master(), tempfile.TemporaryDirectory() as scratch, irisdex.open(Path(scratch, "store")) as gallery:
        folder = save or Path(scratch, "images")
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            raise InvalidArgument(f"{folder}: cannot be created ({error.strerror})") from error
        for name, (eye, shot) in (enrolled | probes).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(render_eye(eye, shot).pixels).save(folder / name, quality=90)

        _say(session, "Enrolling three rendered eyes in a temporary store.")
        for subject, name in zip(_PEOPLE, enrolled, strict=True):
            print_outcomes(session, [name], [gallery.enroll(subject, folder / name)])
        _say(session, "Identifying a new picture of the first, a stranger, and a blink.")
        for name in probes:
            print_outcomes(session, [name], [gallery.identify(folder / name)])
        _say(session, "Next, with your own images: irisdex enroll --from FOLDER, then irisdex identify IMAGE")


def _say(session: Session, line: str) -> None:
    if not session.json:
        click.secho(line, bold=True)
