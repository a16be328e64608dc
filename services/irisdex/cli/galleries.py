"""irisdex gallery"""

from dataclasses import asdict

import click

from irisdex.cli.recognition import fmr_option, fpir_option, recipe_option
from irisdex.cli.session import Session, common_options, pass_session
from irisdex.core.records import GalleryInfo

_optional_name = click.argument("name", required=False)


@click.group()
@common_options
def gallery() -> None:
    """Create, list, change and delete galleries."""


@gallery.command()
@click.argument("name")
@recipe_option
@fmr_option
@fpir_option
@common_options
@pass_session
def create(session: Session, name: str, recipe: str, fmr: float | None, fpir: float | None) -> None:
    """Add an empty gallery."""
    with session.open_backend() as backend:
        _print(session, backend.create_gallery(name, recipe, fmr, fpir))


@gallery.command("list")
@common_options
@pass_session
def list_(session: Session) -> None:
    """Describe every gallery of the store."""
    with session.open_backend() as backend:
        for info in backend.galleries():
            _print(session, info)


@gallery.command()
@_optional_name
@common_options
@pass_session
def show(session: Session, name: str | None) -> None:
    """Describe one gallery."""
    with session.open_backend() as backend:
        _print(session, backend.gallery(name or session.gallery))


@gallery.command()
@_optional_name
@common_options
@pass_session
def subjects(session: Session, name: str | None) -> None:
    """List who is enrolled."""
    with session.open_backend() as backend:
        for info in backend.subjects(name or session.gallery):
            samples = ", ".join(f"{count} {side}" for side, count in sorted(info.samples.items()))
            session.emit(asdict(info), f"{info.subject}: {samples}; enrolled {info.enrolled_at:%Y-%m-%d}")


@gallery.command("set")
@_optional_name
@fmr_option
@fpir_option
@common_options
@pass_session
def set_(session: Session, name: str | None, fmr: float | None, fpir: float | None) -> None:
    """Change the error rates that apply when a caller asks for none."""
    with session.open_backend() as backend:
        _print(session, backend.set_policy(name or session.gallery, fmr, fpir))


@gallery.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Erase its subjects too. Without this, only an empty gallery is deleted.")
@common_options
@pass_session
def delete(session: Session, name: str, force: bool) -> None:
    """Delete a gallery."""
    with session.open_backend() as backend:
        backend.delete_gallery(name, force)
    session.emit({"name": name, "deleted": True}, f"{name}: deleted")


def _print(session: Session, info: GalleryInfo) -> None:
    rates = f"FMR {info.policy.fmr:g}, FPIR {info.policy.fpir:g}"
    session.emit(
        asdict(info), f"{info.name}: {info.subjects} subjects, {info.samples} samples; {rates}; recipe {info.recipe}"
    )
