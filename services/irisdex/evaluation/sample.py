"""A labelled manifest, turned into templates."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from irisdex.core.backend import outcome_of
from irisdex.core.capture import Capture, ImageFile, Purpose, best_template
from irisdex.core.duplicates import Reject
from irisdex.core.errors import InvalidImage, IrisdexError
from irisdex.core.sides import Side
from irisdex.core.stages import Ingest
from irisdex.core.template import Template
from irisdex.evaluation.trials import Labelled
from irisdex.ingest.sources import read_image
from irisdex.manifest import Entry, read_entries
from irisdex.parallel import Progress, in_parallel


def whole_manifest(manifest: str | os.PathLike[str], *, labelled: bool = True) -> list[Entry]:
    """A faulty row is an error here: figures on what is left of a list would not be that list's."""
    entries = read_entries(manifest, labelled=labelled)
    if faulty := next((entry.error for entry in entries if entry.error), None):
        raise faulty
    return entries


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled image, wherever it is kept."""

    subject: str
    side: Side
    input: str
    read: Callable[[], ImageFile]

    @classmethod
    def of(cls, entry: Entry) -> "Example":
        return cls(entry.subject, entry.side, entry.input, partial(read_image, entry.path, entry.side))


def labelled_templates(
    entries: Sequence[Entry | Example], ingest: Ingest, progress: Progress = lambda items, _: items
) -> tuple[list[Labelled], list[Reject]]:
    def extract(entry: Entry | Example) -> tuple[Template, int]:
        file = (Example.of(entry) if isinstance(entry, Entry) else entry).read()
        captures = ingest.extract(file, Purpose.PROBE)
        return best_template(captures), captures[0].quality

    images, rejects = [], []
    for entry, outcome in zip(entries, progress(in_parallel(outcome_of(extract), entries), len(entries)), strict=True):
        if isinstance(outcome, IrisdexError):
            rejects.append(Reject(entry.input, outcome.code, str(outcome)))
        template, quality = (None, 0) if isinstance(outcome, IrisdexError) else outcome
        images.append(Labelled(entry.subject, entry.side, template, entry.input, quality))
    return images, rejects


def pictured(entry: Entry, ingest: Ingest) -> Capture | None:
    try:
        return ingest.extract(Example.of(entry).read(), Purpose.EXPLANATION)[0]
    except InvalidImage:
        return None
