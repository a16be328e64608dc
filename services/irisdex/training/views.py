"""The segmenter's training examples: close-ups, wide views, and things that are no open eye."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles, Floats
from irisdex.core.geometry import Boundaries, Ellipse
from irisdex.rendering.reflections import add_glasses, add_glints
from irisdex.rendering.texture import clouds
from irisdex.segmentation.segmenter import CLOSE_UP_RADIUS, LEAST_RADIUS, VIEW
from irisdex.training.camera import Camera
from irisdex.training.scenes import Scene

_Y, _X = np.mgrid[:VIEW, :VIEW].astype(np.float32)
_EDGE_WIDTH = 2.0


def draw_view(scene: Scene, shut_eyes: Sequence[Scene], rng: np.random.Generator) -> tuple[Bytes, Floats]:
    """A picture, and its maps of the pupil disc, the iris disc and the visible iris."""
    kind = rng.random()
    if kind < 0.63:
        picture, maps = _view(scene, *_close_up(rng), rng)
    elif kind < 0.9:
        picture, maps = _view(scene, *_wide(rng), rng)
    elif kind < 0.93:
        picture, maps = _view(scene, *_beside(rng), rng)
    else:
        maps = np.zeros((3, VIEW, VIEW), np.float32)
        if kind < 0.96:
            shut = shut_eyes[int(rng.integers(len(shut_eyes)))]
            picture = _view(shut, *(_wide(rng) if rng.random() < 0.6 else _close_up(rng)), rng)[0]
        else:
            picture = _pattern(rng)
    return Camera.random(rng, most_blur=1.6).shoot(picture, rng), maps


def _close_up(rng: np.random.Generator) -> tuple[float, Doubles]:
    """The radius of the iris in the view, and its offset from the middle."""
    astray = 3.5 if rng.random() < 0.35 else 1
    return CLOSE_UP_RADIUS * np.exp(rng.uniform(-0.15, 0.12) * astray), rng.normal(0, 1.5 + 2 * astray, 2)


def _wide(rng: np.random.Generator) -> tuple[float, Doubles]:
    return float(np.exp(rng.triangular(np.log(LEAST_RADIUS * 0.8), np.log(18), np.log(66)))), rng.uniform(-45, 45, 2)


def _beside(rng: np.random.Generator) -> tuple[float, Doubles]:
    """Skin, lashes, the corner of the eye and spectacles, with the iris out of view."""
    radius, angle = rng.uniform(30, 90), rng.uniform(0, 2 * np.pi)
    return radius, (radius + VIEW * 0.6) * np.array([np.cos(angle), np.sin(angle)])


def _view(scene: Scene, radius: float, offset: Doubles, rng: np.random.Generator) -> tuple[Floats, Floats]:
    if radius < 0.65 * scene.boundaries.iris.radius:
        scene = scene.scaled(radius / scene.boundaries.iris.radius * rng.uniform(1, 1.3))
    if rng.random() < 0.12:
        scene = _cropped(scene, rng)
    iris = scene.boundaries.iris
    tilt = rng.normal(0, 8) if rng.random() < 0.93 else rng.uniform(-180, 180)
    squash = rng.normal(0, 0.015 if rng.random() < 0.8 else 0.07, 2)
    linear = (
        cv2.getRotationMatrix2D((0, 0), tilt, radius / iris.radius)[:, :2]
        @ np.array([[1 + squash[0], squash[1] / 2], [squash[1] / 2, 1 - squash[0]]])
        @ np.diag([rng.choice([-1, 1]), 1])
    )
    affine = np.column_stack([linear, (VIEW - 1) / 2 + offset - linear @ (iris.x, iris.y)])
    border = cv2.BORDER_REPLICATE if rng.random() < 0.8 else cv2.BORDER_CONSTANT
    pixels = cv2.warpAffine(scene.pixels, affine, (VIEW, VIEW), None, cv2.INTER_LINEAR, border, rng.random() ** 2 * 255)
    visible = cv2.warpAffine(scene.visible, affine, (VIEW, VIEW))
    boundaries = scene.boundaries.transformed(affine)
    maps = np.stack([_disc(boundaries.pupil), _disc(boundaries.iris), visible / np.float32(255)]).astype(np.float32)
    return _relight(cast(Floats, pixels / np.float32(255)), maps, boundaries, rng), maps


def _cropped(scene: Scene, rng: np.random.Generator) -> Scene:
    """A tighter frame, whose edge may cut the iris."""
    iris = scene.boundaries.iris
    reach = iris.radius * rng.uniform(0.6, 2.2, 4)
    left, top = max(round(iris.x - reach[0]), 0), max(round(iris.y - reach[1]), 0)
    part = np.s_[top : round(iris.y + reach[2]) + 1, left : round(iris.x + reach[3]) + 1]
    if not scene.pixels[part].size:
        return scene
    moved = scene.boundaries.transformed(np.array([[1.0, 0, -left], [0, 1, -top]]))
    return Scene(scene.pixels[part], scene.visible[part], moved)


def _relight(picture: Floats, maps: Floats, boundaries: Boundaries, rng: np.random.Generator) -> Floats:
    kind = rng.random()
    if kind < 0.15:  # A dark iris, as in visible light.
        picture *= 1 - np.float32(rng.uniform(0.3, 0.75)) * cv2.GaussianBlur(
            maps[2], (0, 0), boundaries.iris.radius / 25
        )
    elif kind < 0.4:  # A limbus that hardly shows, as in old eyes: take out most of the light's slow changes.
        outside = 1 - maps[0]
        fine, broad = (
            cv2.GaussianBlur(picture * outside, (0, 0), width) / (cv2.GaussianBlur(outside, (0, 0), width) + 0.01)
            + 0.02
            for width in (boundaries.iris.radius * rng.uniform(0.04, 0.1), boundaries.iris.radius * 0.35)
        )
        picture *= np.clip(broad / fine, 0.6, 1.7) ** (np.float32(rng.uniform(0.5, 1)) * outside)
    if rng.random() < 0.2:  # A pale pupil.
        picture = np.maximum(
            picture, np.float32(rng.uniform(0.3, 0.8) * (picture * maps[2]).sum() / (maps[2].sum() + 1))
        )
    if rng.random() < 0.15:
        add_glints(picture[..., None], boundaries, np.maximum(maps[0], maps[2]), rng, colour=True)
    if rng.random() < 0.2:
        add_glasses(picture[..., None], boundaries.iris, rng)
    return picture


def _disc(ellipse: Ellipse) -> Floats:
    (a, b), (c, d) = np.linalg.inv(ellipse.stretch).astype(np.float32)
    x, y = _X - np.float32(ellipse.x), _Y - np.float32(ellipse.y)
    inward = (1 - cv2.magnitude(a * x + b * y, c * x + d * y)) * np.float32(ellipse.radius)
    return cast(Floats, np.clip(inward / _EDGE_WIDTH + 0.5, 0, 1))


def _pattern(rng: np.random.Generator) -> Floats:
    """Clouds, stripes, checks, plain concentric discs or scattered shapes."""
    kind = rng.integers(5)
    if kind == 0:
        field = clouds(rng, _X.shape, float(np.exp(rng.uniform(0, 3.5)))) * rng.uniform(0, 1.5)
    elif kind < 3:
        angle, period = rng.uniform(0, np.pi), rng.uniform(0.5, 10)
        field = np.sin((_X * np.cos(angle) + _Y * np.sin(angle)) / period)
        field *= np.sin((_Y * np.cos(angle) - _X * np.sin(angle)) / period) if kind == 2 else 1
        field = np.tanh(field * rng.uniform(1, 8))
    elif kind == 3:
        radius, offset = _wide(rng) if rng.random() < 0.4 else _close_up(rng)
        x, y = VIEW / 2 + offset
        field = rng.uniform(0, 1) - rng.uniform(0.3, 1) * _disc(Ellipse.circle(x, y, radius))
        field -= rng.uniform(0.5, 1.5) * _disc(Ellipse.circle(x, y, radius * rng.uniform(0.2, 0.6)))
    else:
        field = clouds(rng, _X.shape, 40) * np.float32(0.3)
        for _ in range(rng.integers(1, 12)):
            box = (rng.uniform(0, VIEW, 2).tolist(), (rng.uniform(5, 70) * rng.uniform(0.7, 1, 2)).tolist(), 0.0)
            if rng.random() < 0.5:
                cv2.ellipse(field, box, (rng.uniform(-1.2, 1.2),), int(rng.choice([cv2.FILLED, cv2.FILLED, 2])))
            else:
                cv2.fillConvexPoly(field, cv2.boxPoints(box).astype(np.int32), (rng.uniform(-1.2, 1.2),))
    return cast(Floats, np.clip(rng.uniform(0.3, 0.7) + 0.35 * field, 0, 1).astype(np.float32))
