"""What a deduplication of files has done so far, so that it can be resumed.

A template is sealed with a key that comes from its image's bytes. So only somebody who has the image can read it, and
there is no key to keep.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from irisdex.core.errors import StoreError
from irisdex.store.vault import Vault


class Checkpoint:
    """Without a path it keeps nothing. Threads may share it."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock = path, threading.Lock()
        self._database = None
        if path:
            with self._turn():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o600)
                self._database = sqlite3.connect(path, check_same_thread=False, timeout=0)
                self._database.executescript(
                    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = TRUNCATE; BEGIN EXCLUSIVE;"
                    "CREATE TABLE IF NOT EXISTS done (tag BLOB PRIMARY KEY, sealed BLOB); COMMIT"
                )

    def get(self, secret: bytes) -> bytes | None:
        if not self._database:
            return None
        vault = Vault(secret)
        with self._turn():
            row = self._database.execute("SELECT sealed FROM done WHERE tag = ?", [_tag(vault)]).fetchone()
        return vault.unseal(row[0], "checkpoint") if row else None

    def put(self, secret: bytes, value: bytes) -> None:
        if self._database:
            row = _tag(vault := Vault(secret)), vault.seal(value, "checkpoint")
            with self._turn():
                self._database.execute("INSERT OR REPLACE INTO done VALUES (?, ?)", row)

    def commit(self) -> None:
        if self._database:
            with self._turn():
                self._database.commit()

    def close(self, *, finished: bool) -> None:
        if self._database and self._path:
            self.commit()
            self._database.close()
            for path in (self._path, self._path.with_name(f"{self._path.name}-journal")) if finished else ():
                path.unlink(missing_ok=True)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"{self._path}: is in use by another run, or cannot be written ({error})") from error


def _tag(vault: Vault) -> bytes:
    return vault.digest(b"", "tag")[:16]
