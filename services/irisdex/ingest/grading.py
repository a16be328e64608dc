"""One score for a capture, and the report that callers get."""

from collections.abc import Sequence

import numpy as np

from irisdex.core.capture import Capture, LocatedEye
from irisdex.core.quality import ENROLMENT_QUALITY, EyeQuality, Quality
from irisdex.core.template import Template


def grade(eye: LocatedEye, template: Template) -> int:
    return int(np.clip((template.usable - 0.25) * 160, 0, 100))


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
