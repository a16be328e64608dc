"""Model-labelled scenes, for the cameras whose images nobody has marked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar, cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Floats
from irisdex.core.capture import LocatedEye, Masks
from irisdex.core.errors import InvalidImage, UnusableCapture
from irisdex.core.geometry import Window
from irisdex.imaging import cut
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.inference.session import Session
from irisdex.localization.localizer import MomentLocalizer
from irisdex.recipes import DEFAULT_RECIPE, find_recipe
from irisdex.segmentation.segmenter import CLOSE_UP_RADIUS, VIEW, UNetSegmenter
from irisdex.strip import unwrap
from irisdex.training.corpus import Photo, Picture
from irisdex.training.scenes import Scene
from irisdex.training.workers import in_workers

T = TypeVar("T")
P = TypeVar("P", bound=Picture)

_AGREEMENT = 0.2
"""The correlation with its mates above which a label is kept. Strangers' strips seldom reach it."""
_SHIFTS = np.arange(-8, 9)


def locate(photo: Picture, session: Session) -> LocatedEye | None:
    try:
        frame = photo.frame()
        masks = UNetSegmenter(session).segment(frame)[0]
        return LocatedEye(frame, masks, MomentLocalizer().localize(masks))
    except (InvalidImage, UnusableCapture):
        return None


def labelled_by_default(photos: Sequence[Photo], example: Callable[[Photo, LocatedEye], T]) -> Iterator[T | None]:
    """Nothing for a photo in which the default recipe finds no eye."""
    session = OnnxSession(find_recipe(DEFAULT_RECIPE).models["segmenter"])
    return in_workers(lambda photo: example(photo, eye) if (eye := locate(photo, session)) else None, photos)


def model_labelled(eyes: Sequence[Sequence[P]], session: Session) -> Iterator[tuple[P, Scene]]:
    """Wrong boundaries give a wrong strip, so a label is kept only if its strip matches most others of the same eye."""

    def label(number: int) -> list[tuple[int, int, Scene]]:
        found = [
            (place, eye)
            for place, photo in enumerate(eyes[number])
            if (rough := locate(photo, session)) and (eye := _refine(rough, session))
        ]
        if len(found) < 2:
            return []
        agreement = _agreement(np.stack([_band_pass(unwrap(eye)) for _, eye in found]))
        pairs = zip(found, agreement, strict=True)
        return [(number, place, _scene(eye)) for (place, eye), median in pairs if median > _AGREEMENT]

    for labelled in in_workers(label, range(len(eyes))):
        yield from ((eyes[number][place], scene) for number, place, scene in labelled)


def _refine(eye: LocatedEye, session: Session) -> LocatedEye | None:
    """The mean of the centred view and its mirror image, each at two gammas, is a better teacher than one pass."""
    iris = eye.boundaries.iris
    window = Window.around(iris.x, iris.y, iris.radius * VIEW / CLOSE_UP_RADIUS)
    view = cut(eye.frame.pixels, window, VIEW)
    views = np.stack([view, np.rint(255 * (view / 255) ** 0.7).astype(np.uint8)])[:, None]
    maps = np.concatenate([session.run(views), session.run(views[..., ::-1].copy())[..., ::-1]])
    masks = Masks(window, *np.rint(maps.mean(0)).astype(np.uint8))
    try:
        return LocatedEye(eye.frame, masks, MomentLocalizer().localize(masks))
    except UnusableCapture:
        return None


def _scene(eye: LocatedEye) -> Scene:
    scene = Scene.of(eye)
    sharpened = (3 * (scene.visible.astype(np.int16) - 85)).clip(0, 255).astype(np.uint8)
    return replace(scene, visible=sharpened).compact().without_lashes()


def _band_pass(strip: Bytes) -> Floats:
    light, visible = (cv2.resize(plane.astype(np.float32), (128, 16), interpolation=cv2.INTER_AREA) for plane in strip)
    light = np.log(light + 4)
    detail = np.tanh(40 * (light - cv2.blur(light, (7, 1)))) * (visible > 200)
    return cast(Floats, detail / (np.linalg.norm(detail) + 1e-6))


def _agreement(details: Floats) -> Floats:
    turned = np.stack([np.roll(details, shift, 2) for shift in _SHIFTS])
    correlation = np.einsum("sarc,brc->sab", turned, details).max(0)
    np.fill_diagonal(correlation, np.nan)
    return cast(Floats, np.nanquantile(correlation, 0.5, axis=1, method="higher"))
