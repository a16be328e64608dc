"""migrate and doctor."""

from dataclasses import asdict

import click

from irisdex.cli.session import Session, common_options, pass_session


@click.command()
@common_options
@pass_session
def migrate(session: Session) -> None:
    """Create the store, or bring its tables up to this release."""
    with session.open_store(create=True) as store:
        revision = (database := store.place.database).revision()
        session.emit({"schema": revision}, f"{database.name}: at schema {revision}")


@click.command()
@click.option("--deep", is_flag=True, help="Also read every stored image, and check that it is whole.")
@common_options
@pass_session
def doctor(session: Session, deep: bool) -> None:
    """Check the install, the store and every service, and say what to do about each fault. It changes nothing."""
    from irisdex.doctor import examine

    for finding in examine(session.folder, session.api_key, deep=deep, progress=session.progress):
        session.emit(asdict(finding), f"{finding.status:5} {finding.check}: {finding.detail}")
        session.failed |= finding.status == "fault"
