"""irisdex gallery"""

from dataclasses import asdict
from typing import Any

import click

from irisdex.cli.options import fmr_option, fpir_option, recipe_option
from irisdex.cli.session import F, Session, common_options, pass_session
from irisdex.core.limits import MAX_PAGE
from irisdex.core.records import GalleryInfo, PolicyChange, every_item

_optional_name = click.argument("name", required=False)


def _policy_options(command: F) -> F:
    for option in (
        click.option("--keep-probes-hours", type=int, help="Keep the eye of a search that gave review; 0 for never."),
        click.option("--forget-after-minutes", type=int, help="How long erasures gather before a retraining."),
        click.option(
            "--retrain-after", type=int, metavar="SAMPLES", help="New ones that set off a retraining; 0 for never."
        ),
        click.option(
            "--max-failures", type=int, help="Failed verifications over REST that lock a subject for a while."
        ),
        click.option(
            "--require-liveness/--no-require-liveness",
            default=None,
            help="Recognise only a video that answers a challenge.",
        ),
        click.option("--require-expiry/--no-require-expiry", default=None, help="Refuse to enrol without --expires."),
        click.option("--require-consent/--no-require-consent", default=None, help="Refuse to enrol without --consent."),
        fpir_option,
        fmr_option,
    ):
        command = option(command)
    return command


@click.group()
@common_options
def gallery() -> None:
    """Create, list, change and delete galleries."""


@gallery.command()
@click.argument("name")
@recipe_option
@_policy_options
@common_options
@pass_session
def create(session: Session, /, name: str, recipe: str, **policy: Any) -> None:
    """Add an empty gallery."""
    with session.open_backend() as backend:
        _print(session, backend.create_gallery(name, recipe, PolicyChange(**policy)))


@gallery.command("list")
@common_options
@pass_session
def list_(session: Session) -> None:
    """Describe every gallery of the store."""
    with session.open_backend() as backend:
        for info in every_item(lambda after: backend.galleries(after, MAX_PAGE)):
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
@click.option("--left-behind", is_flag=True, help="Only those whom the active recipe cannot encode.")
@common_options
@pass_session
def subjects(session: Session, name: str | None, left_behind: bool) -> None:
    """List who is enrolled."""
    with session.open_backend() as backend:
        for info in every_item(lambda after: backend.subjects(name or session.gallery, after, MAX_PAGE, left_behind)):
            samples = ", ".join(f"{count} {side}" for side, count in sorted(info.samples.items()))
            expiry = f", expires {info.expires:%Y-%m-%d}" if info.expires else ""
            session.emit(asdict(info), f"{info.subject}: {samples}; enrolled {info.enrolled_at:%Y-%m-%d}{expiry}")


@gallery.command("set")
@_optional_name
@_policy_options
@common_options
@pass_session
def set_(session: Session, /, name: str | None, **policy: Any) -> None:
    """Change a gallery's policy."""
    with session.open_backend() as backend:
        _print(session, backend.set_policy(name or session.gallery, PolicyChange(**policy)))


@gallery.command()
@_optional_name
@common_options
@pass_session
def rekey(session: Session, name: str | None) -> None:
    """Put a gallery's codes under a new protection key, or under their first."""
    with session.open_backend() as backend:
        _print(session, backend.rekey(name or session.gallery))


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
    rates += ", calibrated on its camera" * (info.calibrated_on == "camera")
    state = f"; protection key {info.protection_keys}" * bool(info.protection_keys)
    state += f"; classifier {info.classifier}" * (info.classifier != "none")
    state += f"; {info.left_behind} samples left behind" * bool(info.left_behind)
    size = f"{info.subjects} subjects, {info.samples} samples"
    session.emit(asdict(info), f"{info.name}: {size}; {rates}; recipe {info.recipe}{state}")
