"""What a deduplication finds. It never merges or deletes anything."""

import math
from dataclasses import dataclass
from typing import Literal

from irisdex.core.errors import InvalidArgument

DEFAULT_FALSE_PAIRS = 1.0
MOST_PARTNERS = 250
"""The earlier images or subjects that one image is paired with: those that score highest."""

Kind = Literal["identical", "copy", "recapture"]
"""The same file; the same picture in another file; or the same eye in another picture."""


@dataclass(frozen=True, slots=True)
class Pair:
    """Two inputs, or two subjects of a gallery, that show the same eye."""

    first: str
    second: str
    kind: Kind
    score: float
    mirrored: bool = False
    """One is the mirror image of the other."""
    swapped: bool = False
    """One is labelled left, and the other right."""
    expected: bool = False
    """They are recaptures that the labels give to one subject and side."""


@dataclass(frozen=True, slots=True)
class Reject:
    """An input that was compared with nothing."""

    input: str
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Duplicates:
    pairs: list[Pair]
    clusters: list[list[str]]
    """Largest first. Nothing is in two, and no cluster hangs together by one member alone."""
    rejects: list[Reject]
    labels: dict[str, str]
    """Each input in order, with the subject that its folder or manifest gives it, if any. Empty for a gallery."""


def check_false_pairs(count: float) -> float:
    if isinstance(count, bool) or not isinstance(count, int | float) or not 1e-6 <= count < math.inf:
        raise InvalidArgument(f"false_pairs is how many to expect in all, such as 1 or 0.1, and not {count!r}")
    return float(count)
