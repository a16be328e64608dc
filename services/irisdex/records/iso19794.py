"""ISO/IEC 19794-6: the editions of 2005 and 2011 are read, and that of 2011 is written."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from irisdex.core.geometry import Ellipse
from irisdex.core.sides import Side
from irisdex.records.fields import FLIPPED, SIDES, Malformed, Reader, Representation, raw_as_file, side

MAGIC = b"IIR\0"
UNCROPPED, VGA, CROPPED, MASKED = 1, 2, 3, 7
RAW, JPEG_2000, PNG = 2, 10, 14

_START = struct.Struct(">4s4sI")
_HEADER = struct.Struct(">HBB")
_CAPTURE = struct.Struct(">I9s5xB")
_QUALITY = struct.Struct(">BHH")
_IMAGE = struct.Struct(">HBBBBHHBHHH6HI")
_HEADER_2005 = struct.Struct(">2xB2xH2xHHHBB16x")
_EYE_2005 = struct.Struct(">BH")
_IMAGE_2005 = struct.Struct(">7xI")
_RAW_CHANNELS_2005 = {2: 1, 4: 3}
_JPEG_LS_2005 = (10, 12)
_UNKNOWN = 0xFFFF
_UPRIGHT = 0b0101


def recognises(data: bytes | memoryview) -> bool:
    return data[:4] == MAGIC


def read(data: memoryview) -> Iterator[Representation]:
    """Some devices pad a record, and some miscount a representation's length, so only an image's own is followed."""
    if b"\xef\xbf\xbd" in bytes(data[:64]):
        raise Malformed("is damaged: its bytes were once saved as text")
    _, version, length = Reader(data).fields(_START, "the header")
    if version not in (b"010\0", b"020\0"):
        name = version.rstrip(b"\0").decode("ascii", "backslashreplace")
        raise Malformed(f"has version {name!r}; those that can be read are '010' (2005) and '020' (2011)")
    reader = Reader(Reader(data).take(length, "the record")[_START.size :])
    return _read_2011(reader) if version == b"020\0" else _read_2005(reader)


def _read_2011(reader: Reader) -> Iterator[Representation]:
    count, _, _ = reader.fields(_HEADER, "the header")
    for _ in range(count):
        _, _, qualities = reader.fields(_CAPTURE, "a representation's header")
        reader.take(qualities * _QUALITY.size, "its quality blocks")
        _, eye, _, encoding, properties, width, height, depth, *_, length = reader.fields(_IMAGE, "its header")
        image = reader.take(length, "an image")
        yield _oriented(eye, raw_as_file(image, width, height, depth) if encoding == RAW else bytes(image), properties)


def _read_2005(reader: Reader) -> Iterator[Representation]:
    eyes, properties, encoding, width, height, depth, polar = reader.fields(_HEADER_2005, "the header")
    if polar or encoding in _JPEG_LS_2005:
        raise Malformed(f"holds {'polar' if polar else 'JPEG-LS'} images, which cannot be read")
    for _ in range(eyes):
        eye, count = reader.fields(_EYE_2005, "an eye's header")
        for _ in range(count):
            image = reader.take(reader.fields(_IMAGE_2005, "an image's header")[0], "an image")
            if channels := _RAW_CHANNELS_2005.get(encoding):
                yield _oriented(
                    eye, raw_as_file(image, width, height, 8 if depth == 24 else depth, channels), properties
                )
            else:
                yield _oriented(eye, bytes(image), properties)


def _oriented(eye: int, data: bytes, properties: int) -> Representation:
    return Representation(side(eye), data, properties & 3 != FLIPPED, properties >> 2 & 3 != FLIPPED)


@dataclass(frozen=True, slots=True)
class Written:
    """An 8-bit grey image for a record: a lossy JPEG 2000, or a PNG."""

    side: Side
    kind: int
    encoding: int
    width: int
    height: int
    iris: Ellipse
    quality: int
    data: bytes = field(repr=False)


def write(images: Sequence[Written]) -> bytes:
    """The device, the time and the quality algorithm's registered id are left undefined."""
    codes, body = {value: code for code, value in SIDES.items()}, b""
    for number, image in enumerate(images, 1):
        place = [
            max(round(value), 0) for value in (image.iris.x, image.iris.y, 2 * image.iris.radius) for _ in range(2)
        ]
        properties = _UPRIGHT | (2 if image.encoding == JPEG_2000 else 1) << 6
        picture = (image.kind, image.encoding, properties, image.width, image.height, 8)
        rest = _QUALITY.pack(image.quality, 0, 0)
        rest += _IMAGE.pack(number, codes[image.side], *picture, 0, _UNKNOWN, _UNKNOWN, *place, len(image.data))
        body += _CAPTURE.pack(_CAPTURE.size + len(rest) + len(image.data), b"\xff" * 9, 1) + rest + image.data
    sides = {image.side for image in images}
    start = _START.pack(MAGIC, b"020\0", _START.size + _HEADER.size + len(body))
    return start + _HEADER.pack(len(images), 0, 0 if Side.UNKNOWN in sides else len(sides)) + body
