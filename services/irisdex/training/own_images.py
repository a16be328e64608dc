"""Fine-tuning on a user's manifests, through the gate that a gallery's retraining goes through."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from irisdex.core.recipe import Recipe
from irisdex.core.rollouts import Comparison
from irisdex.engine.rollouts.learning import gated
from irisdex.evaluation import adapting
from irisdex.evaluation.sample import Example, whole_manifest
from irisdex.training.tuning import fine_tuned
from irisdex.wiring.stages import local_ingest


def tuned(
    start: Recipe, manifests: Iterable[str], report: Callable[[float], object], effort: float, seed: int
) -> tuple[Recipe, Comparison]:
    adapting.check_tunable(start)
    entries = {entry.path: entry for manifest in manifests for entry in whole_manifest(manifest)}
    people = adapting.by_person(map(Example.of, entries.values()))
    kept_back = adapting.kept_back(people, start.subjects)
    examples = adapting.loaded([people[each] for each in adapting.in_turn(people.keys() - kept_back)])
    eyes = adapting.lessons(start, local_ingest(start), examples)
    candidate = fine_tuned(start, eyes, report, effort, seed)
    judged = adapting.loaded([people[each] for each in sorted(kept_back)])
    comparison, calibration = gated(start, candidate, judged, local_ingest)
    subjects = tuple(sorted({*start.subjects, *(example.subject for example in examples)}))
    return replace(candidate, calibration=calibration or start.calibration, subjects=subjects), comparison
