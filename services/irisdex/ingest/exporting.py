"""An eye as one of the four kinds of image that ISO/IEC 19794-6:2011 defines."""

import io
from typing import cast

import cv2
import numpy as np
from PIL import Image

from irisdex.core.arrays import Bytes
from irisdex.core.capture import LocatedEye
from irisdex.core.sides import Side
from irisdex.eyelids import Lid, painted
from irisdex.imaging import visible_iris
from irisdex.records import iso19794

_MARGINS = (1.6, 1.2)
"""From the centre of a cropped image to its sides and to its top, in iris radii."""
_VGA = (640, 480)
_CLEARANCE = 0.03


def exported(eye: LocatedEye, side: Side, quality: int, kind: int, ratio: float | None) -> iso19794.Written:
    """With a compression `ratio` it is a lossy JPEG 2000, and without one a PNG."""
    pixels, iris = eye.frame.pixels, eye.boundaries.iris
    if kind != iso19794.UNCROPPED:
        # A VGA image keeps its scale unless the iris would then lose its margins.
        zoom = min(1, _VGA[1] / (2 * _MARGINS[1] * iris.radius)) if kind == iso19794.VGA else 1
        width, height = _VGA if kind == iso19794.VGA else (round(2 * margin * iris.radius) for margin in _MARGINS)
        left, top = round(zoom * iris.x - (width - 1) / 2), round(zoom * iris.y - (height - 1) / 2)
        affine = np.array([[zoom, 0, -left], [0, zoom, -top]], float)
        smooth = cv2.GaussianBlur(pixels, (0, 0), 0.4 / zoom) if zoom < 0.7 else pixels
        pixels, iris = cast(Bytes, cv2.warpAffine(smooth, affine, (width, height))), iris.transformed(affine)
        if kind == iso19794.MASKED:
            lids = Lid.both(visible_iris(eye.masks, pixels.shape, affine), iris)
            pixels = painted(pixels, iris, [lid for lid in lids if lid.seen], _CLEARANCE)[0]
    file = io.BytesIO()
    if ratio:
        Image.fromarray(pixels).save(file, "JPEG2000", quality_mode="rates", quality_layers=[ratio], irreversible=True)
    else:
        Image.fromarray(pixels).save(file, "PNG")
    encoding = iso19794.JPEG_2000 if ratio else iso19794.PNG
    height, width = pixels.shape
    return iso19794.Written(side, kind, encoding, width, height, iris, quality, file.getvalue())
