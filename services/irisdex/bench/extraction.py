"""Extraction beside JPEG decoding, which is its floor."""

import io
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from irisdex.core.backend import outcome_of
from irisdex.core.capture import ImageFile
from irisdex.library.stateless import extract
from irisdex.rendering import Shot, render_eye

_ROUNDS = 5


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
    """The two take turns, and each keeps its fastest round."""

    def mean_ms(work: Callable[[bytes], object]) -> float:
        started = time.perf_counter()
        for file in files:
            work(file.data)
        return (time.perf_counter() - started) * 1000 / len(files)

    def decode(data: bytes) -> object:
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        decoding, extraction = np.min(
            [(mean_ms(decode), mean_ms(outcome_of(extract))) for _ in range(_ROUNDS)], 0
        ).tolist()
    finally:
        cv2.setNumThreads(threads)
    return ExtractionTimes(len(files), decoding, extraction, extraction / decoding)
