"""The embedded store: a folder with an SQLite database and the sealed images."""

import os
from functools import partial
from pathlib import Path

from irisdex.core.errors import StoreError
from irisdex.files import sync_folder
from irisdex.store.blobs import FolderBlobs
from irisdex.store.place import Place, local_ledger
from irisdex.store.sqlite import SqliteDatabase

_DATABASE = "irisdex.sqlite"
_IMAGES = "images"
_NOBODYS = (".", _DATABASE, "lost+found", "Thumbs.db", "desktop.ini")


def folder_place(location: str | os.PathLike[str]) -> Place:
    folder = Path(location).expanduser().absolute()
    database = SqliteDatabase(folder / _DATABASE)
    return Place(database, FolderBlobs(folder / _IMAGES), local_ledger(), partial(_claim, folder, database))


def _claim(folder: Path, database: SqliteDatabase) -> None:
    """A new or empty folder may become a store."""
    from filelock import FileLock  # Slow to import, and seldom needed.

    path = folder / _DATABASE
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        others = [entry.name for entry in folder.iterdir() if not entry.name.startswith(_NOBODYS)]
        if others and not (path.exists() and path.stat().st_size):
            raise StoreError(
                f"{folder}: holds other files, such as {others[0]!r}, and no store; name a new or empty folder"
            )
        # SQLite does not wait for another process that is switching the same file to write-ahead logging.
        with FileLock(folder / ".lock"):
            if not path.exists():  # Closing an existing file here would drop the locks that SQLite holds on it.
                path.touch(mode=0o600)
            database.log_ahead()
        sync_folder(folder)
    except OSError as error:
        raise StoreError(f"{folder}: cannot be used as a store ({error.strerror})") from error
