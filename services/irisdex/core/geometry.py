"""Shapes in an image. Coordinates are pixels, x to the right and y down, with pixel centres at whole numbers."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from irisdex.core.arrays import Doubles


@dataclass(frozen=True, slots=True)
class Ellipse:
    """The unit circle, stretched by the symmetric matrix [[xx, xy], [xy, yy]] and moved to (x, y)."""

    x: float
    y: float
    xx: float
    xy: float
    yy: float

    @classmethod
    def circle(cls, x: float, y: float, radius: float) -> Self:
        return cls(x, y, radius, 0.0, radius)

    @classmethod
    def within(cls, x: float, y: float, width: float, height: float) -> Self:
        """The upright one that fills a box."""
        return cls(x, y, width / 2, 0.0, height / 2)

    @classmethod
    def from_spread(cls, x: float, y: float, spread: Doubles) -> Self:
        """The ellipse whose stretch is the square root of the positive definite 2x2 matrix `spread`."""
        (a, b), (_, c) = spread.tolist()
        root = math.sqrt(a * c - b * b)
        norm = math.sqrt(a + c + 2 * root)
        return cls(float(x), float(y), (a + root) / norm, b / norm, (c + root) / norm)

    @property
    def stretch(self) -> Doubles:
        return np.array([[self.xx, self.xy], [self.xy, self.yy]])

    @property
    def radius(self) -> float:
        """The radius of the circle with the same area."""
        return math.sqrt(self.xx * self.yy - self.xy * self.xy)

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The centre, width and height of the upright rectangle around it."""
        return self.x, self.y, 2 * math.hypot(self.xx, self.xy), 2 * math.hypot(self.xy, self.yy)

    def points(self, angles: Doubles) -> Doubles:
        """Outline points, as rows of x and y, at angles in radians clockwise from three o'clock."""
        points: Doubles = self.stretch @ np.stack([np.cos(angles), np.sin(angles)]) + [[self.x], [self.y]]
        return points

    def transformed(self, affine: Doubles) -> "Ellipse":
        """The image of this ellipse under a 2x3 affine map."""
        x, y = affine @ (self.x, self.y, 1.0)
        stretch = affine[:, :2] @ self.stretch
        return Ellipse.from_spread(x, y, stretch @ stretch.T)

    def distance_to(self, other: "Ellipse") -> float:
        """Between the centres."""
        return math.hypot(self.x - other.x, self.y - other.y)


@dataclass(frozen=True, slots=True)
class Boundaries:
    """The whole outlines of the pupil and the iris, hidden parts included."""

    pupil: Ellipse
    iris: Ellipse

    def transformed(self, affine: Doubles) -> "Boundaries":
        return Boundaries(self.pupil.transformed(affine), self.iris.transformed(affine))


@dataclass(frozen=True, slots=True)
class Window:
    """A square of a frame, which may overhang its edges."""

    left: int
    top: int
    side: int

    @classmethod
    def around(cls, x: float, y: float, side: float) -> Self:
        whole = max(round(side), 1)
        return cls(round(x - (whole - 1) / 2), round(y - (whole - 1) / 2), whole)

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + (self.side - 1) / 2, self.top + (self.side - 1) / 2

    def to_frame(self, size: int) -> Doubles:
        """The 2x3 affine map from a picture of this window, `size` pixels across, to the frame."""
        step = self.side / size
        return np.array([[step, 0, self.left + (step - 1) / 2], [0, step, self.top + (step - 1) / 2]])

    def from_frame(self, size: int) -> Doubles:
        """The inverse of `to_frame`."""
        zoom = size / self.side
        return np.array([[zoom, 0, (0.5 - self.left) * zoom - 0.5], [0, zoom, (0.5 - self.top) * zoom - 0.5]])
