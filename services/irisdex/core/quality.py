"""How good a capture is."""

from dataclasses import dataclass
from typing import Literal

from irisdex.core.reasons import Reason
from irisdex.core.sides import Side

PROBE_QUALITY = 3
ENROLMENT_QUALITY = 10
"""The least score that is accepted for each."""
GOOD_QUALITY = 45
"""A live stream stops at a frame this good."""


@dataclass(frozen=True, slots=True)
class Measures:
    """After ISO/IEC 29794-6. Each runs from 0 to 100 unless it says otherwise."""

    usable_iris_area: float
    iris_sclera_contrast: float
    iris_pupil_contrast: float
    pupil_boundary_circularity: float
    grey_scale_utilisation: float
    """In bits."""
    iris_radius: float
    """In the file's pixels."""
    pupil_dilation: float
    iris_pupil_concentricity: float
    margin_adequacy: float
    sharpness: float


@dataclass(frozen=True, slots=True)
class EyeQuality:
    side: Side
    score: int
    usable: bool
    reasons: tuple[Reason, ...]
    measures: Measures | None
    """Null where no iris was outlined."""
    seconds: float | None
    """Of the frame that was chosen from a video."""


@dataclass(frozen=True, slots=True)
class Quality:
    """Of the best eye in a file. `eyes` has each, best first."""

    decision: Literal["usable", "retake"]
    score: int
    """From 0 to 100. The lower it is, the likelier a failed match."""
    fit_to_enrol: bool
    reasons: tuple[Reason, ...]
    """What is wrong or, for a usable capture, what could be better."""
    advice: tuple[str, ...]
    eyes: tuple[EyeQuality, ...]

    def __bool__(self) -> bool:
        return self.decision == "usable"
