"""The lids as parabolas, fitted to the visible iris; and ISO's way of painting over all but the iris."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles, Flags, Floats
from irisdex.core.geometry import Ellipse
from irisdex.imaging import outward

_ACROSS = np.linspace(-0.85, 0.85, 24)
_PAINTED_SCLERA, _PAINTED_LID = 200, 128


@dataclass(frozen=True, slots=True)
class Lid:
    """A parabola, in iris radii from the centre of the iris."""

    side: int
    """-1 above, and 1 below."""
    curve: Doubles
    seen: bool
    """Whether it crosses the iris. If not, it is taken to lie just clear of it."""

    @classmethod
    def both(cls, visible: Bytes, iris: Ellipse) -> tuple[Self, Self]:
        outline = cv2.findNonZero((visible > 127).view(np.uint8))
        hull = np.zeros((1, 2)) if outline is None else cv2.convexHull(outline).reshape(-1, 2) - (iris.x, iris.y)
        return cls._along(hull / iris.radius, iris, -1), cls._along(hull / iris.radius, iris, 1)

    @classmethod
    def _along(cls, hull: Doubles, iris: Ellipse, side: int) -> Self:
        usual = side * np.array([-0.2 if side < 0 else -0.13, 0, 1.03])
        start, end = hull, np.roll(hull, 1, 0)
        along = (_ACROSS[:, None] - start[:, 0]) / (end[:, 0] - start[:, 0] + 1e-9)
        heights = side * (start[:, 1] + along * (end[:, 1] - start[:, 1]))
        y = side * np.where((along >= 0) & (along <= 1), heights, -9).max(1)
        on_lid = np.hypot(*np.linalg.solve(iris.stretch / iris.radius, np.stack([_ACROSS, y]))) < 0.95
        if on_lid.sum() < 5:
            return cls(side, usual, False)
        terms = np.vander(_ACROSS[on_lid], 3)
        shift = np.linalg.solve(terms.T @ terms + np.diag([2, 0.3, 0]), terms.T @ (y[on_lid] - terms @ usual))
        return cls(side, usual + shift, True)

    @property
    def apex(self) -> float:
        return float(self.curve[2])

    def line(self, x: Floats) -> Floats:
        return cast(Floats, np.polyval(self.curve.astype(np.float32), x))


def coordinates(iris: Ellipse, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """A row of x and a column of y, in iris radii from its centre."""
    x, y = np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32)[:, None]
    return (x - float(iris.x)) / iris.radius, (y - float(iris.y)) / iris.radius


def painted(pixels: Bytes, iris: Ellipse, lids: Iterable[Lid], clearance: float) -> tuple[Bytes, Flags]:
    """Sclera and lids in the flat greys of an ISO/IEC 19794-6 image of type 7, and where the lids are.

    The paint keeps `clearance` iris radii from the iris.
    """
    x, y = coordinates(iris, pixels.shape)
    sclera = outward(iris, pixels.shape) > 1 + clearance
    covered = np.zeros_like(sclera)
    for lid in lids:
        covered |= lid.side * (y - lid.line(x)) > clearance
    flat = np.where(covered, np.uint8(_PAINTED_LID), np.where(sclera, np.uint8(_PAINTED_SCLERA), pixels))
    reach = 2 * max(round(iris.radius / 40), 1) + 1
    seams = cv2.dilate((covered | sclera).view(np.uint8), np.ones((reach, reach), np.uint8)) > 0
    return np.where(seams, cv2.GaussianBlur(flat, (reach, reach), 0), flat), covered
