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

FEATURES = 128 * 9 * 9
"""Of one view of an eye, each a float16."""

MAGIC = b"IRDX\x01"


@dataclass(frozen=True, slots=True)
class Template:
    """What is compared of an eye. It is biometric data: keep it as you would keep the image.

    `code` is 9 rows of 128 bytes: eight bit planes, then the mask of reliable cells. A column is an angle, clockwise
    from twelve o'clock, and bit k of a byte is ring k, counted from the pupil.
    """

    recipe: str
    code: bytes = field(repr=False)
    features: bytes = field(default=b"", repr=False)
    """For a recipe with a classifier: of the eye as it was shown and, for its training, of its turned copies."""

    def __post_init__(self) -> None:
        if len(self.code) != CODE_BYTES:
            raise InvalidArgument(f"an iris code is {CODE_BYTES} bytes, not {len(self.code)}")

    def to_bytes(self) -> bytes:
        """Not encrypted."""
        return MAGIC + bytes.fromhex(self.recipe) + self.code + self.features

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        start = len(MAGIC) + 8
        code, features = bytes(data[start : start + CODE_BYTES]), bytes(data[start + CODE_BYTES :])
        whole = len(code) == CODE_BYTES and len(features) in (0, 2 * FEATURES)
        if not (data.startswith(MAGIC) and whole and np.isfinite(np.frombuffer(features, "<f2")).all()):
            raise InvalidArgument("these bytes are not a whole irisdex template")
        return cls(data[len(MAGIC) : start].hex(), code, features)

    @property
    def planes(self) -> Bytes:
        return np.frombuffer(self.code, np.uint8).reshape(CODE_SHAPE)

    def mirrored(self) -> "Template":
        """What the mirror image of the eye would give. Features have no mirror image."""
        return Template(self.recipe, self.planes[list(TWINS), ::-1].tobytes())

    @property
    def usable(self) -> float:
        """The share of the iris that the mask marks as reliable."""
        return float(np.bitwise_count(self.planes[PLANES]).sum()) / (RINGS * ANGLES)
