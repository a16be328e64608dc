"""ZIP and TAR files from callers. Nothing is unpacked to disk, and no size in a header is trusted."""

import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath, PureWindowsPath
from typing import IO, Any, cast

from irisdex.core.errors import InvalidArchive, TooLarge
from irisdex.core.limits import MAX_ARCHIVE_BYTES, MAX_JOB_INPUTS, MAX_UNPACKED_BYTES

_MOST_MEMBERS = 3 * MAX_JOB_INPUTS
"""Room for folders, and for the shadow of each file that macOS adds."""
_MOST_DIRECTORY_BYTES = 160 * _MOST_MEMBERS
_MOST_RATIO = 200
_ALWAYS_ALLOWED = 256 * 2**20
_PLAIN = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)


class Archive:
    """Regular files, by path. A `sequential` one, a compressed TAR, is read quickly only in the order of `names`."""

    def __init__(self, file: IO[bytes]) -> None:
        size = file.seek(0, 2)
        if size > MAX_ARCHIVE_BYTES:
            raise TooLarge(f"the archive is past the limit of {MAX_ARCHIVE_BYTES // 2**30} GB")
        self._budget = min(MAX_UNPACKED_BYTES, max(_MOST_RATIO * size, _ALWAYS_ALLOWED))
        self._members: dict[str, zipfile.ZipInfo | tarfile.TarInfo] = {}
        self._seen, self.sequential = 0, False
        file.seek(0)
        is_zip = file.read(2) == b"PK" and zipfile.is_zipfile(file)
        file.seek(0)
        with _readable():
            if is_zip:
                self._zip = zipfile.ZipFile(cast(IO[bytes], _BoundedReads(file)))
                for entry in self._zip.infolist():
                    if entry.compress_type not in _PLAIN:  # The other methods unpack with no bound on memory.
                        raise InvalidArchive(f"{entry.filename!r} is compressed by a method other than deflate")
                    link = stat.S_ISLNK(entry.external_attr >> 16)
                    self._add(_zip_name(entry), entry.file_size, entry, folder=entry.is_dir(), regular=not link)
            else:
                self._tar = tarfile.open(fileobj=file, tarinfo=_BoundedHeader, errors="replace")  # noqa: SIM115
                self.sequential = self._tar.fileobj is not file
                for member in self._tar:
                    self._add(member.name, member.size, member, folder=member.isdir(), regular=member.isfile())

    @property
    def names(self) -> list[str]:
        return list(self._members)

    def read(self, name: str, most: int) -> bytes:
        member = self._members[name]
        with _readable():
            opened = self._zip.open(member) if isinstance(member, zipfile.ZipInfo) else self._tar.extractfile(member)
            assert opened
            with opened:
                return opened.read(most)

    def _add(
        self, name: str, size: int, member: zipfile.ZipInfo | tarfile.TarInfo, *, folder: bool, regular: bool
    ) -> None:
        self._seen += 1
        self._budget -= size
        if self._seen > _MOST_MEMBERS:
            raise TooLarge(f"the archive is past the limit of {MAX_JOB_INPUTS:,} images")
        if self._budget < 0:
            raise TooLarge(
                f"it unpacks past the limit of {MAX_UNPACKED_BYTES // 2**30} GB or {_MOST_RATIO} times the archive"
            )
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or PureWindowsPath(name).is_absolute():
            raise InvalidArchive(f"the archive has a path that leads outside it: {name!r:.200}")
        if folder:
            return
        if not regular:
            raise InvalidArchive(f"the archive has a link or a device, where only files are allowed: {name!r:.200}")
        if self._members.setdefault(str(path), member) is not member:
            raise InvalidArchive(f"the archive has two files named {name!r:.200}")


class _BoundedReads:
    """zipfile reads the directory in one piece, and parses all of it before its entries can be counted."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        if size > _MOST_DIRECTORY_BYTES:
            raise TooLarge(f"the archive lists more files than the limit of {MAX_JOB_INPUTS:,} images allows")
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


class _BoundedHeader(tarfile.TarInfo):
    """tarfile reads an extended header whole, whatever size it claims."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if not self.isfile() and self.size > 2**16:
            raise InvalidArchive("the archive has a header that is too long")
        return super()._proc_member(archive)  # type: ignore[misc,no-any-return]


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write names in UTF-8 without setting the flag that says so."""
    try:
        return entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).splitlines()[0].rstrip(":") if str(error) else type(error).__name__
        raise InvalidArchive(f"not a ZIP or TAR archive that can be read ({cause:.200})") from error
