"""The embedded store: a folder with an SQLite database and the sealed images."""

from contextlib import ExitStack
from pathlib import Path

from irisdex.core.errors import StoreError
from irisdex.files import sync_folder
from irisdex.store.blobs import FolderBlobs
from irisdex.store.database import SqliteDatabase
from irisdex.store.store import FirstGallery, Store, prepare

_DATABASE = "irisdex.sqlite"
_IMAGES = "images"
_NOBODYS = (".", _DATABASE, "lost+found", "Thumbs.db", "desktop.ini")


def open_folder(folder: Path, first: FirstGallery) -> Store:
    """A new or empty folder becomes a store."""
    path = folder / _DATABASE
    with ExitStack() as on_failure:
        database = SqliteDatabase(path)
        on_failure.callback(database.close)
        try:
            if not (path.exists() and database.is_current()):
                _set_up(folder, database, first)
        except OSError as error:
            raise StoreError(f"{folder}: cannot be used as a store ({error.strerror})") from error
        store = Store(database, FolderBlobs(folder / _IMAGES))
        store.sweep()
        on_failure.pop_all()
        return store


def _set_up(folder: Path, database: SqliteDatabase, first: FirstGallery) -> None:
    from filelock import FileLock  # Slow to import, and seldom needed.

    path = folder / _DATABASE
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
        prepare(database, first)
    sync_folder(folder)
