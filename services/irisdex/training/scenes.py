"""A picture with its labels, which both networks learn from."""

from dataclasses import dataclass, replace
from typing import Self, cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes
from irisdex.core.capture import Frame, LocatedEye, Masks
from irisdex.core.geometry import Boundaries, Window
from irisdex.eyelids import Lid, coordinates
from irisdex.imaging import convex_hull, outward, resizing, visible_iris
from irisdex.ingest.decoding import decode
from irisdex.ingest.sources import read_image
from irisdex.rendering import RenderedEye, Shot, render_eye

_CLOSE_UP_DETAIL = 56
RENDERED_IDENTITIES = 10**6
"""Training's rendered eyes start here, clear of those in the demo and the tests."""
_LASH = 0.65
_GLINT = 1.8
"""The least and the most brightness of clear iris, over that of its ring."""
_STROKE = 1.07
"""A lash is at least this much darker than what lies on both sides of it."""
_LASH_REACH = 0.5
"""Below the lid, in iris radii."""


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    pixels: Bytes
    visible: Bytes
    boundaries: Boundaries
    marked: bool = False
    """Labelled by the set's owners."""
    shows_pupil: bool = True
    """In a dark eye it may not be seen at all. The pupil's boundary is then only a guess."""

    @classmethod
    def of(cls, eye: LocatedEye) -> Self:
        return cls(eye.frame.pixels, visible_iris(eye.masks, eye.frame.pixels.shape), eye.boundaries)

    @property
    def eye(self) -> LocatedEye:
        """As much of one as unwrapping reads."""
        masks = Masks(Window(0, 0, len(self.visible)), self.visible, self.visible, self.visible)
        return LocatedEye(Frame(self.pixels), masks, self.boundaries)

    def compact(self, radius: float = _CLOSE_UP_DETAIL) -> Self:
        """Shrunk until the iris is no larger than `radius`."""
        return self.scaled(radius / self.boundaries.iris.radius) if self.boundaries.iris.radius > radius else self

    def scaled(self, zoom: float) -> Self:
        height, width = self.pixels.shape
        size = max(round(width * zoom), 1), max(round(height * zoom), 1)
        pixels, visible = (
            cast(Bytes, cv2.resize(plane, size, interpolation=cv2.INTER_AREA)) for plane in (self.pixels, self.visible)
        )
        boundaries = self.boundaries.transformed(resizing(self.pixels.shape, pixels.shape))
        return replace(self, pixels=pixels, visible=visible, boundaries=boundaries)

    def cropped(self, left: float, top: float, right: float, bottom: float) -> Self:
        """To so many iris radii from the centre, each way, where there is that much."""
        iris, (height, width) = self.boundaries.iris, self.pixels.shape
        x = min(max(round(iris.x - left * iris.radius), 0), width - 1)
        y = min(max(round(iris.y - top * iris.radius), 0), height - 1)
        part = np.s_[
            y : max(round(iris.y + bottom * iris.radius), y) + 1, x : max(round(iris.x + right * iris.radius), x) + 1
        ]
        moved = self.boundaries.transformed(np.array([[1.0, 0, -x], [0, 1, -y]]))
        return replace(self, pixels=self.pixels[part], visible=self.visible[part], boundaries=moved)

    def without_lashes(self) -> Self:
        """The iris between the lids, less its glints and the lashes that hang from the upper lid."""
        pupil, iris, shape = self.boundaries.pupil, self.boundaries.iris, self.pixels.shape
        light = cv2.GaussianBlur(self.pixels.astype(np.float32), (0, 0), iris.radius / 70) + 1
        (x, y), depth, from_pupil = coordinates(iris, shape), outward(iris, shape), outward(pupil, shape)
        upper = (y < 0.1) & (from_pupil > 1.1) & (depth < 1)
        # An earlier round's mask has had lashes taken out already.
        visible = np.where(upper, np.maximum(self.visible, 255 * convex_hull(self.visible > 127)), self.visible)
        seen = visible > 127
        rings = [seen & (y > -0.15) & (np.abs(depth - middle) < 0.05) for middle in np.arange(0.25, 1, 0.1)]
        if not (levels := [(depth[ring].mean(), np.median(light[ring])) for ring in rings if ring.sum() > 20]):
            return self
        ratio = light / np.interp(depth, *np.transpose(levels))
        beside = cv2.morphologyEx(light, cv2.MORPH_CLOSE, np.ones((1, 2 * round(iris.radius / 18) + 1), np.uint8))
        lid = Lid.both(visible, iris)[0]
        dark = ((ratio < _LASH) | (beside > _STROKE * light)) & upper & (y - lid.line(x) < _LASH_REACH)
        # Crypts are dark too, but do not reach the lid.
        _, regions = cv2.connectedComponents(dark.view(np.uint8))
        lashes = dark & np.isin(regions, regions[dark & ~seen & (y < -0.25)])
        hidden = cv2.GaussianBlur((lashes | (ratio > _GLINT) & (light > 200)).astype(np.float32), (0, 0), 0.7)
        return replace(self, visible=np.rint(visible * (1 - hidden)).astype(np.uint8))


def rendered_scene(number: int, *, shut: bool = False) -> Scene:
    eye = rendered_eye(number, shut=shut)
    return Scene(decode(read_image(eye.pixels)).pixels, eye.visible, eye.boundaries).without_lashes()


def rendered_eye(number: int, *, shut: bool = False) -> RenderedEye:
    rng = np.random.default_rng([number, 3])
    radius = rng.uniform(44, 60)
    width = round(radius * rng.uniform(3, 9))
    askance = 30 if rng.random() < 0.3 else 8
    shot = Shot(
        seed=number,
        width=width,
        height=max(round(width * 0.75), round(2.4 * radius)),
        radius=radius,
        offset=(rng.normal(0, 0.08 * width), rng.normal(0, 0.05 * width)),
        dilation=rng.uniform(0.17, 0.72),
        rotation=rng.normal(0, 4),
        gaze=(1.5 * rng.uniform(-askance, askance), rng.uniform(-askance, askance)),
        openness=rng.uniform(0, 0.08) if shut else rng.uniform(0.48, 1.25),
        blur=rng.uniform(0.3, 1.0),
        colour=rng.random() < 0.35,
        glasses=rng.random() < 0.3,
    )
    return render_eye(RENDERED_IDENTITIES + number, shot)
