"""The YOLO paper's segmentation: a box for the iris and one for the pupil, and the ellipses within them."""

import numpy as np

from irisdex.boxes import IRIS, PUPIL, detections
from irisdex.core.arrays import Bytes
from irisdex.core.geometry import Boundaries, Ellipse
from irisdex.imaging import disc
from irisdex.segmentation.occlusion import unoccluded
from irisdex.segmentation.segmenter import CLOSE_UP_RADIUS, VIEW, ViewSegmenter

_SURE = 0.3
_MOST_EYES = 8


class BoxSegmenter(ViewSegmenter):
    def _maps(self, view: Bytes) -> Bytes:
        anchors = self._session.run(view[None, None])[0]
        irises, pupils = (
            [Ellipse.within(*found.box.tolist()) for found in detections(anchors, kind, _SURE, _MOST_EYES)]
            for kind in (IRIS, PUPIL)
        )
        maps = np.zeros((3, VIEW, VIEW), np.float32)
        for iris in irises:
            maps[1] = np.maximum(maps[1], disc(iris, VIEW))
        # Only a close-up's other two maps are ever read.
        if irises and (iris := max(irises, key=lambda each: each.radius)).radius > 0.8 * CLOSE_UP_RADIUS:
            for pupil in [each for each in pupils if each.distance_to(iris) + each.radius < iris.radius][:1]:
                maps[0], maps[2] = disc(pupil, VIEW), unoccluded(view, Boundaries(pupil, iris))
        return (maps * 255 + 0.5).astype(np.uint8)
