"""Training and the gate, on a gallery's own images."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from irisdex.core.calibration import Calibration
from irisdex.core.errors import InvalidRecipe
from irisdex.core.methods import LEARNED
from irisdex.core.recipe import Recipe
from irisdex.core.records import GalleryRecord
from irisdex.core.rollouts import Comparison, Trainer
from irisdex.core.stages import Ingest
from irisdex.engine.readiness import check_recipe
from irisdex.evaluation import adapting, gate
from irisdex.evaluation.sample import Example
from irisdex.store.moves import Move
from irisdex.store.originals import Original
from irisdex.store.store import Store


@dataclass(frozen=True, slots=True)
class Workshop:
    """What a rollout needs in its own process, even in a cluster: a candidate is served nowhere until it has passed."""

    find: Callable[[str], Recipe]
    """By what a caller calls it."""
    ingest: Callable[[Recipe], Ingest]
    train: Trainer
    default: str
    """The name of the shipped recipe that has seen none of a gallery's subjects."""


def retrain(
    store: Store, workshop: Workshop, move: Move, gallery: GalleryRecord, report: Callable[[float], None]
) -> None:
    move.count_as_learnt()
    active = store.holdings.recipe(gallery, gallery.recipe)
    adapting.check_tunable(active)
    start = store.holdings.recipe(gallery, _base(store, workshop, gallery))
    people = store.originals.of_volunteers(gallery, adapting.MOST_PEOPLE)
    kept_back = adapting.kept_back(people, {*active.subjects, *start.subjects})
    examples = _loaded(store, people, move.begin_training(start.id, people.keys() - kept_back))
    eyes = adapting.lessons(start, workshop.ingest(start), examples)
    move.trained(replace(workshop.train(start, eyes, report), name=f"retrained {datetime.now(UTC):%Y-%m-%d %H:%M}"))


def judge(store: Store, workshop: Workshop, gallery: GalleryRecord, key: str) -> tuple[Comparison, Calibration | None]:
    active, candidate = (store.holdings.recipe(gallery, each) for each in (gallery.recipe, key))
    people = store.originals.of_volunteers(gallery, adapting.MOST_JUDGED, unknown_to=(active.id, candidate.id))
    return gated(active, candidate, _loaded(store, people, people), workshop.ingest)


def gated(
    active: Recipe, candidate: Recipe, examples: Sequence[Example], ingest_of: Callable[[Recipe], Ingest]
) -> tuple[Comparison, Calibration | None]:
    """A candidate that passes on the examples must also pass the check that a server's readiness rests on."""
    comparison, calibration = gate.judge(
        *(adapting.seen_by(each, ingest_of(each), examples) for each in (active, candidate))
    )
    if calibration and comparison.verdict in ("better", "same"):
        try:
            check_recipe(replace(candidate, calibration=calibration), ingest_of)
        except InvalidRecipe as error:
            comparison = replace(comparison, verdict="unsafe", reason=str(error))
    return comparison, calibration


def untainted(store: Store, workshop: Workshop, gallery: GalleryRecord, method: str | None = None) -> str:
    """The last active recipe that no erased or excluded subject has trained; failing that, the shipped one."""
    for info in store.holdings.earlier(gallery):
        if not info.forget_at and method in (None, info.method):
            return info.id
    store.holdings.add(gallery, shipped := workshop.find(workshop.default))
    return shipped.id


def _base(store: Store, workshop: Workshop, gallery: GalleryRecord) -> str:
    """Each retraining starts afresh from the same recipe, so that none drifts or inherits an erased subject."""
    held = {info.id: info for info in store.holdings.of(gallery)}
    base = held.get(held[gallery.recipe].tuned_from or "", held[gallery.recipe])
    return untainted(store, workshop, gallery, LEARNED.name) if base.forget_at else base.id


def _loaded(store: Store, people: Mapping[str, Sequence[Original]], chosen: Collection[str]) -> list[Example]:
    return adapting.loaded(
        [
            [Example(name, each.side, f"sample {each.sample}", partial(store.originals.read, each)) for each in own]
            for name, own in people.items()
            if name in chosen
        ]
    )
