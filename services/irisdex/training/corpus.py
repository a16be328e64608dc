"""The images that training may read."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from irisdex.core.capture import Frame
from irisdex.core.errors import InvalidManifest
from irisdex.ingest.decoding import decode
from irisdex.ingest.sources import read_image
from irisdex.manifest import Entry, read_entries

_SUFFIX = "-train.csv"
_HELD_OUT = 0.125


@dataclass(frozen=True, slots=True)
class Photo:
    camera: str
    entry: Entry

    @property
    def eye(self) -> tuple[str, str, str]:
        return self.camera, self.entry.subject, self.entry.side

    @property
    def held_out(self) -> bool:
        """One person in eight is kept from the encoder, so that calibration sees strangers as users will."""
        return hashlib.sha256(self.entry.subject.encode()).digest()[0] < 256 * _HELD_OUT

    def frame(self, *, colour: bool = False) -> Frame:
        return decode(read_image(self.entry.path), colour=colour)


def read_photos(manifest: Path, camera: str) -> list[Photo]:
    """Every row that has a subject or a mask."""
    entries = read_entries(manifest, labelled=False)
    return [Photo(camera, entry) for entry in entries if not entry.fault and (entry.subject or entry.mask)]


def read_corpus(folder: Path) -> list[Photo]:
    """From each CAMERA-train.csv in the folder."""
    manifests = sorted(folder.glob("*" + _SUFFIX))
    photos = [photo for each in manifests for photo in read_photos(each, each.name.removesuffix(_SUFFIX))]
    if not any(photo.entry.subject for photo in photos):
        raise InvalidManifest(f"{folder}: holds no manifest named CAMERA{_SUFFIX} with subjects")
    return photos
