"""What needs no store."""

import os
from collections.abc import Iterable

from irisdex.core.arrays import Floats
from irisdex.core.calibration import DEFAULT_FMR, rate_or
from irisdex.core.capture import Purpose, best_template
from irisdex.core.results import Result
from irisdex.core.sides import Side
from irisdex.core.template import Template
from irisdex.ingest.sources import ImageSource, read_capture, read_image
from irisdex.recipes import DEFAULT_RECIPE
from irisdex.wiring.stages import named_ingest

RecipeName = str | os.PathLike[str]
"""The name of a shipped recipe, or a folder that training has written."""


def extract(image: ImageSource, *, eye: str = Side.UNKNOWN, recipe: RecipeName = DEFAULT_RECIPE) -> Template:
    """The template of the best eye in an image, a video or a record; of one that holds both, `eye` picks a side.

    Raises InvalidImage for a file that cannot be read, and UnusableCapture where it shows no usable iris.
    """
    file = read_image(image, Side.named(eye))
    return best_template(named_ingest(recipe)[1].extract(file, Purpose.SEARCH))


def compare(
    a: ImageSource | Template,
    b: ImageSource | Template,
    *,
    fmr: float | None = None,
    recipe: RecipeName = DEFAULT_RECIPE,
) -> Result:
    """Whether two images or templates are of the same eye, at a false match rate of `fmr` (1e-6 by default)."""
    from irisdex.engine import deciding, presenting  # They load the compiler.

    rate = rate_or(DEFAULT_FMR, "fmr", fmr)
    pair = [read_capture(a), read_capture(b)]
    loaded, ingest = named_ingest(recipe)
    first, second = (presenting.present([shown], ingest, loaded.id, loaded.calibration) for shown in pair)
    return deciding.compare(first, second, loaded.calibration, rate)


def explain(
    a: ImageSource, b: ImageSource, *, fmr: float | None = None, recipe: RecipeName = DEFAULT_RECIPE
) -> tuple[Result, str]:
    """The result of `compare`, and a self-contained HTML page that shows how it came about. The page has both eyes."""
    from irisdex.engine import explaining
    from irisdex.pages.explanation import explanation_page

    rate, pair = rate_or(DEFAULT_FMR, "fmr", fmr), [read_image(a), read_image(b)]
    loaded, ingest = named_ingest(recipe)
    explanation = explaining.explain(pair, ingest, loaded.calibration, rate)
    return explanation.result, explanation_page(explanation)


def similarity(probes: Iterable[Template], references: Iterable[Template]) -> Floats:
    """The exact score of every probe against every reference, shaped (probes, references). Higher is more alike."""
    from irisdex.matching import similarity as exact  # As above.

    return exact.similarity(list(probes), list(references))
