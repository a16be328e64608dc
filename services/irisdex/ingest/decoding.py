"""File bytes -> an upright, one-channel frame of bounded size."""

import io
import math

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from irisdex.core.capture import Frame, ImageFile
from irisdex.core.errors import ImageTooLarge, InvalidImage
from irisdex.core.limits import MAX_IMAGE_PIXELS

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "JPEG2000", "PPM")
WORKING_PIXELS = 4_000_000
"""Larger pictures are shrunk by a whole factor until they fit."""

_SENSOR_DEPTHS = (8, 10, 12, 14, 16)


def decode(file: ImageFile) -> Frame:
    if not file.data:
        raise InvalidImage(f"{file.name}: the file is empty")
    try:
        image = Image.open(io.BytesIO(file.data), formats=FORMATS)
        check_pixels(file.name, *image.size)
        return Frame(np.asarray(_working_picture(image)))
    except UnidentifiedImageError:
        raise InvalidImage(
            f"{file.name}: not an image that can be read (JPEG, PNG, BMP, TIFF, WebP, GIF, JPEG 2000 or PGM)"
        ) from None
    except Image.DecompressionBombError:
        raise _too_many_pixels(file.name) from None
    except InvalidImage:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged data.
        raise InvalidImage(f"{file.name}: the image is damaged ({error})") from error


def check_pixels(name: str, width: int, height: int) -> None:
    if width * height > MAX_IMAGE_PIXELS:
        raise _too_many_pixels(name)


def _too_many_pixels(name: str) -> ImageTooLarge:
    return ImageTooLarge(f"{name}: the image is past the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels")


def _working_picture(image: Image.Image) -> Image.Image:
    if (factor := _shrink_factor(image)) > 1:
        image.draft(None, (max(image.width // factor, 1), max(image.height // factor, 1)))
    ImageOps.exif_transpose(image, in_place=True)
    image = _one_channel(image)
    while (factor := _shrink_factor(image)) > 1:
        image = image.reduce(factor)
    return image


def _shrink_factor(image: Image.Image) -> int:
    return math.ceil(math.sqrt(image.width * image.height / WORKING_PIXELS))


def _one_channel(image: Image.Image) -> Image.Image:
    if image.mode == "L":
        return image
    if image.mode == "F" or image.mode.startswith("I"):
        return _eight_bits(image)
    # Melanin is most transparent to red, so that channel shows the most texture and is the most like infrared.
    return (image if image.mode in ("RGB", "RGBA") else image.convert("RGBA")).getchannel("R")


def _eight_bits(image: Image.Image) -> Image.Image:
    """Sensors put 10 or 12 bits in a 16-bit file, so the depth is the least that holds the brightest pixel."""
    values = np.nan_to_num(np.asarray(image), posinf=0).clip(0)
    peak = float(values.max())
    if image.mode == "F" and peak <= 1:
        return Image.fromarray(np.rint(values * 255).astype(np.uint8))
    full = next((2**depth for depth in _SENSOR_DEPTHS if peak < 2**depth), peak * 256 / 255)
    return Image.fromarray((values * np.float32(256 / full)).astype(np.uint8))
