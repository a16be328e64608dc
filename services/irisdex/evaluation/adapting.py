"""Which images fine-tune a recipe, and which are kept back for the gate."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from irisdex.core.capture import ImageFile
from irisdex.core.errors import InvalidImage, InvalidRecipe, TrainingFailed
from irisdex.core.methods import LEARNED
from irisdex.core.recipe import Recipe
from irisdex.core.stages import Ingest
from irisdex.evaluation.labels import Judge, eye_labels
from irisdex.evaluation.sample import Example, labelled_templates

LEAST_PEOPLE = 20
LEAST_EYES = 16
MOST_PEOPLE = 1500
MOST_JUDGED = 200
"""People."""
_LEAST_JUDGED = 10
_JUDGED_SHARE = 0.25
_MOST_IMAGES = 6000
_MOST_OF_A_PERSON = 60
_MOST_BYTES = 2**30


def check_tunable(recipe: Recipe) -> None:
    if recipe.method != LEARNED.name:
        raise InvalidRecipe(f"recipe {recipe.name!r} cannot be fine-tuned: only the default one and its offspring can")


def in_turn(people: Iterable[str]) -> list[str]:
    """An order that is as good as random, and the same each time: whoever was kept back once is kept back again."""
    return sorted(people, key=lambda person: hashlib.sha256(person.encode()).digest())


def kept_back(people: Collection[str], seen: Collection[str]) -> set[str]:
    """`people` have two images or more each. Those `seen` have trained a recipe that is to be compared."""
    unseen = in_turn(set(people) - set(seen))
    if len(people) < LEAST_PEOPLE or len(unseen) < _LEAST_JUDGED:
        raise TrainingFailed(
            f"too few to train on: {len(people)} people with two images or more, {len(unseen)} of them new to the "
            f"recipe. It takes {LEAST_PEOPLE}, and {_LEAST_JUDGED} new ones; 50 with ten images each are a good start"
        )
    return set(unseen[: min(max(round(len(people) * _JUDGED_SHARE), _LEAST_JUDGED), MOST_JUDGED)])


def by_person(examples: Iterable[Example]) -> dict[str, list[Example]]:
    """Those who have two images or more."""
    people = defaultdict(list)
    for example in examples:
        people[example.subject].append(example)
    return {person: own for person, own in people.items() if len(own) > 1}


def loaded(people: Collection[Sequence[Example]]) -> list[Example]:
    """In memory, up to the limits, with as many people as possible. An image that cannot be read is left out."""
    share, size = min(max(_MOST_IMAGES // max(len(people), 1), 4), _MOST_OF_A_PERSON), 0
    examples: list[Example] = []
    for own in people:
        if size > _MOST_BYTES or len(examples) >= _MOST_IMAGES:
            break
        for example in _from_each_side(own)[:share]:
            with suppress(InvalidImage):
                size += len((file := example.read()).data)
                examples.append(replace(example, read=partial(ImageFile, file.name, file.data, file.side)))
    return examples


def seen_by(recipe: Recipe, ingest: Ingest, examples: Sequence[Example]) -> Judge:
    return labelled_templates(examples, ingest)[0], recipe.calibration


def lessons(recipe: Recipe, ingest: Ingest, examples: Sequence[Example]) -> list[list[bytes]]:
    """The files of each eye, less those that are plainly mislabelled. Raises TrainingFailed."""
    eyes = defaultdict(list)
    for example, label in zip(examples, eye_labels(seen_by(recipe, ingest, examples)) if examples else [], strict=True):
        if label:
            eyes[example.subject, label].append(example.read().data)
    if len(mates := [files for files in eyes.values() if len(files) > 1]) < LEAST_EYES:
        raise TrainingFailed(f"too few to train on: {len(mates)} eyes with two images or more, of {LEAST_EYES}")
    return mates


def _from_each_side(examples: Sequence[Example]) -> list[Example]:
    sides = defaultdict(list)
    for example in examples:
        sides[example.side].append(example)
    return [example for turn in zip_longest(*sides.values()) for example in turn if example]
