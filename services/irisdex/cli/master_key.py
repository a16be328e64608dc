"""irisdex master-key"""

from dataclasses import asdict

import click

from irisdex.cli.session import Session, common_options, pass_session


@click.group("master-key")
@common_options
def master_key() -> None:
    """Change the store's master key, while it goes on working."""


@master_key.command()
@click.option(
    "--in-place", is_flag=True, help="Replace the file of IRISDEX_MASTER_KEY_FILE, which nothing else may use."
)
@common_options
@pass_session
def rotate(session: Session, in_place: bool) -> None:
    """Make a new one. A store's own key file is replaced; any other key is printed, for you to put in place."""
    from irisdex.store import rotation

    with session.open_store() as store:
        done = rotation.rotate(store.place.database, in_place=in_place)
    if done.key:
        session.emit(asdict(done), done.key)
        session.note("Both keys open the store now. Put this one in place, and then run `irisdex master-key retire`.")
    else:
        old = f"Backups from before need the old one, which is in {done.old_file}: delete it when they are gone."
        session.emit(asdict(done), f"The new master key is in {done.file}. Back it up, and take a new backup.", old)


@master_key.command()
@common_options
@pass_session
def retire(session: Session) -> None:
    """Have the old one open the store no longer. Run this with the new one in place."""
    from irisdex.store import rotation

    with session.open_store() as store:
        rotation.retire_others(store.place.database)
    session.emit({"retired": True}, "Only this master key opens the store. Backups from before need the old one.")
