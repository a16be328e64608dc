"""What KEYE reads from the frozen DenseNet: features for its classifier, and a code that tells strangers apart.

The last layer has 9x9 cells, and sees colour and outline more than texture. So the code comes from the first dense
block's 75x75 cells, read along the rings of the iris.
"""

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Flags, Floats
from irisdex.core.capture import LocatedEye
from irisdex.core.template import ANGLES, RINGS, Template
from irisdex.encoding.crop import CROP, TURNS, masked_crop, square, turned
from irisdex.encoding.gates import checked_strip, checked_template
from irisdex.encoding.lbp import checked_patterns
from irisdex.inference.session import Session
from irisdex.parallel import in_parallel
from irisdex.strip import ring_points, without_shading

STRIDE = 4
CELLS = CROP // STRIDE

_DEPTHS = (np.arange(RINGS) + 1) / (RINGS + 1.5)
_CLEARANCE = 13
"""Pixels across. The edge of the black around a cell would outweigh its texture."""
_SHADING = 6


class DenseNetEncoder:
    def __init__(self, maps: Session, recipe: str) -> None:
        self._maps, self._recipe = maps, recipe

    def encode(self, eye: LocatedEye) -> Template:
        strip = checked_strip(eye)
        checked_patterns(eye, strip)  # Blur shows more plainly in them than in this code.
        values, seen = ring_values(self._maps, eye)
        return checked_template(self._recipe, np.concatenate([values > 0, seen[None]]), strip)


class DenseNetDescriber:
    def __init__(self, session: Session) -> None:
        self._session = session

    def describe(self, eye: LocatedEye, *, turns: bool) -> bytes:
        crop = masked_crop(eye)
        views = [crop, *(turned(crop, degrees) for degrees in TURNS if turns)]
        return b"".join(in_parallel(lambda view: run_on(self._session, view).astype("<f2").tobytes(), views))


def ring_values(maps: Session, eye: LocatedEye) -> tuple[Floats, Flags]:
    """Each of the model's maps at the cells of a code, less its slow changes; and which cells are clear of black."""
    crop = masked_crop(eye)
    points = ring_points(eye.boundaries, square(eye).from_frame(CROP), _DEPTHS, ANGLES)
    clear = cv2.blur(np.asarray(crop.any(2), np.float32), (_CLEARANCE, _CLEARANCE))
    seen = cv2.remap(clear, points[0], points[1], cv2.INTER_LINEAR) > 0.9
    x, y = points / STRIDE
    values = [cv2.remap(each, x, y, cv2.INTER_LINEAR) for each in run_on(maps, crop).reshape(-1, CELLS, CELLS)]
    return without_shading(np.stack(values).astype(np.float32), seen.astype(np.float32), _SHADING), seen


def run_on(session: Session, crop: Bytes) -> Floats:
    values: Floats = session.run(np.ascontiguousarray(crop.transpose(2, 0, 1)[None]))[0]
    return values
