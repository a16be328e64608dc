"""One score for a capture, and the report that callers get."""

from collections.abc import Sequence

import cv2
import numpy as np

from irisdex.core.capture import Capture, LocatedEye
from irisdex.core.quality import ENROLMENT_QUALITY, EyeQuality, Quality
from irisdex.core.template import Template
from irisdex.imaging import cut
from irisdex.ingest.measures import sharpness

_USABLE = (0.15, 0.9)
"""The shares of reliable bits that score 0 and 100."""
_LEAST_LIGHT = 16
_SHARP = (6, 45)
_SURE_DISC, _SURE_VISIBLE = 0.014, 0.017
"""The mean doubt of maps whose only soft pixels are those of clean edges."""


def grade(eye: LocatedEye, template: Template) -> int:
    """Matches fail when few bits are reliable, the picture is blurred or dark, or the segmenter is unsure."""
    score = np.interp(template.usable, _USABLE, (0, 100)) * np.interp(sharpness(eye), _SHARP, (0, 1))
    # In the dark, sensor noise passes for sharp texture.
    light = cut(eye.frame.pixels, eye.masks.window, len(eye.masks.visible) // 4)
    score *= min(cv2.mean(light, (eye.masks.visible[2::4, 2::4] > 127).astype(np.uint8))[0] / _LEAST_LIGHT, 1)
    for likelihood, sure in ((eye.masks.iris, _SURE_DISC), (eye.masks.visible, _SURE_VISIBLE)):
        score *= sure / max(cv2.mean(cv2.min(likelihood, ~likelihood))[0] / 255, sure)
    return round(float(score))


def report(captures: Sequence[Capture]) -> Quality:
    """`captures` come best first. Of a video, the best frame is described."""
    best = captures[0]
    eyes = [
        EyeQuality(each.side, each.quality, bool(each.template), each.reasons, each.measures, each.seconds)
        for each in captures
        if each.seconds == best.seconds
    ]
    fit, advice = bool(best.template) and best.quality >= ENROLMENT_QUALITY, [reason.advice for reason in best.reasons]
    return Quality("usable" if best.template else "retake", best.quality, fit, best.reasons, tuple(advice), tuple(eyes))
