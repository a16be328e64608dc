"""Extraction beside JPEG decoding, which is its floor; and what else is measured against extraction or imports."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from irisdex.bench.figures import Figure
from irisdex.bench.fillers import as_templates
from irisdex.bench.people import People
from irisdex.bench.timing import fastest_ms, milliseconds
from irisdex.core.backend import outcome_of
from irisdex.core.capture import ImageFile
from irisdex.library.deduplicating import dedupe
from irisdex.library.stateless import extract
from irisdex.parallel import cores, in_parallel

COMMAND = (sys.executable, "-m", "irisdex")
_IMPORTS = (sys.executable, "-c", "import numpy, cv2, numba, onnxruntime")


def time_extraction(files: Sequence[ImageFile]) -> Iterator[Figure]:
    def decode(data: bytes) -> object:
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)

    def each(work: Callable[[bytes], object]) -> None:
        for file in files:
            work(file.data)

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        totals = fastest_ms(partial(each, decode), partial(each, outcome_of(extract)), partial(_extract_all, files))
    finally:
        cv2.setNumThreads(threads)
    decoding, extraction, together = (total / len(files) for total in totals)
    yield Figure("extraction on one core", extraction, peer="cv2.imdecode", peer_value=decoding)
    yield Figure(f"extraction of a batch on {cores()} cores, each", together, peer="one core", peer_value=extraction)


def time_start(people: People) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in "ab"]
        for path, shown in zip(paths, people.eyes[0], strict=False):
            path.write_bytes(shown.file.data)
        lines = (*COMMAND, "compare", *map(str, paths)), _IMPORTS
        ours, imports = fastest_ms(*(partial(subprocess.run, line, check=True, capture_output=True) for line in lines))
    yield Figure("a cold compare", ours, through="command", peer="importing its libraries", peer_value=imports)


def time_deduplication(people: People, size: int) -> Iterator[Figure]:
    real, files = [each.template for eye in people.eyes for each in eye], [each.file for each in people.probes(400)]
    templates = real[:size] + as_templates(people.fillers.unrelated(size - len(real), 0), real[0].recipe)
    extraction = milliseconds(partial(_extract_all, files)) / len(files) * size
    ours = milliseconds(partial(dedupe, templates))
    yield Figure(
        "deduplicating templates", ours / 1000, "s", size, peer="extracting as many", peer_value=extraction / 1000
    )


def _extract_all(files: Sequence[ImageFile]) -> object:
    return list(in_parallel(outcome_of(extract), (file.data for file in files)))
