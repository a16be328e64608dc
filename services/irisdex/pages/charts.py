"""Line charts, as SVG that takes its colours from the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from irisdex.core.arrays import Doubles
from irisdex.pages.rendering import rendered

_LEFT, _RIGHT, _TOP, _BOTTOM = 66, 426, 14, 244
_MOST_TICKS = 6

Colour = Literal["first", "second", "plain"]


@dataclass(frozen=True, slots=True)
class Axis:
    label: str
    ticks: dict[float, str]
    """The first and the last are its ends."""
    log: bool = False

    @classmethod
    def linear(cls, label: str, low: float, high: float, *, percent: bool = False) -> Self:
        least = max(high - low, 1e-4) / (_MOST_TICKS - 1)
        step = next(size for each in (1, 2, 5, 10) if (size := each * 10 ** math.floor(math.log10(least))) >= least)
        first = math.floor(low / step + 1e-9)
        values = [step * each for each in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
        return cls(label, {each: f"{100 * each:g}%" if percent else f"{each:g}" for each in values})

    @classmethod
    def rates(cls, label: str, least: float) -> Self:
        """From a power of ten up to 1."""
        decades = max(math.ceil(-math.log10(least)), 1)
        step = -(-decades // _MOST_TICKS)
        powers = range(-(-decades // step) * step, -1, -step)
        return cls(label, {10.0**-each: f"1e-{each}" if each else "1" for each in powers}, log=True)

    def placed(self, values: ArrayLike, start: float, end: float) -> Doubles:
        """What lies past an end is drawn at it."""
        low, *_, high = self.ticks
        scaled = np.log if self.log else np.asarray
        return np.asarray(
            np.interp(scaled(np.clip(np.asarray(values, float), low, high)), scaled([low, high]), (start, end))
        )


@dataclass(frozen=True, slots=True)
class Line:
    label: str
    x: ArrayLike
    y: ArrayLike
    colour: Colour = "first"
    dashed: bool = False

    @classmethod
    def upright(cls, label: str, x: float, colour: Colour = "plain") -> Self:
        return cls(label, [x, x], [-math.inf, math.inf], colour, dashed=colour == "plain")


def chart(title: str, caption: str, x: Axis, y: Axis, lines: Sequence[Line]) -> Markup:
    def points(line: Line) -> str:
        placed = zip(x.placed(line.x, _LEFT, _RIGHT), y.placed(line.y, _BOTTOM, _TOP), strict=True)
        return " ".join(dict.fromkeys(f"{across:.1f},{down:.1f}" for across, down in placed))

    return rendered(
        "chart.html",
        title=title,
        caption=caption,
        x=x,
        y=y,
        box=(_LEFT, _RIGHT, _TOP, _BOTTOM),
        columns=zip(x.placed(list(x.ticks), _LEFT, _RIGHT).round(1), x.ticks.values(), strict=True),
        rows=zip(y.placed(list(y.ticks), _BOTTOM, _TOP).round(1), y.ticks.values(), strict=True),
        lines=[(line, points(line)) for line in lines],
    )
