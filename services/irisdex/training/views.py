"""The segmenter's training examples: close-ups, wide views, and things that are no open eye."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from irisdex.core.arrays import Bytes, Doubles, Floats
from irisdex.core.geometry import Boundaries, Ellipse
from irisdex.imaging import convex_hull, disc
from irisdex.rendering.reflections import add_glasses, add_glints
from irisdex.rendering.texture import clouds
from irisdex.segmentation.segmenter import CLOSE_UP_RADIUS, LEAST_RADIUS, VIEW
from irisdex.training import lids
from irisdex.training.camera import Camera
from irisdex.training.scenes import Scene

_Y, _X = np.mgrid[:VIEW, :VIEW].astype(np.float32)


def draw_view(scene: Scene, shut_eye: Scene, rng: np.random.Generator) -> tuple[Bytes, Boundaries | None]:
    """Four planes: a picture, and its maps of the pupil disc, the iris disc and the visible iris. And its open eye."""
    kind, boundaries = rng.random(), None
    if kind < 0.62:
        picture, maps, boundaries = _view(scene, *_close_up(rng), rng)
    elif kind < 0.9:
        picture, maps, boundaries = _view(scene, *_wide(rng), rng)
    elif kind < 0.93:
        picture, maps, _ = _view(scene, *_beside(rng), rng, altered=False)
    else:
        maps = np.zeros((3, VIEW, VIEW), np.float32)
        if kind < 0.965:
            shut = (rng.random() < 0.7 and lids.shut(scene, rng)) or shut_eye
            picture = _view(shut, *(_wide(rng) if rng.random() < 0.6 else _close_up(rng)), rng, altered=False)[0]
        else:
            picture = pattern(rng)
    return _planes(Camera.random(rng, most_blur=1.6).shoot(picture, rng), maps), boundaries


def plain_view(scene: Scene, rng: np.random.Generator) -> Bytes:
    """Of the picture as it was taken."""
    radius, offset = CLOSE_UP_RADIUS * rng.uniform(0.92, 1.08), rng.normal(0, 2, 2)
    if rng.random() < 0.12:
        radius, offset = _wide(rng)
        scene = scene.compact(radius)
    iris = scene.boundaries.iris
    affine = cast(Doubles, cv2.getRotationMatrix2D((iris.x, iris.y), rng.normal(0, 3), radius / iris.radius))
    affine[:, 2] += (VIEW - 1) / 2 + offset - (iris.x, iris.y)
    pixels = cv2.warpAffine(scene.pixels, affine, (VIEW, VIEW), None, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
    return _planes(cv2.convertScaleAbs(pixels, alpha=rng.uniform(0.85, 1.1)), _maps(scene, affine))


def _maps(scene: Scene, affine: Doubles) -> Floats:
    visible = cv2.warpAffine(scene.visible, affine, (VIEW, VIEW)) / np.float32(255)
    boundaries = scene.boundaries.transformed(affine)
    return np.stack(
        [disc(boundaries.pupil, VIEW) * scene.shows_pupil, disc(boundaries.iris, VIEW), visible], dtype=np.float32
    )


def _planes(pixels: NDArray[Any], maps: Floats) -> Bytes:
    return np.concatenate([pixels[None], (maps * 255 + 0.5).astype(np.uint8)])


def _close_up(rng: np.random.Generator) -> tuple[float, Doubles]:
    """The radius of the iris in the view, and its offset from the middle."""
    astray = rng.choice([1, 1, 1, 1, 3, 4.5])
    return CLOSE_UP_RADIUS * np.exp(rng.uniform(-0.15, 0.12) * astray), rng.normal(0, 1.5 + 2 * astray, 2)


def _wide(rng: np.random.Generator) -> tuple[float, Doubles]:
    return float(np.exp(rng.triangular(np.log(LEAST_RADIUS * 0.7), np.log(17), np.log(66)))), rng.uniform(-45, 45, 2)


def _beside(rng: np.random.Generator) -> tuple[float, Doubles]:
    """Skin, lashes, the corner of the eye and spectacles, with the iris out of view."""
    radius, angle = rng.uniform(30, 90), rng.uniform(0, 2 * np.pi)
    return radius, (radius + VIEW * 0.6) * np.array([np.cos(angle), np.sin(angle)])


def _view(
    scene: Scene, radius: float, offset: Doubles, rng: np.random.Generator, *, altered: bool = True
) -> tuple[Floats, Floats, Boundaries]:
    scene = scene.cropped(*(1.42 * (VIEW / 2 + np.abs(offset).max()) / radius,) * 4)
    if radius < 0.65 * scene.boundaries.iris.radius:
        scene = scene.compact(radius * rng.uniform(1, 1.3))
    if altered:
        scene = _altered(scene, rng)
    iris = scene.boundaries.iris
    tilt = rng.normal(0, 8) if rng.random() < 0.9 else rng.normal(0, 50)
    squash = rng.normal(0, 0.015 if rng.random() < 0.8 else 0.08, 2)
    # The owners' masks sit a little to one side of their pictures, and a mirror would make noise of that.
    mirror = 1 if scene.marked and rng.random() < 0.9 else rng.choice([-1, 1])
    linear = (
        cv2.getRotationMatrix2D((0, 0), tilt, radius / iris.radius)[:, :2]
        @ np.array([[1 + squash[0], squash[1] / 2], [squash[1] / 2, 1 - squash[0]]])
        @ np.diag([mirror, 1])
    )
    affine = np.column_stack([linear, (VIEW - 1) / 2 + offset - linear @ (iris.x, iris.y)])
    if rng.random() < (0.6 if radius < 10 else 0.15):
        pixels = cv2.convertScaleAbs(pattern(rng), alpha=rng.uniform(0, 350))
        cv2.warpAffine(scene.pixels, affine, (VIEW, VIEW), pixels, cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT)
    else:
        pixels = cv2.warpAffine(scene.pixels, affine, (VIEW, VIEW), None, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
    maps, boundaries = _maps(scene, affine), scene.boundaries.transformed(affine)
    return _relight(cast(Floats, pixels / np.float32(255)), maps, boundaries, rng), maps, boundaries


def _altered(scene: Scene, rng: np.random.Generator) -> Scene:
    if scene.shows_pupil and rng.random() < 0.2:
        scene = lids.dilated(scene, rng)
    if scene.boundaries.iris.radius > 2 * LEAST_RADIUS and rng.random() < 0.3:
        scene = lids.squinting(scene, rng)
    if scene.boundaries.iris.radius > 4 * LEAST_RADIUS and rng.random() < 0.04:
        return lids.painted(scene, rng)
    return scene.cropped(*rng.uniform(0.6, 2.2, 4)) if rng.random() < 0.12 else scene


def _relight(picture: Floats, maps: Floats, boundaries: Boundaries, rng: np.random.Generator) -> Floats:
    kind = rng.random()
    if kind < 0.13:  # A dark iris, as in visible light.
        picture *= 1 - np.float32(rng.uniform(0.3, 0.8)) * cv2.GaussianBlur(
            maps[2], (0, 0), boundaries.iris.radius / 25
        )
    elif kind < 0.2:  # An iris paler than what is around it.
        picture *= 1 + np.float32(rng.uniform(0.1, 0.6)) * cv2.blur(
            maps[2], (round(boundaries.iris.radius / 6) + 1,) * 2
        )
    elif kind < 0.32:  # A limbus that hardly shows, as in old eyes: take out most of the light's slow changes.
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
    elif rng.random() < 0.04:  # A bright one, from a flash or a lamp beside the lens.
        picture += np.float32(rng.uniform(0.1, 0.6)) * maps[0] * convex_hull(maps[2] > 0.5)
    if rng.random() < 0.15:
        add_glints(picture[..., None], boundaries, np.maximum(maps[0], maps[2]), rng, colour=True)
    if rng.random() < 0.15:
        add_glasses(picture[..., None], boundaries.iris, rng)
    return picture


def pattern(rng: np.random.Generator) -> Floats:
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
        field = rng.uniform(0, 1) - rng.uniform(0.3, 1) * disc(Ellipse.circle(x, y, radius), VIEW)
        field -= rng.uniform(0.5, 1.5) * disc(Ellipse.circle(x, y, radius * rng.uniform(0.2, 0.6)), VIEW)
    else:
        field = clouds(rng, _X.shape, 40) * np.float32(0.3)
        for _ in range(rng.integers(1, 12)):
            box = (rng.uniform(0, VIEW, 2).tolist(), (rng.uniform(5, 70) * rng.uniform(0.7, 1, 2)).tolist(), 0.0)
            if rng.random() < 0.5:
                cv2.ellipse(field, box, (rng.uniform(-1.2, 1.2),), int(rng.choice([cv2.FILLED, cv2.FILLED, 2])))
            else:
                cv2.fillConvexPoly(field, cv2.boxPoints(box).astype(np.int32), (rng.uniform(-1.2, 1.2),))
    return cast(Floats, np.clip(rng.uniform(0.3, 0.7) + 0.35 * field, 0, 1).astype(np.float32))
