"""Large photographs and video, beside decoding them."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import av
import cv2
import numpy as np
from PIL import Image

from irisdex.bench.timing import fastest_ms
from irisdex.core.arrays import Bytes
from irisdex.library.captures import quality
from irisdex.library.stateless import extract
from irisdex.rendering import Shot, render_eye
from irisdex.rendering.video import encode, film

T = TypeVar("T")

_PHOTO = (4000, 3000)
_FRAMES = 120


@dataclass(frozen=True, slots=True)
class CaptureTime:
    input: str
    decode_ms: float
    extract_ms: float
    times_decoding: float
    frames_per_second: float | None = None


def time_captures(eye: Bytes | None = None) -> list[CaptureTime]:
    """The photographs show `eye`, or else a rendered one. Their peer is OpenCV, and the video's is PyAV."""
    eye = render_eye(0, Shot.typical(0)).pixels if eye is None else eye
    rng = np.random.default_rng(0)
    close = cv2.resize(eye, _PHOTO, interpolation=cv2.INTER_CUBIC)
    far = cv2.resize(rng.integers(70, 180, (15, 20), np.uint8), _PHOTO, interpolation=cv2.INTER_CUBIC)
    small = cv2.resize(eye, (320, 240), interpolation=cv2.INTER_AREA)
    far[1100:1340, 2300:2620] = small
    times = []
    for name, plane in (("close-up", close), ("far away", far)):
        file = io.BytesIO()
        noisy = plane[..., None] * np.array([1, 0.8, 0.7], np.float32) + 2 * rng.standard_normal(
            (*plane.shape, 1), np.float32
        )
        Image.fromarray(cv2.convertScaleAbs(noisy)).save(file, "JPEG", quality=92)
        times.append(_timed(f"12-megapixel JPEG, {name}", file.getvalue(), _decode_photo, extract))
    frames = list(film(0, Shot.typical(0), np.arange(_FRAMES) / 30, np.full(_FRAMES, 0.4)))
    times.append(_timed("640x480 video", encode(frames, 30), _decode_video, extract, _FRAMES))
    stream = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames[:30]]
    times.append(
        _timed("640x480 live stream", stream, lambda jpegs: list(map(_decode_photo, jpegs)), _screen, len(stream))
    )
    return times


def _timed(
    name: str, data: T, decode: Callable[[T], object], use: Callable[[T], object], frames: int | None = None
) -> CaptureTime:
    theirs, ours = fastest_ms(lambda: decode(data), lambda: use(data))
    return CaptureTime(name, theirs, ours, ours / theirs, frames and 1000 * frames / ours)


def _screen(frames: list[bytes]) -> object:
    """What a stream does with each frame, until it stops."""
    return list(map(quality, frames))


def _decode_photo(data: bytes) -> object:
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)


def _decode_video(data: bytes) -> object:
    with av.open(io.BytesIO(data), "r", "mov") as video:
        return sum(1 for _ in video.decode(video=0))
