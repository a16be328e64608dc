"""Extraction beside JPEG decoding, which is its floor."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from PIL import Image

from irisdex.bench.timing import fastest_ms
from irisdex.core.backend import outcome_of
from irisdex.core.capture import ImageFile
from irisdex.library.stateless import extract
from irisdex.rendering import Shot, render_eye


@dataclass(frozen=True, slots=True)
class ExtractionTimes:
    images: int
    decode_ms: float
    extract_ms: float
    times_decoding: float


def rendered_jpegs(count: int = 24) -> list[ImageFile]:
    files = []
    for eye in range(count):
        file = io.BytesIO()
        Image.fromarray(render_eye(eye, Shot.typical(eye)).pixels).save(file, "JPEG")
        files.append(ImageFile(f"rendered eye {eye}", file.getvalue()))
    return files


def time_extraction(files: Sequence[ImageFile]) -> ExtractionTimes:
    def decode(data: bytes) -> object:
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)

    def each(work: Callable[[bytes], object]) -> None:
        for file in files:
            work(file.data)

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        totals = fastest_ms(*(partial(each, work) for work in (decode, outcome_of(extract))))
    finally:
        cv2.setNumThreads(threads)
    decoding, extraction = (total / len(files) for total in totals)
    return ExtractionTimes(len(files), decoding, extraction, extraction / decoding)
