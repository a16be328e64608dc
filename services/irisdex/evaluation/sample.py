"""A labelled manifest, turned into templates."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from irisdex.core.backend import outcome_of
from irisdex.core.capture import ImageFile, Purpose, best_template
from irisdex.core.duplicates import Reject
from irisdex.core.errors import IrisdexError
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
    def extract(entry: Entry | Example) -> Template:
        file = (Example.of(entry) if isinstance(entry, Entry) else entry).read()
        return best_template(ingest.extract(file, Purpose.PROBE))

    images, rejects = [], []
    for entry, outcome in zip(entries, progress(in_parallel(outcome_of(extract), entries), len(entries)), strict=True):
        if isinstance(outcome, IrisdexError):
            rejects.append(Reject(entry.input, outcome.code, str(outcome)))
        images.append(
            Labelled(entry.subject, entry.side, outcome if isinstance(outcome, Template) else None, entry.input)
        )
    return images, rejects
