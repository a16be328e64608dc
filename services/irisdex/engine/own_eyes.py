"""Whether a new sample can belong to the subject that it is offered for."""

from collections.abc import Sequence

import numpy as np

from irisdex.core.calibration import DEFAULT_FMR, Calibration
from irisdex.core.errors import ConflictingEye
from irisdex.core.sides import Side
from irisdex.matching.similarity import similarity
from irisdex.store.subjects import Sample

_AGREEMENT_FMR = 1e-3
"""Looser than recognition: the caller has said who this is, and the check is there to catch a mix-up."""


def check_own_eyes(subject: str, new: Sample, known: Sequence[Sample], calibration: Calibration) -> None:
    if not known:
        return
    scores, in_a_mirror = similarity([new.template, new.template.mirrored()], [sample.template for sample in known])
    if in_a_mirror.max() > max(calibration.threshold(DEFAULT_FMR / len(known)), scores.max()):
        raise ConflictingEye(
            f"this is the mirror image of an eye that {subject!r} has enrolled: one of the two is flipped"
        )
    agreement = calibration.threshold(_AGREEMENT_FMR / len(known))
    sides = np.array([sample.side for sample in known])
    if new.side is not Side.UNKNOWN:
        other = Side.LEFT if new.side is Side.RIGHT else Side.RIGHT
        if (scores[sides == other] > calibration.threshold(DEFAULT_FMR)).any():
            raise ConflictingEye(
                f"the {new.side} eye given for {subject!r} is the same eye as their {other} one: "
                "it is repeated, or the sides are swapped"
            )
        if (same_side := sides == new.side).any() and not (scores[same_side] > agreement).any():
            raise ConflictingEye(f"this is not the {new.side} eye that {subject!r} has enrolled")
    if not (scores > agreement).any() and _two_eyes(known, agreement):
        raise ConflictingEye(f"this is neither of the two eyes that {subject!r} has enrolled")


def _two_eyes(samples: Sequence[Sample], agreement: float) -> bool:
    """Whether some sample is joined to the first by no chain of matches or shared sides."""
    templates, sides = [sample.template for sample in samples], np.array([sample.side for sample in samples])
    joined = (similarity(templates, templates) > agreement) | ((sides[:, None] == sides) & (sides != Side.UNKNOWN))
    joined |= joined.T
    reached = np.arange(len(samples)) == 0
    while (wider := reached | joined[reached].any(0)).sum() > reached.sum():
        reached = wider
    return not reached.all()
