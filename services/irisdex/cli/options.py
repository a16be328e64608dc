"""Options and arguments that several commands share."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from irisdex.cli.session import F
from irisdex.files import replace_file, writing
from irisdex.recipes import DEFAULT_RECIPE, SHIPPED

fmr_option = click.option("--fmr", type=float, metavar="RATE", help="The share of strangers who pass a 1:1 check.")
fpir_option = click.option("--fpir", type=float, metavar="RATE", help="The share of strangers taken for somebody.")
recipe_option = click.option(
    "--recipe", default=DEFAULT_RECIPE, metavar="NAME", help=f"{', '.join(SHIPPED)}, or a folder."
)
duplicate_option = click.option(
    "--allow-duplicate", is_flag=True, help="Accept an eye that is enrolled under another id."
)
from_option = click.option("--from", "source", metavar="MANIFEST_OR_FOLDER", help="A CSV manifest or a folder.")
camera_option = click.option(
    "--camera", metavar="DEVICE", help="Watch a camera, such as 0, until a frame is good enough."
)
PORT = click.IntRange(0, 65535)
host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
monitor_port_option = click.option(
    "--monitor-port", type=PORT, help="Serve /metrics, /healthz and /readyz here, with no key."
)


def _no_lone_folder(context: click.Context, _: click.Parameter, images: tuple[str, ...]) -> tuple[str, ...]:
    if len(images) == 1 and os.path.isdir(images[0]):  # noqa: PTH112
        raise click.UsageError(f"{images[0]!r} is a folder: name the images in it, or use --from", context)
    return images


images_argument = click.argument("images", nargs=-1, metavar="[IMAGE]...", callback=_no_lone_folder)


trainable_option = click.option(
    "--trainable/--no-trainable",
    default=None,
    help="Whether their images may retrain the gallery. They may by default.",
)


def terms_options(command: F) -> F:
    command = trainable_option(command)
    command = click.option("--expires", metavar="DATE", help="From then on the subject is not recognised.")(command)
    return click.option("--consent", metavar="TEXT", help="Your record of consent, such as a form's number.")(command)


def eye_options(command: F) -> F:
    for side in ("right", "left"):
        command = click.option(f"--{side}", metavar="IMAGE", help=f"One person's {side} eye.")(command)
    return command


def check_writable(folder: Path) -> None:
    """Before the work, and without making the folder."""
    with writing(folder):
        tempfile.TemporaryFile(dir=next(each for each in (folder, *folder.absolute().parents) if each.exists())).close()


def page_option(name: str, shows: str) -> Callable[[F], F]:
    def checked(context: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in (".html", ".htm"):  # Or a slip could overwrite an image.
            raise click.UsageError(f"{name} takes the page to write, such as page.html, and not {str(path)!r}", context)
        if path:
            check_writable(path.parent)
        return path

    return click.option(
        name, "page", type=click.Path(dir_okay=False, path_type=Path), metavar="PAGE.html", callback=checked, help=shows
    )


def write_page(path: Path, html: str) -> None:
    """For its owner alone, since it has pictures of eyes."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, html.encode())
