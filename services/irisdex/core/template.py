"""The binary iris code."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from irisdex.core.arrays import Bytes
from irisdex.core.errors import InvalidArgument

RINGS = 8
ANGLES = 128
PLANES = 8
CODE_SHAPE = (PLANES + 1, ANGLES)
CODE_BYTES = (PLANES + 1) * ANGLES
TWINS = (4, 5, 6, 7, 0, 1, 2, 3, 8)
"""The row that each row of a code becomes in a mirror."""

MAGIC = b"IRDX\x01"


@dataclass(frozen=True, slots=True)
class Template:
    """What is compared of an eye. It is biometric data: keep it as you would keep the image.

    `code` is 9 rows of 128 bytes: eight bit planes, then the mask of reliable cells. A column is an angle, clockwise
    from twelve o'clock, and bit k of a byte is ring k, counted from the pupil.
    """

    recipe: str
    code: bytes = field(repr=False)

    def __post_init__(self) -> None:
        if len(self.code) != CODE_BYTES:
            raise InvalidArgument(f"an iris code is {CODE_BYTES} bytes, not {len(self.code)}")

    def to_bytes(self) -> bytes:
        """Not encrypted."""
        return MAGIC + bytes.fromhex(self.recipe) + self.code

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        if not data.startswith(MAGIC) or len(data) != len(MAGIC) + 8 + CODE_BYTES:
            raise InvalidArgument("these bytes are not a whole irisdex template")
        return cls(data[len(MAGIC) : -CODE_BYTES].hex(), bytes(data[-CODE_BYTES:]))

    @property
    def planes(self) -> Bytes:
        return np.frombuffer(self.code, np.uint8).reshape(CODE_SHAPE)

    def mirrored(self) -> "Template":
        """What the mirror image of the eye would give."""
        return Template(self.recipe, self.planes[list(TWINS), ::-1].tobytes())

    @property
    def usable(self) -> float:
        """The share of the iris that the mask marks as reliable."""
        return float(np.bitwise_count(self.planes[PLANES]).sum()) / (RINGS * ANGLES)
