"""Changing the master key. At every moment, the key that is in place opens the store."""

from dataclasses import dataclass, field
from pathlib import Path

from irisdex.core.errors import InvalidArgument, MasterKeyError
from irisdex.store import master_key
from irisdex.store.database import Database
from irisdex.store.master_key import Identity
from irisdex.store.recipes import lock_store
from irisdex.store.tables import now


@dataclass(frozen=True, slots=True)
class Rotated:
    key: str | None = field(default=None, repr=False)
    """The new one, if it is the caller who has to put it in place."""
    file: Path | None = None
    old_file: Path | None = None
    """Backups from before need this one."""


def rotate(database: Database, *, in_place: bool) -> Rotated:
    """A store's own key file is always replaced. Any other key may be shared, so the old one goes on working."""
    new = master_key.new_master()
    with database.transaction() as connection:
        lock_store(connection)
        store = Identity.of(connection, database.name)
        if in_place and not store.file:
            raise InvalidArgument(f"the master key is in {master_key.VARIABLE}, and not in a file to replace")
        old = store.master(database.name)
        master_key.reseal(connection, store.key(database.name), new, old)
    if not (path := store.file) or not (in_place or path == store.own_file):
        return Rotated(new.decode())
    old_file, mode = path.with_name(f"{path.name}.until-{now():%Y%m%dT%H%M%S.%fZ}"), path.stat().st_mode & 0o777
    master_key.save(old_file, old, mode)
    master_key.save(path, new, mode)
    retire_others(database)
    return Rotated(None, path, old_file)


def retire_others(database: Database) -> None:
    """Leave only the master key that this process has."""
    with database.transaction() as connection:
        lock_store(connection)
        store = Identity.of(connection, database.name)
        key = store.key(database.name)
        if len(store.sealed) > 1:
            try:
                Identity(store.id, store.sealed[:1]).key(database.name)
            except MasterKeyError:
                raise InvalidArgument(
                    "this process still has the old master key: put the new one in place first"
                ) from None
        master_key.reseal(connection, key, store.master(database.name))
    database.scrub()
