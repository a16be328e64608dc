"""Finds an iris of any size with one U-Net: first on wide views of the frame, then on a close-up."""

import math
from collections.abc import Iterator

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

_FINEST_VIEW = 720
"""Frames up to this side are searched whole only: an iris that is missed at that scale is too small to match."""
_ZOOM = 2.5
_MOST_LEVELS = 3
_TILE_STRIDE = 0.75
_CANDIDATES = 3
_MOST_CLOSE_UPS = 4
_CENTRED = 0.1
"""How far, in iris radii, an iris may be from the place and size that its close-up assumed."""


class UNetSegmenter:
    def __init__(self, session: Session) -> None:
        self._session = session

    def segment(self, frame: Frame) -> Masks:
        for windows in _search_levels(*frame.pixels.shape):
            for guess in self._guesses(frame, windows):
                if masks := self.close_up(frame, guess):
                    return masks
        raise UnusableCapture(Reason.NO_IRIS)

    def close_up(self, frame: Frame, guess: Ellipse) -> Masks | None:
        """Look again until the iris is centred in the view. Nothing if it fades, wanders or has no pupil."""
        for _ in range(_MOST_CLOSE_UPS):
            window = Window.around(guess.x, guess.y, guess.radius * VIEW / CLOSE_UP_RADIUS)
            pupil, iris, visible = self._maps(frame, window)
            if not (found := blobs(iris)):
                return None
            seen = found[0].transformed(window.to_frame(VIEW))
            if max(seen.distance_to(guess), abs(seen.radius - guess.radius)) <= _CENTRED * seen.radius:
                return Masks(window, pupil, iris, visible) if pupil.max() > 127 else None
            guess = seen
        return None

    def _guesses(self, frame: Frame, windows: list[Window]) -> list[Ellipse]:
        found = [
            blob.transformed(window.to_frame(VIEW))
            for window in windows
            for blob in blobs(self._maps(frame, window)[1], _CANDIDATES)
            if blob.radius > LEAST_RADIUS / 2
        ]
        return sorted(found, key=lambda blob: -blob.radius)[:_CANDIDATES]

    def _maps(self, frame: Frame, window: Window) -> Bytes:
        maps: Bytes = self._session.run(cut(frame.pixels, window, VIEW)[None, None])[0]
        return maps


def _search_levels(height: int, width: int) -> Iterator[list[Window]]:
    """The whole frame, then overlapping tiles of it, smaller each time."""
    side = float(max(height, width))
    for _ in range(_MOST_LEVELS):
        yield [Window.around(x, y, side) for y in _centres(height, side) for x in _centres(width, side)]
        if side <= _FINEST_VIEW:
            return
        side /= _ZOOM


def _centres(length: int, side: float) -> list[float]:
    if length <= side:
        return [(length - 1) / 2]
    count = math.ceil((length - side) / (side * _TILE_STRIDE)) + 1
    return [float(centre) for centre in np.linspace(side / 2, length - side / 2, count)]
