"""The forms in which callers give an image, each turned into the bytes of a file."""

import io
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from irisdex.core.capture import ImageFile
from irisdex.core.errors import ImageTooLarge, InvalidArgument, InvalidImage
from irisdex.core.limits import MAX_IMAGE_BYTES
from irisdex.core.sides import Side
from irisdex.core.template import Template
from irisdex.ingest.decoding import check_pixels

T = TypeVar("T")
ImageSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | NDArray[Any] | Image.Image
"""An array is (height, width) or (height, width, channels), in RGB order."""

_STORED_PLAIN = 2**20
"""Pixels up to which an array is worth less to compress than the time that would take."""


def read_image(source: ImageSource | ImageFile, side: Side = Side.UNKNOWN) -> ImageFile:
    file = _read(source)
    return file if side is Side.UNKNOWN else replace(file, side=side)


def read_sided(images: Iterable[ImageSource], left: ImageSource | None, right: ImageSource | None) -> list[ImageFile]:
    return [read_image(image, side) for side, image in sided(images, left, right)]


def sided(images: Iterable[T], left: T | None, right: T | None) -> list[tuple[Side, T]]:
    given = [(Side.LEFT, left), (Side.RIGHT, right), *((Side.UNKNOWN, image) for image in images)]
    if found := [(side, image) for side, image in given if image is not None]:
        return found
    raise InvalidArgument("no image was given")


def _read(source: ImageSource | ImageFile) -> ImageFile:
    match source:
        case ImageFile():
            return _within_limit(source)
        case str() | os.PathLike():
            return _from_path(os.fspath(source))
        case bytes() | bytearray() | memoryview():
            return _within_limit(ImageFile("image", bytes(source)))
        case np.ndarray():
            return _from_pillow(_array_as_pillow(source))
        case Image.Image():
            return _from_pillow(source)
        case _ if hasattr(source, "read") and not isinstance(source, io.TextIOBase):
            return _within_limit(ImageFile(str(getattr(source, "name", "image")), source.read(MAX_IMAGE_BYTES + 1)))
    raise InvalidImage(
        f"an image is a path, bytes, a binary file, a NumPy array or a Pillow image, not {type(source).__name__}"
    )


def read_capture(source: ImageSource | Template, side: Side = Side.UNKNOWN) -> ImageFile | Template:
    return source if isinstance(source, Template) else read_image(source, side)


def _from_path(name: str) -> ImageFile:
    try:
        with Path(name).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_bytes(name, size)
            # A pipe reports no size.
            return _within_limit(ImageFile(name, file.read(size or MAX_IMAGE_BYTES + 1)))
    except (OSError, ValueError) as error:
        raise InvalidImage(f"{name}: cannot be read ({getattr(error, 'strerror', None) or error})") from error


def _within_limit(file: ImageFile) -> ImageFile:
    check_bytes(file.name, len(file.data))
    return file


def check_bytes(name: str, size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        raise ImageTooLarge(f"{name}: the file is past the limit of {MAX_IMAGE_BYTES // 2**20} MB")


def _array_as_pillow(array: NDArray[Any]) -> Image.Image:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels > 4 or not array.size or array.dtype.kind not in "buif":
        raise InvalidImage(f"array: shape {array.shape} of {array.dtype} is not a grey, RGB or RGBA picture")
    check_pixels("array", *array.shape[:2])
    if array.dtype == np.uint8 and channels > 1:
        return Image.fromarray(array)
    # Pillow holds deep pixels in one channel only. The first, red, is the one that recognition reads.
    plane = array[..., 0] if array.ndim == 3 else array
    return Image.fromarray(plane if plane.dtype in (np.uint8, np.uint16) else plane.astype(np.float32))


def _from_pillow(image: Image.Image) -> ImageFile:
    name = str(getattr(image, "filename", "") or "image")
    check_pixels(name, *image.size)
    file = io.BytesIO()
    try:
        upright = ImageOps.exif_transpose(image)
        if upright.mode in ("HSV", "LAB", "YCbCr"):
            upright = upright.convert("RGB")
        upright.info.clear()
        upright.save(file, "TIFF", compression=None if image.width * image.height <= _STORED_PLAIN else "tiff_lzw")
    except (OSError, ValueError) as error:
        raise InvalidImage(f"{name}: the image is damaged or empty ({error})") from error
    return _within_limit(ImageFile(name, file.getvalue()))
