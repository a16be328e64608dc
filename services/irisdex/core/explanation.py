"""Why two captures did or did not match."""

from dataclasses import dataclass

from irisdex.core.arrays import Doubles
from irisdex.core.calibration import Calibration
from irisdex.core.capture import Capture
from irisdex.core.results import Result


@dataclass(frozen=True, slots=True, eq=False)
class Alignment:
    """Of a probe with a reference, at the rotation that gave their score."""

    score: float
    turn: int
    """Columns of a code by which the probe was turned, anticlockwise."""
    agreement: Doubles
    """For each ring and angle of the reference: the share of its bits that agree, or NaN where either is masked."""


@dataclass(frozen=True, slots=True, eq=False)
class Shown:
    name: str
    capture: Capture
    turn: int = 0
    mirrored: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Explanation:
    result: Result
    eyes: tuple[Shown, Shown]
    """Of files with several eyes, the two that gave the score."""
    alignment: Alignment | None
    calibration: Calibration
