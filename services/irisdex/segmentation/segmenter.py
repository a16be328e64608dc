"""Finds an iris of any size with one network: first on wide views of the frame, then on a close-up."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import cv2
import numpy as np

from irisdex.core.arrays import Bytes
from irisdex.core.capture import Frame, Masks
from irisdex.core.errors import UnusableCapture
from irisdex.core.geometry import Ellipse, Window
from irisdex.core.reasons import Reason
from irisdex.imaging import blobs, cut
from irisdex.inference.session import Session

VIEW = 128
"""The side of the network's input and output, in pixels."""
CLOSE_UP_RADIUS = 44
"""The radius of the iris in a close-up view."""
LEAST_RADIUS = 5
"""The smallest iris that the network is trained to notice in a view."""

_FINEST_VIEW = 900
"""The smallest tile that is searched, in the file's pixels: an iris that is missed in it is too small to match."""
_ZOOM = 2.5
_TILE_STRIDE = 0.8
_FLAT = 1.5
"""Grey levels. A tile that varies by less shows nothing."""
_PLAIN_RADIUS = 7
"""In a view. Where one iris is this large, its fellow cannot have been missed."""
_CANDIDATES = 8
_MOST_CLOSE_UPS = 4
_FELLOW_SIZE = 0.75
_FELLOW_DISTANCE = 16
"""In iris radii. A person's eyes are about 11 apart."""
_CENTRED = 0.1
"""How far, in iris radii, an iris may be from the place and size that its close-up assumed."""


class ViewSegmenter(ABC):
    def __init__(self, session: Session) -> None:
        self._session = session

    def segment(self, frame: Frame) -> list[Masks]:
        """The largest eye, and its fellow if that is there. Much smaller eyes are bystanders'."""
        eyes: list[Masks] = []
        dark = None
        for windows in _search_levels(frame):
            for guess in self._guesses(frame, windows):
                size = guess.radius * VIEW / CLOSE_UP_RADIUS
                if eyes and (size < 0.5 * eyes[0].window.side or _among(eyes, guess.x, guess.y)):
                    continue
                if (masks := self.close_up(frame, guess)) and masks.pupil.max() <= 127:
                    dark = dark or masks
                elif masks and not _among(eyes, *masks.window.centre):
                    eyes = sorted([*eyes, masks], key=lambda eye: -eye.window.side)
            if eyes and (len(eyes) > 1 or eyes[0].window.side * CLOSE_UP_RADIUS > _PLAIN_RADIUS * windows[0].side):
                break
        if not (eyes := eyes or ([dark] if dark else [])):
            raise UnusableCapture(Reason.NO_IRIS)
        return one_person(eyes)

    def close_up(self, frame: Frame, guess: Ellipse) -> Masks | None:
        """Look again until the iris is centred in the view. Nothing if it fades or wanders."""
        for _ in range(_MOST_CLOSE_UPS):
            window = Window.around(guess.x, guess.y, guess.radius * VIEW / CLOSE_UP_RADIUS)
            pupil, iris, visible = self._maps(cut(frame.pixels, window, VIEW))
            if not (found := blobs(iris)):
                return None
            seen = found[0].transformed(window.to_frame(VIEW))
            if max(seen.distance_to(guess), abs(seen.radius - guess.radius)) <= _CENTRED * seen.radius:
                return Masks(window, pupil, iris, visible)
            guess = seen
        return None

    def _guesses(self, frame: Frame, windows: list[Window]) -> list[Ellipse]:
        views = ((window, cut(frame.pixels, window, VIEW)) for window in windows)
        found = [
            blob.transformed(window.to_frame(VIEW))
            for window, view in views
            if cv2.meanStdDev(view)[1][0, 0] > _FLAT
            for blob in blobs(self._maps(view)[1], _CANDIDATES)
            if blob.radius > LEAST_RADIUS / 2
        ]
        return sorted(found, key=lambda blob: -blob.radius)[:_CANDIDATES]

    @abstractmethod
    def _maps(self, view: Bytes) -> Bytes:
        """Of the pupil disc, the iris disc and the visible iris."""


class UNetSegmenter(ViewSegmenter):
    def _maps(self, view: Bytes) -> Bytes:
        maps: Bytes = self._session.run(view[None, None])[0]
        return maps


def _among(eyes: list[Masks], x: float, y: float) -> bool:
    return any(math.dist(eye.window.centre, (x, y)) < eye.window.side * 0.6 for eye in eyes)


def one_person(eyes: list[Masks]) -> list[Masks]:
    """`eyes` come largest first."""
    largest, *others = (eye for eye in eyes if eye.window.side >= _FELLOW_SIZE * eyes[0].window.side)
    reach = _FELLOW_DISTANCE * largest.window.side * CLOSE_UP_RADIUS / VIEW
    if len(others) > 1 or any(math.dist(largest.window.centre, eye.window.centre) > reach for eye in others):
        raise UnusableCapture(Reason.SEVERAL_PEOPLE)
    return [largest, *others]


def _search_levels(frame: Frame) -> Iterator[list[Window]]:
    """The whole frame, then overlapping tiles of it, smaller each time."""
    height, width = frame.pixels.shape
    whole = max(height, width)
    zoom = whole / max(_FINEST_VIEW / frame.shrunk, VIEW)
    levels = max(math.ceil(math.log(zoom, _ZOOM)), 0) if min(height, width) > 2 * LEAST_RADIUS else 0
    for side in np.geomspace(whole, whole / zoom, levels + 1).tolist():
        yield [Window.around(x, y, side) for y in _centres(height, side) for x in _centres(width, side)]


def _centres(length: int, side: float) -> list[float]:
    if length <= round(side):
        return [(length - 1) / 2]
    count = math.ceil((length - side) / (side * _TILE_STRIDE)) + 1
    return [float(centre) for centre in np.linspace(side / 2, length - side / 2, count)]
