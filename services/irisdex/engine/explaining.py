"""A comparison, with all that led to its result."""

from collections.abc import Sequence

from irisdex.core.calibration import Calibration
from irisdex.core.capture import ImageFile, Purpose
from irisdex.core.explanation import Explanation, Shown
from irisdex.core.stages import Ingest
from irisdex.engine import deciding
from irisdex.engine.presenting import Presented, one_person
from irisdex.matching.alignment import aligned
from irisdex.matching.similarity import similarity


def explain(pair: Sequence[ImageFile], ingest: Ingest, calibration: Calibration, fmr: float) -> Explanation:
    seen = [one_person(ingest.extract(file, Purpose.EXPLANATION), calibration) for file in pair]
    a, b = presented = [Presented.of(*each) for each in zip(pair, seen, strict=True)]
    result = deciding.compare(a, b, calibration, fmr)
    eyes, alignment = [Shown(file.name, captures[0]) for file, captures in zip(pair, seen, strict=True)], None
    if a.templates and b.templates:
        turned, fixed = (0, 1) if deciding.is_probe(a, b) else (1, 0)
        probes = (presented[turned].mirrored() if result.mirrored else presented[turned]).templates
        references = presented[fixed].templates
        row, column = divmod(int(similarity(probes, references).argmax()), len(references))
        alignment = aligned(probes[row], references[column])
        # Usable captures come first, so a template's place is its capture's.
        eyes[turned] = Shown(pair[turned].name, seen[turned][row], alignment.turn if alignment else 0, result.mirrored)
        eyes[fixed] = Shown(pair[fixed].name, seen[fixed][column])
    return Explanation(result, (eyes[0], eyes[1]), alignment, calibration)
