"""Paints an eye in layers: eyeball, lids, lashes, reflections, and last the camera."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles, Floats
from irisdex.core.geometry import Boundaries, Ellipse
from irisdex.rendering.face import Face
from irisdex.rendering.reflections import add_glasses, add_glints
from irisdex.rendering.shot import Shot
from irisdex.rendering.texture import COLUMNS, ROWS, clouds


@dataclass(frozen=True, slots=True, eq=False)
class RenderedEye:
    pixels: Bytes
    """Grey, or RGB."""
    boundaries: Boundaries
    visible: Bytes
    """255 where the iris is not behind a lid. As in the research sets, lashes and glints are not marked."""


def render_eye(identity: int, shot: Shot) -> RenderedEye:
    """The same identity and shot always give the same picture."""
    face = Face.of(identity, colour=shot.colour)
    rng = np.random.default_rng([identity, shot.seed, 2])
    head = _head_to_picture(shot)
    squash = np.diag(np.cos(np.radians(shot.gaze)))
    eyeball = np.column_stack([head[:, :2] @ squash, head[:, 2]])

    picture, ring = _eyeball(face, shot, *_coordinates(eyeball, shot), rng)
    lids = _Lids(face, shot, rng)
    opening = lids.paint(picture, *_coordinates(head, shot), rng)
    lids.paint_lashes(picture, head, rng)
    boundaries = Boundaries(Ellipse.circle(*face.pupil_offset, shot.dilation), Ellipse.circle(0, 0, 1))
    boundaries = boundaries.transformed(eyeball)

    picture *= np.exp(0.1 * clouds(rng, picture.shape, 3 * shot.radius))[..., None]
    add_glints(picture, boundaries, opening, rng, colour=shot.colour)
    if shot.glasses:
        add_glasses(picture, boundaries.iris, rng)
    return RenderedEye(_photograph(picture, shot, rng), boundaries, np.rint(255 * ring * opening).astype(np.uint8))


def _head_to_picture(shot: Shot) -> Doubles:
    """From iris radii, upright and centred on the iris, to pixels."""
    cos, sin = shot.radius * np.cos(np.radians(shot.rotation)), shot.radius * np.sin(np.radians(shot.rotation))
    x, y = (shot.width - 1) / 2 + shot.offset[0], (shot.height - 1) / 2 + shot.offset[1]
    return np.array([[cos, -sin, x], [sin, cos, y]])


def _coordinates(to_picture: Doubles, shot: Shot) -> tuple[Floats, Floats]:
    (a, b, c), (d, e, f) = cv2.invertAffineTransform(to_picture).astype(np.float32)
    x, y = np.arange(shot.width, dtype=np.float32), np.arange(shot.height, dtype=np.float32)[:, None]
    return a * x + b * y + c, d * x + e * y + f


def _step(distance: Floats, width: float) -> Floats:
    """From 0 to 1 as `distance` passes zero."""
    return np.clip(distance / np.float32(width) + np.float32(0.5), 0, 1)


def _blend(picture: Floats, paint: Floats, cover: Floats) -> None:
    picture += (paint - picture) * cover[..., None]


def _eyeball(face: Face, shot: Shot, x: Floats, y: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The picture without lids, and the cover of the iris ring."""
    outward = np.hypot(x, y)
    off_pupil = np.hypot(x - face.pupil_offset[0], y - face.pupil_offset[1]) - shot.dilation
    depth = np.clip(off_pupil / np.maximum(off_pupil + 1 - outward, 1e-3), 0, 1)
    angle = np.arctan2(y - face.pupil_offset[1] * (1 - depth), x - face.pupil_offset[0] * (1 - depth))
    column, row = (angle * (COLUMNS / 2 / np.pi) % COLUMNS), depth * (ROWS - 1)
    pattern = cv2.remap(face.texture, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    iris = face.iris * (np.exp(pattern) * (1 - face.limbal_ring * depth**6))[..., None]

    shading = 1 - 0.05 * np.minimum(outward, 2.5) ** 2 + 0.02 * clouds(rng, x.shape, shot.radius / 6)
    picture = (face.sclera * shading[..., None]).astype(np.float32)
    pixel = 1 / shot.radius
    _blend(picture, iris, _step(1 - outward, face.limbus_softness))
    _blend(picture, face.pupil, _step(-off_pupil, 2 * pixel))
    return picture, _step(1 - outward, pixel) * _step(off_pupil, pixel)


class _Lids:
    """Two parabolas that meet at the corners of the eye."""

    def __init__(self, face: Face, shot: Shot, rng: np.random.Generator) -> None:
        self._face, self._shot = face, shot
        self._middle = -shot.gaze[0] / 30 + rng.uniform(-0.15, 0.15)
        self._corners = rng.uniform(0.1, 0.35)
        self._lower = 0.5 + 0.5 * shot.openness + rng.uniform(-0.08, 0.08) * shot.openness - shot.gaze[1] / 90
        self._upper = self._lower - 2 * shot.openness

    def _line(self, x: Floats, apex: float) -> Floats:
        arch = 1 - np.minimum(((x - self._middle) / self._face.half_width) ** 2, 1.5)
        return cast(Floats, self._corners + (apex - self._corners) * arch)

    def paint(self, picture: Floats, x: Floats, y: Floats, rng: np.random.Generator) -> Floats:
        """Cover the eyeball with skin, and return the cover of the opening."""
        radius = self._shot.radius
        below_upper, above_lower = y - self._line(x, self._upper), self._line(x, self._lower) - y
        between_corners = np.abs(x - self._middle) < self._face.half_width
        opening = _step(np.minimum(below_upper, above_lower) - 1 / radius, 2 / radius) * between_corners
        picture *= (1 - rng.uniform(0.1, 0.5) * np.exp(-np.abs(below_upper) / 0.15))[..., None]

        fade = np.exp(-(((x - self._middle) / self._face.half_width) ** 6).clip(max=30))
        lash_line = rng.uniform(0.2, 0.8) * np.exp(-(((below_upper + 0.05) / rng.uniform(0.04, 0.12)) ** 2))
        crease = rng.uniform(0, 0.35) * np.exp(-(((below_upper + rng.uniform(0.3, 0.8)) / 0.06) ** 2))
        rim = rng.uniform(-0.25, 0.2) * np.exp(-(((above_lower + 0.06) / 0.06) ** 2))
        hair = 0.6 + 0.25 * clouds(rng, x.shape, radius / 20)
        brow = rng.uniform(0, 0.7) * hair * np.exp(-(((y + rng.uniform(2.4, 3.4)) / 0.4) ** 2))
        pores = 0.025 * clouds(rng, x.shape, radius / 30) + 0.04 * clouds(rng, x.shape, radius / 2)
        relief = (1 - fade * (lash_line + crease + rim + brow)).clip(0.05) * (1 + pores)
        _blend(picture, self._face.skin * relief[..., None], 1 - opening)
        return cast(Floats, opening)

    def paint_lashes(self, picture: Floats, head: Doubles, rng: np.random.Generator) -> None:
        face, along = self._face, np.linspace(0, 1, 6)
        ink = np.zeros(picture.shape[:2], np.uint8)
        droop = rng.uniform(-1, 0.7)
        for apex, count, reach in ((self._upper, face.lash_count, droop), (self._lower, face.lash_count // 3, 0.5)):
            roots = (self._middle + face.half_width * rng.uniform(-0.85, 0.85, (count, 1))).astype(np.float32)
            length = face.lash_length * rng.uniform(0.4, 1, (count, 1))
            x = roots + length * (0.35 * (roots - self._middle) + rng.normal(0, 0.25, (count, 1))) * along**2
            y = self._line(roots, apex) - 0.04 * (apex == self._upper) + length * reach * along
            lashes = np.rint(16 * (np.stack([x, y], -1) @ head[:, :2].T + head[:, 2])).astype(np.int32)
            cv2.polylines(ink, list(lashes), False, (255,), max(1, round(self._shot.radius / 90)), cv2.LINE_AA, 4)
        picture *= (1 - ink * np.float32(rng.uniform(0.4, 0.85) / 255))[..., None]


def _photograph(picture: Floats, shot: Shot, rng: np.random.Generator) -> Bytes:
    exposed = cv2.GaussianBlur(picture * np.float32(255 * rng.uniform(0.8, 1.1)), (0, 0), max(shot.blur, 0.01))
    noisy = exposed + np.float32(shot.noise) * rng.standard_normal(exposed.shape, np.float32)
    return cast(Bytes, np.rint(noisy).clip(0, 255).astype(np.uint8))
