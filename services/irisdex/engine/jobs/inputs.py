"""What a job is to work on: the files of an archive or of an inbox prefix, by their manifest or by their folders."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

from irisdex.core.errors import ImageTooLarge, InvalidArgument, InvalidImage, InvalidManifest, IrisdexError, TooLarge
from irisdex.core.jobs import Fault
from irisdex.core.limits import MAX_IMAGE_BYTES, MAX_JOB_INPUTS, MAX_UNPACKED_BYTES
from irisdex.core.names import one_line, subject_id
from irisdex.engine.jobs.archives import Archive
from irisdex.ingest.sources import check_bytes
from irisdex.manifest import IMAGE_SUFFIXES, SIDES, Entry, folder_entry, is_clutter, manifest_entries, some
from irisdex.store.blobs import Inbox
from irisdex.store.job_items import JobInput

_MOST_MANIFEST_BYTES = 64 * 2**20


def from_archive(file: IO[bytes], labelled: bool) -> Iterator[JobInput]:
    archive = Archive(file)
    listed, unpacked = _listed(archive.names, archive.read, labelled), 0
    if archive.sequential:
        places = {name: place for place, name in enumerate(archive.names)}
        listed.sort(key=lambda pair: places.get(pair[1], -1))
    for item, name in listed:
        if item.fault:
            yield item
            continue
        image = archive.read(name, MAX_IMAGE_BYTES + 1)
        if (unpacked := unpacked + len(image)) > MAX_UNPACKED_BYTES:  # A manifest may name one file many times.
            raise TooLarge(f"the job's images are past the limit of {MAX_UNPACKED_BYTES // 2**30} GB")
        try:
            check_bytes(item.input, len(image))
        except ImageTooLarge as error:
            yield replace(item, fault=Fault(error.code, str(error)))
        else:
            yield replace(item, image=image)


def from_inbox(inbox: Inbox | None, gallery: str, prefix: str, labelled: bool) -> Iterator[JobInput]:
    """A gallery's jobs read only its own folder of the bucket."""
    if inbox is None:
        raise InvalidArgument(
            "there is no inbox bucket to read a prefix from: set IRISDEX_S3_INBOX, or send an archive"
        )
    parts = one_line("a prefix", prefix, 500).strip("/").split("/")
    if {"", ".", ".."} & set(parts) or "\\" in prefix:
        raise InvalidArgument(f"a prefix is a folder below {gallery}/ in the inbox, such as 2027/march, not {prefix!r}")
    root = "/".join([gallery, *parts, ""])
    names = [name.removeprefix(root) for name in islice(inbox.names(root), 2 * MAX_JOB_INPUTS + 1)]
    if len(names) > 2 * MAX_JOB_INPUTS:
        raise _too_many()
    for item, name in _listed(names, lambda name, most: inbox.read(root + name, most), labelled):
        yield item if item.fault else replace(item, inbox=root + name)


def _listed(names: Sequence[str], read: Callable[[str, int], bytes], labelled: bool) -> list[tuple[JobInput, str]]:
    """Each input, with the name of its file."""
    files = {name for name in names if not any(map(is_clutter, name.split("/")))}
    if manifest := _manifest(files):
        if (
            len(data := read(manifest, _MOST_MANIFEST_BYTES + 1)) > _MOST_MANIFEST_BYTES
            or data.count(b"\n") > 2 * MAX_JOB_INPUTS
        ):
            raise _too_many()
        entries = manifest_entries(Path(manifest), data, labelled, lambda path: path.as_posix() in files)
    else:
        images = [Path(name) for name in sorted(files) if Path(name).suffix.lower() in IMAGE_SUFFIXES]
        top = _wrapping(images)
        entries = some("the job", [folder_entry(image, image.parts[top:-1], labelled) for image in images])
    if len(entries) > MAX_JOB_INPUTS:
        raise _too_many()
    return [_input(entry, files, labelled) for entry in entries]


def _manifest(files: set[str]) -> str | None:
    """The CSV file that is nearest to the top, unless an image is nearer."""
    suffixes = IMAGE_SUFFIXES | {".csv"}
    depth = min((name.count("/") for name in files if Path(name).suffix.lower() in suffixes), default=0)
    tables = sorted(name for name in files if name.lower().endswith(".csv") and name.count("/") == depth)
    named = [name for name in tables if Path(name).name.lower() == "manifest.csv"] or tables
    if len(named) > 1:
        raise InvalidManifest(f"{named[0]} and {named[1]} could each be the manifest; name one manifest.csv")
    return named[0] if named else None


def _wrapping(images: Sequence[Path]) -> int:
    """1 where the subjects' folders are all inside one more, as when a folder is zipped whole."""
    inner = {image.parts[1].lower() for image in images if len(image.parts) > 2}
    return int(len({image.parts[0] for image in images}) == 1 and bool(inner - SIDES.keys()))


def _input(entry: Entry, files: set[str], labelled: bool) -> tuple[JobInput, str]:
    name, subject = posixpath.normpath(entry.path.as_posix()), ""
    error: IrisdexError | None = entry.error
    try:
        subject = subject_id(entry.subject)
    except InvalidArgument as wrong:
        error = error or (wrong if labelled else None)
    if not error and name not in files:
        error = InvalidImage(f"{entry.input}: is not among the job's files")
    return JobInput(entry.input, subject, entry.side, fault=Fault(error.code, str(error)) if error else None), name


def _too_many() -> TooLarge:
    return TooLarge(f"the job is past the limit of {MAX_JOB_INPUTS:,} images")
