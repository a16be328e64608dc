"""One score for a capture, and the report that callers get."""

from collections.abc import Sequence

import numpy as np

from irisdex.core.capture import Capture, LocatedEye
from irisdex.core.quality import ENROLMENT_QUALITY, EyeQuality, Quality
from irisdex.core.template import Template

_USABLE = (0.15, 0.9)
"""The shares of reliable bits that score 0 and 100."""
_SURE = 0.012
"""The mean doubt of a map whose only soft pixels are those of a clean edge."""


def grade(eye: LocatedEye, template: Template) -> int:
    """Matches fail when the encoder trusts few of its bits, or the segmenter is unsure where the iris ends."""
    doubt = np.minimum(eye.masks.iris, ~eye.masks.iris).mean() / 255
    return round(float(np.interp(template.usable, _USABLE, (0, 100)) * _SURE / max(doubt, _SURE)))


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
