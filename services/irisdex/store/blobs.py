"""Where sealed images go."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from irisdex.core.errors import StoreError
from irisdex.files import sync_folder


def is_blob(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{32}", name))


class Blobs(Protocol):
    """Names are hexadecimal. A call that returns has made its change durable."""

    def put(self, blobs: Mapping[str, bytes]) -> None: ...

    def get(self, name: str) -> bytes: ...

    def delete(self, names: Collection[str]) -> None:
        """A name that is not there is no error."""

    def names(self) -> Iterator[str]: ...

    def check(self) -> None:
        """Raises StoreError if they cannot be reached."""


class FolderBlobs:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, blobs: Mapping[str, bytes]) -> None:
        with self._errors():
            for name, data in blobs.items():
                self._path(name).parent.mkdir(parents=True, exist_ok=True)
                with self._path(name).open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            self._sync(blobs)

    def get(self, name: str) -> bytes:
        with self._errors():
            return self._path(name).read_bytes()

    def delete(self, names: Collection[str]) -> None:
        with self._errors():
            for name in names:
                self._path(name).unlink(missing_ok=True)
            self._sync(names)

    def names(self) -> Iterator[str]:
        with self._errors():
            yield from (path.name for path in self._root.glob("??/*") if is_blob(path.name))

    def check(self) -> None:
        with self._errors():
            self._root.mkdir(exist_ok=True)

    def _path(self, name: str) -> Path:
        return self._root / name[:2] / name

    def _sync(self, names: Collection[str]) -> None:
        for folder in {self._root} | {self._path(name).parent for name in names}:
            if folder.exists():
                sync_folder(folder)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"{error.filename or self._root}: {error.strerror}") from error


class Inbox(Protocol):
    """Files that users have put there for jobs to read. They stay the users' own: irisdex changes none."""

    def names(self, prefix: str) -> Iterator[str]: ...

    def read(self, name: str, most: int) -> bytes:
        """At most so many bytes. Raises InvalidImage for a file that is gone."""
