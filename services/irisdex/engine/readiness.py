"""A service that answers may still answer wrongly, as a model that gives everybody one code would."""

from functools import cache

from irisdex.core.calibration import DEFAULT_FMR
from irisdex.core.capture import ImageFile
from irisdex.core.errors import Unavailable
from irisdex.core.records import GalleryRecord
from irisdex.core.stages import Ingest, Matcher, Search
from irisdex.engine.presenting import present
from irisdex.engine.searching import needs_no_shortlist
from irisdex.ingest.sources import read_image
from irisdex.matching.similarity import similarity


def check_recognition(gallery: GalleryRecord, ingest: Ingest, matcher: Matcher) -> None:
    presented = present(_known_eyes(), ingest, gallery.recipe, gallery.calibration)
    if presented.reasons:
        raise Unavailable("the models find no iris in a known eye")
    mate, stranger = similarity(presented.templates[:1], presented.templates[1:])[0]
    if not mate > gallery.calibration.threshold(DEFAULT_FMR) > stranger:
        raise Unavailable("the models do not tell a known match from a known non-match")
    matcher.search(Search(gallery.key, gallery.stamp, presented.templates[:1], 1, exact=needs_no_shortlist(gallery)))


@cache
def _known_eyes() -> list[ImageFile]:
    """An eye, the same eye again, and another."""
    from irisdex.rendering import Shot, render_eye

    shots = [(eye, Shot(seed=seed, width=320, height=240, radius=80)) for seed, eye in enumerate((0, 0, 1))]
    return [read_image(render_eye(eye, shot).pixels) for eye, shot in shots]
