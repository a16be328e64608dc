"""The learned binary code, and the gates that keep a worthless one from being made."""

import cv2
import numpy as np

from irisdex.core.arrays import Bytes
from irisdex.core.capture import LocatedEye
from irisdex.core.errors import UnusableCapture
from irisdex.core.reasons import Reason
from irisdex.core.template import Template
from irisdex.encoding.strip import COLUMNS, ROWS, unwrap
from irisdex.inference.session import Session

_LEAST_VISIBLE = 0.2
_LEAST_USABLE = 0.2
"""The network masks what is hidden, blurred or glaring, so the share that it keeps is a measure of quality."""
_LEAST_TEXTURE = 0.008


class LearnedEncoder:
    def __init__(self, session: Session, recipe: str) -> None:
        self._session, self._recipe = session, recipe

    def encode(self, eye: LocatedEye) -> Template:
        strip = unwrap(eye)
        if (in_view := strip[1].mean() / 255) < _LEAST_VISIBLE:
            raise UnusableCapture(Reason.IRIS_HIDDEN)
        if texture(strip) < _LEAST_TEXTURE:
            raise UnusableCapture(Reason.NO_TEXTURE)
        template = Template(self._recipe, np.packbits(self._session.run(strip[None]), 2, bitorder="little").tobytes())
        if template.usable < _LEAST_USABLE:
            raise UnusableCapture(Reason.IRIS_HIDDEN if in_view < 2 * _LEAST_VISIBLE else Reason.NO_TEXTURE)
        return template


def texture(strip: Bytes) -> float:
    """The median contrast along the rings, which plain discs and smooth shading lack."""
    size = COLUMNS // 6, ROWS // 6
    light, visible = (cv2.resize(plane.astype(np.float32), size, interpolation=cv2.INTER_AREA)[1:-1] for plane in strip)
    bends = np.abs(np.diff(np.log(light + 6), 2))[visible[:, 1:-1] > 200]
    return float(np.median(bends)) if bends.size else 0.0
