"""A service that answers may still answer wrongly, as a model that gives everybody one code would."""

from collections.abc import Callable
from functools import cache

from irisdex.core.calibration import DEFAULT_FMR, Calibration
from irisdex.core.capture import ImageFile
from irisdex.core.errors import InvalidRecipe, MissingDownload, Unavailable
from irisdex.core.recipe import Recipe
from irisdex.core.records import GalleryRecord
from irisdex.core.stages import Ingest, Matcher, Search
from irisdex.core.template import Template
from irisdex.engine.presenting import present
from irisdex.engine.question import needs_no_shortlist
from irisdex.ingest.sources import read_image
from irisdex.matching.similarity import similarity


def check_recognition(gallery: GalleryRecord, ingest: Ingest, matcher: Matcher) -> None:
    probe = check_models(ingest, gallery.recipe, gallery.calibration)
    matcher.search(Search(gallery.key, gallery.stamp, [probe], 1, exact=needs_no_shortlist(gallery)))


def check_models(ingest: Ingest, recipe: str, calibration: Calibration) -> Template:
    """Gives the template of one of the known eyes."""
    presented = present(_known_eyes(), ingest, recipe, calibration)
    if presented.reasons:
        raise Unavailable("the models find no iris in a known eye")
    mate, stranger = similarity(presented.templates[:1], presented.templates[1:])[0]
    if not mate > calibration.threshold(DEFAULT_FMR) > stranger:
        raise Unavailable("the models do not tell a known match from a known non-match")
    return presented.templates[0]


def check_recipe(recipe: Recipe, ingest_of: Callable[[Recipe], Ingest]) -> None:
    """Of one that no service has run yet."""
    try:
        check_models(ingest_of(recipe), recipe.id, recipe.calibration)
    except MissingDownload:
        raise
    except Exception as error:  # Models of the wrong shape can fail in any way.
        raise InvalidRecipe(f"recipe {recipe.id} does not work: {error}") from error


@cache
def _known_eyes() -> list[ImageFile]:
    """An eye, the same eye again, and another."""
    from irisdex.rendering import Shot, render_eye

    shots = [(eye, Shot(seed=seed, width=320, height=240, radius=80)) for seed, eye in enumerate((0, 0, 1))]
    return [read_image(render_eye(eye, shot).pixels) for eye, shot in shots]
