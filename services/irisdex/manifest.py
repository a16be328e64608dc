"""Lists of images: a CSV manifest, or a folder with one subfolder per subject."""

import csv
import io
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from irisdex.core.errors import InvalidManifest
from irisdex.core.sides import Side

IMAGE_SUFFIXES = frozenset(
    """
    .jpg .jpeg .jpe .jfif .png .bmp .tif .tiff .webp .gif .jp2 .j2k .pgm .ppm .pnm .heic .heif .avif
    .mp4 .m4v .mov .webm .mkv .avi .iso .iso2011 .iir .xml .der .bin .an2 .eft
    """.split()  # noqa: SIM905
)
_SEPARATORS = ",;\t|"
SIDES = {"": Side.UNKNOWN, "l": Side.LEFT, "r": Side.RIGHT} | {side.value: side for side in Side}
_COLUMNS = ("path", "subject", "eye")


@dataclass(frozen=True, slots=True)
class Entry:
    input: str
    """The path as the user wrote it."""
    path: Path
    subject: str = ""
    side: Side = Side.UNKNOWN
    fault: str = ""
    """Why the row cannot be used. It is an error of that row alone, so that a batch goes on."""
    mask: Path | None = None
    """A picture of where the iris is visible, for training and evaluation."""

    @property
    def error(self) -> InvalidManifest | None:
        return InvalidManifest(self.fault) if self.fault else None


def read_entries(source: str | os.PathLike[str], *, labelled: bool) -> list[Entry]:
    """With `labelled`, an entry needs a subject, and its eye is read."""
    path = Path(source)
    try:
        if path.is_dir():
            files = _image_files(path, frozenset())
            return some(source, [folder_entry(file, file.relative_to(path).parts[:-1], labelled) for file in files])
        if path.suffix.lower() in IMAGE_SUFFIXES:
            raise InvalidManifest(f"{source}: an image, where a CSV manifest or a folder belongs")
        return manifest_entries(path, path.read_bytes(), labelled, os.path.lexists)
    except OSError as error:
        raise InvalidManifest(f"{error.filename or source}: cannot be read ({error.strerror})") from error


def manifest_entries(manifest: Path, data: bytes, labelled: bool, exists: Callable[[Path], bool]) -> list[Entry]:
    try:
        return some(manifest, list(_table(manifest, data.decode("utf-8-sig"), labelled, exists)))
    except UnicodeDecodeError:
        raise InvalidManifest(f"{manifest}: not UTF-8 text; save the manifest as CSV in UTF-8") from None
    except csv.Error as error:
        raise InvalidManifest(f"{manifest}: not a valid CSV file ({error})") from error


def folder_entry(path: Path, folders: Sequence[str], labelled: bool) -> Entry:
    """`folders` lead to the file from the top. The first is the subject, and a later one may name the eye."""
    if not folders:
        fault = f"{path}: has no subject; put each subject's images in a subfolder named for them"
        return Entry(str(path), path, fault=fault if labelled else "")
    sides = [SIDES[name.lower()] for name in folders[1:] if name.lower() in SIDES]
    return Entry(str(path), path, folders[0], sides[-1] if sides else Side.UNKNOWN)


def some(source: object, entries: list[Entry]) -> list[Entry]:
    if not entries:
        raise InvalidManifest(f"{source}: holds no images")
    return entries


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _image_files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link that leads back up.
        return
    for path in sorted(folder.iterdir()):
        if is_clutter(path.name):
            continue
        if path.is_dir():
            yield from _image_files(path, above | {real})
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            yield path


def _table(manifest: Path, text: str, labelled: bool, exists: Callable[[Path], bool]) -> Iterator[Entry]:
    lines = list(io.StringIO(text, newline=""))
    start, separator, header = _header(manifest, lines)
    if labelled and "subject" not in header:
        raise InvalidManifest(f"{manifest}: the header on line {start + 1} has no 'subject' column")
    rows = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    for cells in rows:
        cells = [cell.strip() for cell in cells]
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        row = dict(zip(header, cells, strict=False))
        typed, subject, eye = (row.get(name, "") for name in _COLUMNS)
        fault = ""
        if not typed:
            fault = "has no path"
        elif any(cells[len(header) :]):
            fault = f"has more cells than the header; put quotes around a value that holds {separator!r}"
        elif labelled and not subject:
            fault = "has no subject"
        elif labelled and eye.lower() not in SIDES:
            fault = f"has the eye {eye!r}; write left, right or unknown"
        fault = fault and f"{manifest}: line {start + 1 + rows.line_num} {fault}"
        side = SIDES.get(eye.lower(), Side.UNKNOWN)
        mask = _locate(manifest.parent, row["mask"], exists) if row.get("mask") else None
        yield Entry(typed, _locate(manifest.parent, typed, exists), subject, side, fault, mask)


def _header(manifest: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The first line that names a `path` column: its index, its separator and its names."""
    for index, line in enumerate(lines):
        if "path" not in line.lower():
            continue
        separator = max(_SEPARATORS, key=line.count)
        names = [name.strip().lower() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        if "path" in names:
            if repeated := [name for name in _COLUMNS if names.count(name) > 1]:
                raise InvalidManifest(f"{manifest}: the header on line {index + 1} has {repeated[0]!r} twice")
            return index, separator, names
    raise InvalidManifest(f"{manifest}: no header with a 'path' column; the columns are path, subject and eye")


def _locate(folder: Path, typed: str, exists: Callable[[Path], bool]) -> Path:
    """A manifest written on Windows separates folders with backslashes."""
    if "\\" in typed and not exists(folder / typed):
        return folder / typed.replace("\\", "/")
    return folder / typed
