"""The frames of a video, or of an image file that holds a burst."""

import io
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import cv2
from PIL import Image, ImageOps, ImageSequence

from irisdex.core.capture import ImageFile
from irisdex.core.errors import ImageTooLarge, InvalidImage
from irisdex.core.limits import MAX_BURST_FRAMES, MAX_VIDEO_FRAMES, MAX_VIDEO_PIXELS, MAX_VIDEO_SECONDS
from irisdex.ingest.decoding import STILL_BRANDS, Picture, opened

if TYPE_CHECKING:
    from av import VideoFrame
    from av.video.reformatter import VideoReformatter

Timed = tuple[float, Picture]
"""A frame, after its seconds from the first."""

_SCREENED = 120
_LEAST_STRETCH = 0.1
"""A video is cut into so many stretches, none shorter than this, and the sharpest frame of each is looked at."""
_TRACKED_STRETCH = 1 / 31
_TRACKED_SECONDS = 15
_LENGTH_SLACK = 0.5
_BURST_STARTS = (b"GIF8", b"RIFF", b"\x89PNG", b"II*\0", b"MM\0*")
_PAGE_MILLISECONDS = 100


def frames(file: ImageFile, *, tracking: bool, colour: bool = False) -> Iterator[Timed] | None:
    """Nothing for a file of one picture. With `tracking`, the first seconds are given at up to 30 frames each."""
    if container := _container(file.data):
        return _video(file, container, tracking, colour)
    if file.data.startswith(_BURST_STARTS):
        with opened(file) as image:
            if getattr(image, "is_animated", False):
                return _burst(file, colour)
    return None


def _container(data: bytes) -> str | None:
    """FFmpeg is told which it is: left to guess, it would follow a playlist to other files and hosts."""
    if data[4:8] in (b"ftyp", b"moov", b"mdat", b"wide") and data[8:12] not in STILL_BRANDS:
        return "mov"
    if data.startswith(b"\x1a\x45\xdf\xa3"):
        return "matroska"
    return "avi" if data.startswith(b"RIFF") and data[8:12] == b"AVI " else None


def _video(file: ImageFile, container: str, tracking: bool, colour: bool) -> Iterator[Timed]:
    import av

    most_pixels, reformatter = {"max_pixels": str(MAX_VIDEO_PIXELS)}, av.video.reformatter.VideoReformatter()
    try:
        with av.open(io.BytesIO(file.data), "r", container, most_pixels, metadata_errors="replace") as video:
            if not video.streams.video or (codec := (stream := video.streams.video[0]).codec_context) is None:
                raise InvalidImage(f"{file.name}: the file holds no video that can be read")
            seconds = (video.duration or 0) / av.time_base
            _check_size(file, seconds, stream.frames, codec.width * codec.height)
            codec.options = most_pixels
            if codec.width * codec.height > 2**20:
                codec.thread_type = "AUTO"
            stretch = _TRACKED_STRETCH if tracking else max(seconds / _SCREENED, _LEAST_STRETCH)
            for _, group in groupby(_timed(file, video.decode(stream)), lambda timed: timed[0] // stretch):
                moment, frame = max(group, key=lambda timed: 0 if tracking else _sharpness(timed[1], reformatter))
                if tracking and moment > _TRACKED_SECONDS:
                    return
                yield moment, Picture.of(_upright(frame, colour), colour=colour)
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidImage(f"{file.name}: the video is damaged or truncated ({cause})") from error


def _timed(file: ImageFile, decoded: "Iterable[VideoFrame]") -> "Iterator[tuple[float, VideoFrame]]":
    """A header may lie about the length, or leave it out. Time never runs back."""
    first, moment = None, -1e-3
    for count, frame in enumerate(decoded, 1):
        stamp = moment + 1 / 30 if frame.pts is None else frame.time
        first = stamp if first is None else first
        moment = max(stamp - first, moment + 1e-3)
        _check_size(file, moment, count, 0)
        yield moment, frame


def _check_size(file: ImageFile, seconds: float, count: int, pixels: int) -> None:
    for past, limit in (
        (seconds > MAX_VIDEO_SECONDS + _LENGTH_SLACK, f"{MAX_VIDEO_SECONDS} seconds"),
        (count > MAX_VIDEO_FRAMES, f"{MAX_VIDEO_FRAMES:,} frames"),
        (pixels > MAX_VIDEO_PIXELS, f"{MAX_VIDEO_PIXELS // 10**6} megapixels a frame"),
    ):
        if past:
            raise ImageTooLarge(f"{file.name}: the video is past the limit of {limit}")


def _sharpness(frame: "VideoFrame", reformatter: "VideoReformatter") -> float:
    step = max(frame.height // 240, 1)
    small = reformatter.reformat(
        frame, max(frame.width // step, 1), frame.height // step, "gray", interpolation="POINT"
    )
    return float(cv2.norm(cv2.Laplacian(small.to_ndarray(), cv2.CV_16S), cv2.NORM_L1))


def _upright(frame: "VideoFrame", colour: bool) -> Image.Image:
    """Phones film on their side, and note by how much."""
    pixels = frame.to_ndarray(format="rgb24")
    image = Image.fromarray(pixels if colour else cv2.extractChannel(pixels, 0))
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image


def _burst(file: ImageFile, colour: bool) -> Iterator[Timed]:
    with opened(file) as image:
        moment = pixels = 0
        for count, page in enumerate(ImageSequence.Iterator(image), 1):
            pixels += page.width * page.height
            if count > MAX_BURST_FRAMES or pixels > MAX_BURST_FRAMES * 2**20:
                raise ImageTooLarge(
                    f"{file.name}: the burst is past the limit of {MAX_BURST_FRAMES} frames or megapixels"
                )
            yield moment / 1000, Picture.of(ImageOps.exif_transpose(page), colour=colour)
            moment += page.info.get("duration") or _PAGE_MILLISECONDS
