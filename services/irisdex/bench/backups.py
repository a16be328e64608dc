"""The commands backup and restore, beside a plain copy of the store's folder."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import irisdex
from irisdex.bench.extraction import COMMAND
from irisdex.bench.figures import Figure
from irisdex.bench.people import People
from irisdex.bench.sites import grow
from irisdex.bench.timing import milliseconds
from irisdex.store.master_key import passing_master
from irisdex.wiring.embedded import open_folder


def time_backups(people: People, sizes: Iterable[int]) -> Iterator[Figure]:
    """Each of the people's eyes has one image in the store. The fillers have none."""
    with tempfile.TemporaryDirectory(prefix="irisdex-bench-") as temporary, passing_master():
        folder = Path(temporary, "store")
        with irisdex.open(folder) as gallery:
            rows = [(str(number), eye[0].file.data) for number, eye in enumerate(people.eyes)]
            gallery.enroll_many(rows, allow_duplicate=True)
        for size in sorted(sizes):
            with closing(open_folder(folder)) as store:
                grow(store, gallery.name, people.fillers.strangers, size)
            with tempfile.TemporaryDirectory(dir=temporary) as out:
                file, copying = Path(out, "backup"), milliseconds(partial(_copy, folder, Path(out, "copy"))) / 1000
                for what, place in (("backup", folder), ("restore", Path(out, "restored"))):
                    run = partial(subprocess.check_output, [*COMMAND, what, str(file), f"--store={place}"])
                    yield Figure(what, milliseconds(run) / 1000, "s", size, "command", "copying the folder", copying)
                yield Figure("the backup's size", file.stat().st_size / 1e6, "MB", size, "command")


def _copy(folder: Path, to: Path) -> None:
    for path in shutil.copytree(folder, to).rglob("*"):
        if path.is_file():
            with path.open("ab") as file:
                os.fsync(file.fileno())
