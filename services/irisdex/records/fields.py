"""What the formats share. No length in a record is believed until it has been checked against the bytes at hand."""

import struct
from dataclasses import dataclass, field
from typing import Any

from irisdex.core.sides import Side

SIDES = {0: Side.UNKNOWN, 1: Side.RIGHT, 2: Side.LEFT}
"""As all the standards number them."""
FLIPPED = 2


class Malformed(Exception):
    """Its text ends a sentence that starts with the kind of record."""


@dataclass(frozen=True, slots=True)
class Representation:
    """One image of one eye."""

    side: Side
    data: bytes = field(repr=False)
    """An image file."""
    left_to_right: bool = True
    top_to_bottom: bool = True


class Reader:
    def __init__(self, data: memoryview) -> None:
        self.rest = data

    def take(self, size: int, what: str) -> memoryview:
        if size > len(self.rest):
            raise Malformed(f"is truncated, or has a false length: {what} needs {size:,} bytes of {len(self.rest):,}")
        part, self.rest = self.rest[:size], self.rest[size:]
        return part

    def fields(self, layout: struct.Struct, what: str) -> tuple[Any, ...]:
        return layout.unpack(self.take(layout.size, what))


def side(code: int) -> Side:
    if code not in SIDES:
        raise Malformed(f"has the eye label {code}, which is neither left, right nor unknown")
    return SIDES[code]


def raw_as_file(pixels: memoryview, width: int, height: int, depth: int, channels: int = 1) -> bytes:
    """Raw pixels are a PGM or PPM file without its header."""
    size = 1 if depth <= 8 else 2
    if not 0 < depth <= 16 or not 0 < len(pixels) == width * height * channels * size:
        raise Malformed(f"has {len(pixels):,} bytes for a raw image of {width} by {height} pixels of {depth} bits")
    return b"P%d %d %d %d\n" % (5 if channels == 1 else 6, width, height, 256**size - 1) + pixels
