"""Finding the same eye twice, among files or in a gallery."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from irisdex.core.capture import ImageFile
from irisdex.core.duplicates import DEFAULT_FALSE_PAIRS, Duplicates, check_false_pairs
from irisdex.core.errors import InvalidArgument
from irisdex.core.template import Template
from irisdex.ingest.sources import ImageSource, read_capture, read_image
from irisdex.library.stateless import RecipeName
from irisdex.manifest import Entry, read_entries
from irisdex.parallel import Progress
from irisdex.recipes import DEFAULT_RECIPE
from irisdex.wiring.stages import named_ingest

if TYPE_CHECKING:
    from irisdex.deduplication.files import Item

Source = str | os.PathLike[str] | Iterable[ImageSource | Template]


def dedupe(
    source: Source,
    *,
    false_pairs: float = DEFAULT_FALSE_PAIRS,
    recipe: RecipeName = DEFAULT_RECIPE,
    checkpoint: str | os.PathLike[str] | None = None,
    estimated: Callable[[float, float], object] | None = None,
    progress: Progress = lambda items, _: items,
) -> Duplicates:
    """The pairs that show one eye, in a manifest, a folder, or a list of images or templates.

    In a list, what is not a path is named by its place. At most about `false_pairs` of the pairs are of two eyes.
    With a `checkpoint` file, a run that was stopped goes on where it was. `estimated` is told first how many seconds
    extraction and comparison will take.
    """
    from irisdex.deduplication.files import Deduplication  # They load the compiler.
    from irisdex.store.checkpoint import Checkpoint

    false_pairs, items = check_false_pairs(false_pairs), _listed(source)
    saved, finished = Checkpoint(Path(checkpoint) if checkpoint else None), False
    try:
        work = Deduplication(items, *named_ingest(recipe), saved)
        if estimated:
            estimated(*work.seconds())
        found, finished = work.run(false_pairs, progress), True
    finally:
        saved.close(finished=finished)
    return found


def _listed(source: Source) -> list["Item"]:
    """A name that comes again gets its number, as in `a.jpg #2`."""
    from irisdex.deduplication.files import Item

    if isinstance(source, str | os.PathLike):
        folder = os.path.isdir(source)  # noqa: PTH112
        entries = read_entries(source, labelled=folder)
        items = [Item(each.input, partial(_read, each, folder), each.subject, each.side) for each in entries]
    else:
        items = [
            Item(os.fspath(shown) if isinstance(shown, str | os.PathLike) else str(place), partial(read_capture, shown))
            for place, shown in enumerate(source)
        ]
    if not items:
        raise InvalidArgument("no image was given")
    counts = Counter[str]()
    for place, item in enumerate(items):
        counts[item.name] += 1
        if counts[item.name] > 1:
            items[place] = replace(item, name=f"{item.name} #{counts[item.name]}")
    return items


def _read(entry: Entry, in_a_folder: bool) -> ImageFile:
    """A folder's only fault is an image without a subject, which does no harm here."""
    if entry.error and not in_a_folder:
        raise entry.error
    return read_image(entry.path, entry.side)
