"""Changes to a real eye whose labels follow exactly: lids drawn closer, another pupil, and ISO's painted masks."""

from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from irisdex import eyelids
from irisdex.core.arrays import Bytes
from irisdex.core.geometry import Boundaries, Ellipse
from irisdex.eyelids import Lid, coordinates
from irisdex.imaging import outward
from irisdex.training.scenes import Scene

_HALF_WIDTH = 2.3
"""From the iris to a corner of the eye, in iris radii."""
_STRETCH = 1.6
"""How far the skin beyond a lid follows it."""


def squinting(scene: Scene, rng: np.random.Generator) -> Scene:
    """A narrower opening, down to a slit. An eye whose lids are out of sight stays as it is."""
    upper, lower = Lid.both(scene.visible, scene.boundaries.iris)
    if not upper.seen:
        return scene
    if rng.random() < 0.7:
        scene = _moved(scene, lower, rng.uniform(0.28, 0.8))
    return _moved(scene, upper, rng.uniform(-0.65, -0.12))


def shut(scene: Scene, rng: np.random.Generator) -> Scene | None:
    upper, lower = Lid.both(scene.visible, scene.boundaries.iris)
    if not (upper.seen and lower.seen):
        return None
    seam = rng.uniform(0.2, 0.6)
    closed = _moved(_moved(scene, lower, seam), upper, min(seam, lower.apex) + rng.uniform(0, 0.12))
    return closed if closed.visible.sum() < 0.04 * scene.visible.sum() else None


def dilated(scene: Scene, rng: np.random.Generator) -> Scene:
    """A smaller or larger pupil. The limbus stays."""
    pupil, iris = scene.boundaries.pupil, scene.boundaries.iris
    fixed = 0.9 * (iris.radius - pupil.distance_to(iris)) / pupil.radius
    zoom = float(min(rng.uniform(0.5, 1.3), 0.8 * fixed))
    if fixed < 1.3 or zoom * pupil.radius < 0.14 * iris.radius:
        return scene
    depth = np.clip(outward(pupil, scene.pixels.shape), zoom, fixed)
    pull = (1 + (depth - zoom) * float((fixed - 1) / (fixed - zoom))) / depth
    x, y = (np.arange(length, dtype=np.float32) for length in scene.pixels.shape[::-1])
    maps = (x - float(pupil.x)) * pull + float(pupil.x), (y[:, None] - float(pupil.y)) * pull + float(pupil.y)
    pixels, visible = (
        cast(Bytes, cv2.remap(plane, *maps, cv2.INTER_LINEAR)) for plane in (scene.pixels, scene.visible)
    )
    resized = Ellipse(pupil.x, pupil.y, zoom * pupil.xx, zoom * pupil.xy, zoom * pupil.yy)
    return replace(scene, pixels=pixels, visible=visible, boundaries=Boundaries(resized, iris))


def painted(scene: Scene, rng: np.random.Generator) -> Scene:
    """As in an ISO/IEC 19794-6 image of type 7: cropped, with sclera and lids in flat greys."""
    scene = scene.cropped(1.6, 1.2, 1.6, 1.2)
    lids = [lid for lid in Lid.both(scene.visible, scene.boundaries.iris) if lid.seen or rng.random() < 0.4]
    pixels, covered = eyelids.painted(scene.pixels, scene.boundaries.iris, lids, rng.uniform(-0.01, 0.08))
    return replace(scene, pixels=pixels, visible=scene.visible * ~covered)


def _moved(scene: Scene, lid: Lid, apex: float) -> Scene:
    """Skin and lashes slide over the eyeball, most in the middle and not at all at the corners."""
    if lid.side * (lid.apex - apex) < 0.05:
        return scene
    iris = scene.boundaries.iris
    x, y = coordinates(iris, scene.pixels.shape)
    shift = (apex - lid.apex) * np.maximum(1 - (x / _HALF_WIDTH) ** 2, 0)
    beyond = lid.side * (y - (lid.line(x) + shift))
    rows = (y - shift * _STRETCH / (_STRETCH + np.maximum(beyond, 0))) * iris.radius + float(iris.y)
    columns = np.broadcast_to(np.arange(len(x), dtype=np.float32), rows.shape)
    skin = cv2.remap(scene.pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    cover = np.clip(beyond / 0.06 + 0.7, 0, 1)
    pixels = cast(Bytes, cv2.blendLinear(skin, scene.pixels, cover, 1 - cover))
    return replace(scene, pixels=pixels, visible=(scene.visible * (1 - cover)).astype(np.uint8))
