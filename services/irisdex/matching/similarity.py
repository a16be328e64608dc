"""Exact scores of all pairs."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from irisdex.core.arrays import Floats
from irisdex.core.errors import InvalidArgument, RecipeMismatch
from irisdex.core.packing import pack_probes, pack_references, stack
from irisdex.core.template import Template
from irisdex.matching.kernels import score_rows
from irisdex.parallel import in_parallel

_PROBES_PER_TASK = 32
_REFERENCES_PER_TASK = 8192


def similarity(probes: Sequence[Template], references: Sequence[Template]) -> Floats:
    """The score of every probe against every reference, shaped (probes, references). Higher is more alike."""
    check_one_recipe([*probes, *references])
    codes, words = stack(probes), pack_references(stack(references))
    scores = np.empty((len(probes), len(references)), np.float32)

    def score(corner: tuple[int, int]) -> None:
        part = scores[corner[0] : corner[0] + _PROBES_PER_TASK, corner[1] : corner[1] + _REFERENCES_PER_TASK]
        tile = np.empty(part.shape, np.float32)
        score_rows(pack_probes(codes[corner[0] :][: len(part)]), words, corner[1] + np.arange(part.shape[1]), tile)
        part[:] = tile

    rows, columns = range(0, len(probes), _PROBES_PER_TASK), range(0, len(references), _REFERENCES_PER_TASK)
    list(in_parallel(score, product(rows, columns)))
    return scores


def check_one_recipe(templates: Sequence[Template], recipe: str | None = None) -> None:
    if not all(isinstance(template, Template) for template in templates):
        raise InvalidArgument("expected templates: make them from images with irisdex.extract")
    recipes = {template.recipe for template in templates} | ({recipe} if recipe else set())
    if len(recipes) > 1:
        raise RecipeMismatch(f"templates of different recipes cannot be compared: {', '.join(sorted(recipes))}")
