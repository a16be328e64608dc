"""KEYE's segmentation: one mask of the whole picture, its largest region, and the least circle around that."""

from collections.abc import Callable

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles, Flags
from irisdex.core.capture import Frame, Masks
from irisdex.core.errors import UnusableCapture
from irisdex.core.geometry import Ellipse, Window
from irisdex.core.reasons import Reason
from irisdex.imaging import circle_through, convex_hull, disc, fitted, resizing
from irisdex.inference.session import Session
from irisdex.segmentation.segmenter import CLOSE_UP_RADIUS, VIEW, one_person

SIZE = (160, 240)
"""The smaller of the paper's two. At it, the network's field of view takes in a whole iris."""

_ZOOM = 3
"""The mask is outlined at so many times the network's size, so that circles fall between its pixels."""
_LEAST_AREA = 80 * _ZOOM**2
_FELLOW_AREA = 0.5
_NEAR = np.ones((3, 3), np.uint8)


class WholeFrameSegmenter:
    def __init__(self, session: Session) -> None:
        self._session = session

    def segment(self, frame: Frame) -> list[Masks]:
        mask = np.asarray(cv2.resize(mask_of(self._session.run, frame.rgb, SIZE), None, fx=_ZOOM, fy=_ZOOM), np.uint8)
        _, regions, measures, _ = cv2.connectedComponentsWithStats((mask > 127).view(np.uint8))
        areas = measures[1:, cv2.CC_STAT_AREA]
        to_frame = resizing(mask.shape, frame.pixels.shape)
        eyes: list[Masks] = []
        for index in np.argsort(-areas)[:3]:
            if areas[index] >= max(_LEAST_AREA, _FELLOW_AREA * areas.max()):
                eye = _masks(mask, regions == index + 1, to_frame)
                # Beside the largest region, only a ring is another eye.
                eyes += [eye] if not eyes or eye.pupil.any() else []
        if not eyes:
            raise UnusableCapture(Reason.NO_IRIS)
        return one_person(eyes)


def mask_of(run: Callable[[Bytes], Bytes], pixels: Bytes, size: tuple[int, int]) -> Bytes:
    """By a network that takes so many rows and columns. The mask keeps the picture's proportions."""
    view, (rows, columns) = fitted(pixels, size)
    return run(np.ascontiguousarray(view.transpose(2, 0, 1)[None]))[0, 0, :rows, :columns]


def _masks(mask: Bytes, region: Flags, to_frame: Doubles) -> Masks:
    (x, y), radius = cv2.minEnclosingCircle(cv2.findNonZero(region.view(np.uint8)))
    iris, pupil = Ellipse.circle(x, y, radius).transformed(to_frame), _pupil(region)
    window = Window.around(iris.x, iris.y, iris.radius * VIEW / CLOSE_UP_RADIUS)
    to_view = window.from_frame(VIEW) @ np.vstack([to_frame, (0, 0, 1)])
    own = cv2.GaussianBlur(mask * cv2.dilate(region.view(np.uint8), _NEAR, iterations=2), (0, 0), radius / 150)
    discs = [
        np.rint(255 * disc(each.transformed(to_view), VIEW)).astype(np.uint8)
        if each
        else np.zeros((VIEW, VIEW), np.uint8)
        for each in (pupil, Ellipse.circle(x, y, radius))
    ]
    return Masks(window, discs[0], discs[1], np.asarray(cv2.warpAffine(own, to_view, (VIEW, VIEW))))


def _pupil(region: Flags) -> Ellipse | None:
    """The circle along the widest hole's edge. A lid may have opened the hole, and a glint may have widened it."""
    holes = convex_hull(region) & ~region
    room = cv2.distanceTransform(holes, cv2.DIST_L2, 3)
    _, widest, _, centre = cv2.minMaxLoc(room)
    if widest < 0.1 * np.sqrt(region.sum() / np.pi):
        return None
    regions = cv2.connectedComponents(holes)[1]
    edge = (regions == regions[centre[1], centre[0]]) & (cv2.dilate(region.view(np.uint8), _NEAR) > 0)
    points, circle = np.argwhere(edge)[:, ::-1].astype(np.float64), Ellipse.circle(centre[0], centre[1], widest)
    for tolerance in (0.6, 0.25, 0.12, 0.08):
        near = np.abs(np.hypot(*(points - (circle.x, circle.y)).T) - circle.radius) < tolerance * circle.radius + 1
        if near.sum() < 12:
            return None
        circle = circle_through(points[near])
    return circle
