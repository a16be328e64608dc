"""The images that training may read."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from irisdex.core.capture import Frame
from irisdex.core.errors import InvalidManifest
from irisdex.evaluation.adapting import in_turn
from irisdex.evaluation.sample import whole_manifest
from irisdex.ingest.decoding import decode
from irisdex.ingest.sources import read_image
from irisdex.manifest import Entry, read_entries

_HELD_OUT = 0.125
_LEAST_HELD_OUT = 12


class Picture(Protocol):
    def frame(self) -> Frame: ...


@dataclass(frozen=True, slots=True)
class Photo:
    camera: str
    entry: Entry
    linked: str = ""
    """Which of its subject's eyes it shows, going by its matches, where the side is not given."""

    @property
    def eye(self) -> tuple[str, str, str]:
        return self.camera, self.entry.subject, self.linked or self.entry.side

    @property
    def held_out(self) -> bool:
        """One person in eight is kept from the encoder, so that calibration sees strangers as users will."""
        return hashlib.sha256(self.entry.subject.encode()).digest()[0] < 256 * _HELD_OUT

    def frame(self, *, colour: bool = False) -> Frame:
        return decode(read_image(self.entry.path), colour=colour)


def by_eye(photos: Iterable[Photo]) -> list[list[Photo]]:
    eyes = defaultdict(list)
    for photo in photos:
        eyes[photo.eye].append(photo)
    return list(eyes.values())


def read_photos(manifest: Path, camera: str) -> list[Photo]:
    """Every row that has a subject or a mask."""
    entries = read_entries(manifest, labelled=False)
    return [Photo(camera, entry) for entry in entries if not entry.fault and (entry.subject or entry.mask)]


def read_corpus(manifests: Iterable[str | Path]) -> list[Photo]:
    """Each manifest is taken for one camera."""
    photos = []
    for manifest in dict.fromkeys(map(Path, manifests)):
        entries = whole_manifest(manifest, labelled=False)
        if not (own := [Photo(str(manifest), entry) for entry in entries if entry.subject or entry.mask]):
            raise InvalidManifest(f"{manifest}: no image has a subject or a mask")
        photos += own
    return photos


def held_out_people(photos: Iterable[Photo]) -> set[str]:
    """One in eight and, of a few, more."""
    labelled = [photo for photo in photos if photo.entry.subject]
    first = in_turn({photo.entry.subject for photo in labelled})[:_LEAST_HELD_OUT]
    return {photo.entry.subject for photo in labelled if photo.held_out} | set(first)
