"""From a false match rate to the score that gives it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

import numpy as np

from irisdex.core.errors import InvalidArgument
from irisdex.core.limits import LOOSEST_RATE, STRICTEST_RATE

DEFAULT_FMR = 1e-6
DEFAULT_FPIR = 1e-3

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Calibration:
    exponents: tuple[float, ...]
    """Rising values of -log10(false match rate)."""
    thresholds: tuple[float, ...]
    """The score that strangers exceed at each of those rates."""
    measured_to: float
    """The lowest false match rate that was counted. Lower ones are extrapolated."""
    shortlist_cut: float
    """The first-pass score above which a template is scored exactly."""
    spread: float
    """The spread against a cohort that the thresholds are set for. A pair with another has its score scaled."""
    least_spread: float
    source: Literal["recipe", "camera"] = "recipe"

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        return cls(**{**fields, "exponents": tuple(fields["exponents"]), "thresholds": tuple(fields["thresholds"])})

    def checked(self) -> Self:
        count = min(len(self.exponents), len(self.thresholds))
        curve = np.array([self.exponents[:count], self.thresholds[:count]], float)
        numbers = np.array([*curve.flat, self.measured_to, self.shortlist_cut, self.spread, self.least_spread], float)
        paired = 0 < len(self.exponents) == len(self.thresholds)
        if not (paired and (np.diff(curve) >= 0).all() and np.isfinite(numbers).all() and (numbers > 0).all()):
            raise InvalidArgument("a calibration has positive numbers, and a rising threshold for each rising exponent")
        return self

    def threshold(self, fmr: float) -> float:
        return float(np.interp(-math.log10(fmr), self.exponents, self.thresholds))


def check_rate(name: str, rate: float) -> float:
    if (
        isinstance(rate, bool)
        or not isinstance(rate, int | float | np.floating)
        or not STRICTEST_RATE <= rate <= LOOSEST_RATE
    ):
        raise InvalidArgument(
            f"{name} is a rate from {STRICTEST_RATE:g} to {LOOSEST_RATE:g}, such as 1e-4, not {rate!r}"
        )
    return float(rate)


def rate_or(default: T, name: str, asked: float | None) -> float | T:
    return default if asked is None else check_rate(name, asked)
