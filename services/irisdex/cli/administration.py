"""key, audit and purge."""

from dataclasses import asdict

import click

from irisdex.cli.session import Session, common_options, id_argument, pass_session
from irisdex.core.access import DEFAULT_PER_MINUTE, ApiKey, Scope
from irisdex.core.limits import MAX_PAGE
from irisdex.core.records import every_item


@click.group()
@common_options
def key() -> None:
    """Create, list and revoke API keys."""


@key.command()
@click.argument("name")
@click.option("--scope", "scopes", type=click.Choice([scope.value for scope in Scope]), multiple=True, required=True)
@click.option(
    "--galleries", metavar="NAME,NAME", help='Those that it reaches, or "*" for all. Default: that of --gallery.'
)
@click.option("--per-minute", type=int, help=f"Requests. Default: {DEFAULT_PER_MINUTE}, and no limit for an admin key.")
@common_options
@pass_session
def create(session: Session, name: str, scopes: tuple[str, ...], galleries: str | None, per_minute: int | None) -> None:
    """Make a key and print its secret, once. Give --scope for each thing that it may do."""
    reach = galleries or session.named_gallery or ("*" if Scope.ADMIN in scopes else session.gallery)
    with session.open_backend() as backend:
        made = backend.administration.create_key(
            name, list(map(Scope, scopes)), [each.strip() for each in reach.split(",")], per_minute
        )
    session.emit(asdict(made), made.key)
    if not session.json:
        session.note(_in_words(made.info))


@key.command("list")
@common_options
@pass_session
def list_(session: Session) -> None:
    """Describe every key."""
    with session.open_backend() as backend:
        for info in every_item(lambda after: backend.administration.keys(after, MAX_PAGE)):
            session.emit(asdict(info), _in_words(info))


@key.command()
@id_argument("key_id")
@common_options
@pass_session
def revoke(session: Session, key_id: str) -> None:
    """Make a key stop working."""
    with session.open_backend() as backend:
        info = backend.administration.revoke_key(key_id)
    session.emit(asdict(info), _in_words(info))


@click.command()
@click.option("--subject", help="Only what concerns this subject, even an erased one.")
@common_options
@pass_session
def audit(session: Session, subject: str | None) -> None:
    """Print who asked for what, and what was decided.

    It covers every gallery, unless one is named.
    """
    gallery = session.gallery if subject else session.named_gallery
    with session.open_backend() as backend:
        for entry in every_item(lambda after: backend.administration.audit(gallery, subject, after, MAX_PAGE)):
            about = entry.subject or (entry.subject_hash and f"#{entry.subject_hash[:12]}")
            words = filter(None, (f"{entry.at:%Y-%m-%d %H:%M:%S}Z", entry.key, entry.action, entry.gallery, about))
            session.emit(asdict(entry), f"{' '.join(words)}: {entry.outcome}")


@click.command()
@common_options
@pass_session
def purge(session: Session) -> None:
    """Erase expired subjects, and replace recipes that erased ones trained. A server does this by itself."""
    with session.open_backend() as backend:
        erased = backend.purge()
    session.emit({"erased": erased}, f"expired subjects erased: {erased}")


def _in_words(info: ApiKey) -> str:
    limit = f"{info.per_minute} requests a minute" if info.per_minute else "no rate limit"
    return f"{info.id} ({info.name}): {', '.join(info.scopes)} in {', '.join(info.galleries)}; " + (
        "revoked" if info.revoked_at else limit
    )
