"""File bytes -> an upright frame of bounded size."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from irisdex.core.capture import Frame, ImageFile
from irisdex.core.errors import ImageTooLarge, InvalidImage, IrisdexError
from irisdex.core.geometry import Window
from irisdex.core.limits import MAX_IMAGE_PIXELS

WORKING_PIXELS = 4_000_000
"""Larger pictures are shrunk by a whole factor until they fit."""

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "JPEG2000", "PPM", "AVIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
STILL_BRANDS = (*_HEIF_BRANDS, b"avif", b"avis")
_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
_DETAIL_SIDE = 480


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """A frame to search and, if that was shrunk, a way back to the file's own pixels."""

    frame: Frame
    _full: Callable[[], Image.Image] | None = None

    @classmethod
    def of(cls, image: Image.Image, *, colour: bool = False) -> Self:
        plane = _channels(image, colour)
        return cls._from_plane(plane, 1, lambda: plane)

    @classmethod
    def read(cls, file: ImageFile, *turns: Image.Transpose, colour: bool = False) -> Self:
        def plane(image: Image.Image) -> Image.Image:
            ImageOps.exif_transpose(image, in_place=True)
            image = _channels(image, colour)
            for turn in turns:
                image = image.transpose(turn)
            return image

        with opened(file) as image:
            width, factor = image.width, _shrink_factor(image)
            # A JPEG decodes faster when it is asked for fewer pixels, and most irises are large enough in those.
            image.draft(None, (max(image.width // factor, 1), max(image.height // factor, 1)))
            if (drafted := round(width / image.width)) == 1:
                return cls.of(plane(image), colour=colour)

            def full() -> Image.Image:
                with opened(file) as again:
                    return plane(again)

            return cls._from_plane(plane(image), drafted, cache(full))

    @classmethod
    def _from_plane(cls, plane: Image.Image, shrunk: int, full: Callable[[], Image.Image]) -> Self:
        while (factor := _shrink_factor(plane)) > 1:
            plane, shrunk = plane.reduce(factor), shrunk * factor
        return cls(_frame(plane, shrunk), full if shrunk > 1 else None)

    def detail(self, window: Window) -> Frame | None:
        """That part of the frame from the file's own pixels; nothing if the frame already shows enough of it."""
        if not self._full or window.side >= _DETAIL_SIDE:
            return None
        full, zoom = self._full(), round(self.frame.shrunk)
        left, top = max(window.left * zoom, 0), max(window.top * zoom, 0)
        right, bottom = (window.left + window.side) * zoom, (window.top + window.side) * zoom
        box = left, top, min(right, full.width), min(bottom, full.height)
        if box[0] >= box[2] or box[1] >= box[3]:
            return None
        factor = max(window.side * zoom // _DETAIL_SIDE, 1)
        return _frame(full.reduce(factor, box) if factor > 1 else full.crop(box), factor)


def decode(file: ImageFile, *, colour: bool = False) -> Frame:
    return Picture.read(file, colour=colour).frame


@contextmanager
def opened(file: ImageFile) -> Iterator[Image.Image]:
    """Whatever goes wrong while it is decoded becomes InvalidImage."""
    if not file.data:
        raise InvalidImage(f"{file.name}: the file is empty")
    try:
        heif = file.data[4:8] == b"ftyp" and file.data[8:12] in _HEIF_BRANDS
        image = Image.open(io.BytesIO(file.data), formats=(*_FORMATS, _heif_format()) if heif else _FORMATS)
        check_pixels(file.name, *image.size)
        yield image
    except UnidentifiedImageError:
        raise InvalidImage(
            f"{file.name}: not an image that can be read (JPEG, PNG, BMP, TIFF, WebP, HEIC, AVIF, GIF, JPEG 2000 or "
            "PGM), nor a video or an iris record"
        ) from None
    except Image.DecompressionBombError:
        raise _too_many_pixels(file.name) from None
    except IrisdexError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged data.
        raise InvalidImage(f"{file.name}: the image is damaged ({error})") from error


@cache
def _heif_format() -> str:
    import pillow_heif

    pillow_heif.register_heif_opener()
    return "HEIF"


def check_pixels(name: str, width: int, height: int) -> None:
    if width * height > MAX_IMAGE_PIXELS:
        raise _too_many_pixels(name)


def _too_many_pixels(name: str) -> ImageTooLarge:
    return ImageTooLarge(f"{name}: the image is past the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels")


def _shrink_factor(image: Image.Image) -> int:
    return math.ceil(math.sqrt(image.width * image.height / WORKING_PIXELS))


def _frame(image: Image.Image, shrunk: float) -> Frame:
    if image.mode == "L":
        return Frame(np.asarray(image), shrunk)
    return Frame(np.asarray(_channels(image, colour=False)), shrunk, np.asarray(image))


def _channels(image: Image.Image, colour: bool) -> Image.Image:
    if image.mode == "L":
        return image
    if image.mode == "F" or image.mode.startswith("I"):
        return _eight_bits(image)
    image = image if image.mode in ("RGB", "RGBA") else image.convert("RGBA")
    # Melanin is most transparent to red, so that channel shows the most texture and is the most like infrared.
    return image.convert("RGB") if colour else image.getchannel("R")


def _eight_bits(image: Image.Image) -> Image.Image:
    """Sensors put 10 or 12 bits in a 16-bit file, so the depth is the least that holds the brightest pixel."""
    values = np.nan_to_num(np.asarray(image), posinf=0).clip(0)
    peak = float(values.max())
    if image.mode == "F" and peak <= 1:
        return Image.fromarray(np.rint(values * 255).astype(np.uint8))
    full = next((2**depth for depth in _SENSOR_DEPTHS if peak < 2**depth), peak * 256 / 255)
    return Image.fromarray((values * np.float32(256 / full)).astype(np.uint8))
