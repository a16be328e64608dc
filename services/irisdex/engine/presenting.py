"""From what a caller shows to templates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from irisdex.core.backend import Probe
from irisdex.core.calibration import DEFAULT_FMR, Calibration
from irisdex.core.capture import Capture, ImageFile, Purpose, reasons_against
from irisdex.core.reasons import Reason
from irisdex.core.results import Liveness
from irisdex.core.sides import Side
from irisdex.core.stages import Ingest
from irisdex.core.template import Template
from irisdex.matching.similarity import check_one_recipe, similarity


@dataclass(frozen=True, slots=True)
class Presented:
    """What a probe gave: a template and a side for each usable capture, and the reasons against the others."""

    templates: list[Template]
    sides: list[Side]
    reasons: tuple[Reason, ...] = ()
    liveness: Liveness = "not_checked"

    @classmethod
    def of(cls, file: ImageFile, captures: Sequence[Capture], liveness: Liveness = "not_checked") -> Self:
        templates = [capture.template for capture in captures if capture.template]
        sides = [each.side.otherwise(file.side) for each in captures if each.template]
        return cls(templates, sides, reasons_against(captures), liveness)

    def mirrored(self) -> Self:
        return replace(self, templates=[template.mirrored() for template in self.templates])


def present(
    probe: Probe, ingest: Ingest, recipe: str, calibration: Calibration, purpose: Purpose = Purpose.PROBE
) -> Presented:
    parts = [
        Presented([shown], [Side.UNKNOWN])
        if isinstance(shown, Template)
        else Presented.of(shown, one_person(ingest.extract(shown, purpose), calibration))
        for shown in probe
    ]
    templates = [template for part in parts for template in part.templates]
    check_one_recipe(templates, recipe)
    reasons = dict.fromkeys(reason for part in parts for reason in part.reasons)
    return Presented(templates, [side for part in parts for side in part.sides], tuple(reasons))


def one_person(captures: list[Capture], calibration: Calibration) -> list[Capture]:
    """A video may pass from one person to another. Beside its best frame, only eyes that match that one are kept."""
    best = [capture.template for capture in captures if capture.template and capture.seconds == captures[0].seconds]
    return [
        capture
        for capture in captures
        if capture.seconds == captures[0].seconds
        or (capture.template and similarity([capture.template], best).max() > calibration.threshold(DEFAULT_FMR))
    ]


def reencoded(stored: ImageFile, ingest: Ingest) -> Template | None:
    """A sample under another recipe. It has passed the enrolment gate once, so the probes' gate is enough."""
    return ingest.extract(stored, Purpose.PROBE)[0].template
