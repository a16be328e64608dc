"""A service that answers may still answer wrongly, as a model that gives everybody one code would."""

import threading
import time
from collections.abc import Callable
from functools import cache

from irisdex.core.calibration import DEFAULT_FMR, Calibration
from irisdex.core.capture import ImageFile
from irisdex.core.context import request_id, serving
from irisdex.core.errors import InvalidRecipe, IrisdexError, MissingDownload, Unavailable
from irisdex.core.recipe import Recipe
from irisdex.core.records import GalleryRecord
from irisdex.core.stages import Ingest, Matcher, Search
from irisdex.core.template import Template
from irisdex.engine.presenting import present
from irisdex.engine.question import needs_no_shortlist
from irisdex.ingest.sources import read_image
from irisdex.matching.similarity import similarity

_FRESH_SECONDS = 1
_PATIENCE_SECONDS = 10


class Readiness:
    """Anybody may ask, so the check runs at most once a second, and one at a time. The others get the last answer."""

    def __init__(self, check: Callable[[], None]) -> None:
        self._check, self._lock = check, threading.Lock()
        self._fault: str | None = "the gateway is starting"
        self._checked_at = -float(_FRESH_SECONDS)

    def fault(self) -> str | None:
        if time.monotonic() - self._checked_at > _FRESH_SECONDS and self._lock.acquire(blocking=False):
            try:
                with serving(request_id(), _PATIENCE_SECONDS):
                    self._check()
                self._fault = None
            except IrisdexError as error:
                self._fault = str(error)
            finally:
                self._checked_at = time.monotonic()
                self._lock.release()
        return self._fault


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
