"""Sub-pixel ellipses from the moments of the two soft discs."""

from irisdex.core.capture import Masks
from irisdex.core.errors import UnusableCapture
from irisdex.core.geometry import Boundaries
from irisdex.core.reasons import Reason
from irisdex.imaging import blobs

_LEAST_IRIS_RADIUS = 28
_LEAST_DILATION = 0.08
_MOST_PUPIL_REACH = 0.95


class MomentLocalizer:
    def localize(self, masks: Masks) -> Boundaries:
        pupils, irises = blobs(masks.pupil), blobs(masks.iris)
        if not (pupils and irises):
            raise UnusableCapture(Reason.NO_PUPIL if irises else Reason.NO_IRIS)
        pupil, iris = pupils[0], irises[0]
        reach = (pupil.distance_to(iris) + pupil.radius) / iris.radius
        if pupil.radius < _LEAST_DILATION * iris.radius or reach > _MOST_PUPIL_REACH:
            raise UnusableCapture(Reason.NO_IRIS)
        boundaries = Boundaries(pupil, iris).transformed(masks.window.to_frame(len(masks.iris)))
        if boundaries.iris.radius < _LEAST_IRIS_RADIUS:
            raise UnusableCapture(Reason.IRIS_TOO_SMALL)
        return boundaries
