"""What can be asked of a capture without matching it."""

from collections.abc import Callable, Iterable

from irisdex.core.capture import ImageFile, Purpose, reasons_against
from irisdex.core.errors import InvalidArgument, UnusableCapture
from irisdex.core.limits import MAX_RECORD_IMAGES
from irisdex.core.quality import Quality
from irisdex.core.reasons import Reason
from irisdex.ingest.sources import ImageSource, read_image, read_sided
from irisdex.library.stateless import RecipeName
from irisdex.recipes import DEFAULT_RECIPE
from irisdex.wiring.stages import named_ingest

_MOST_RATIO = 100
_LONGEST_SIDE = 2**16 - 1


def quality(image: ImageSource, *, recipe: RecipeName = DEFAULT_RECIPE) -> Quality:
    """Whether an image, a video or a record can be used, how good it is, and what the person could do better."""
    from irisdex.ingest.grading import report

    file = read_image(image)
    return report(named_ingest(recipe)[1].extract(file, Purpose.REPORT))


def best_frame(
    frames: Iterable[ImageSource],
    *,
    enrolment: bool = False,
    advise: Callable[[Quality], object] = lambda _: None,
    recipe: RecipeName = DEFAULT_RECIPE,
) -> bytes:
    """Read a camera's frames until one is good enough, and give the best as an image file.

    `advise` hears of each frame. With `enrolment`, a frame must pass the stricter gate. If none is usable, the best is
    still given, and will get its `retake`.
    """
    from irisdex.ingest.live import Screening

    screening = Screening(named_ingest(recipe)[1], enrolment=enrolment)
    for frame in frames:
        advise(screening.offer(read_image(frame)))
        if screening.done:
            break
    if not screening.best:
        raise UnusableCapture(Reason.NO_IRIS)
    return screening.best.data


def iso_record(
    *images: ImageSource,
    left: ImageSource | None = None,
    right: ImageSource | None = None,
    kind: int = 3,
    ratio: float | None = None,
) -> bytes:
    """An ISO/IEC 19794-6:2011 record of each usable eye. Raises UnusableCapture for an image that has none.

    `kind` is 1 (uncropped), 2 (VGA), 3 (cropped) or 7 (cropped and masked). The images are lossless unless a
    compression `ratio` is given.
    """
    from irisdex.ingest.exporting import exported
    from irisdex.records import iso19794

    if kind not in (iso19794.UNCROPPED, iso19794.VGA, iso19794.CROPPED, iso19794.MASKED):
        raise InvalidArgument(f"the kind of image is 1, 2, 3 or 7, not {kind!r}")
    if ratio is not None and not (isinstance(ratio, int | float) and 1 <= ratio <= _MOST_RATIO):
        raise InvalidArgument(f"the compression ratio is from 1 to {_MOST_RATIO}, not {ratio!r}")

    def written(file: ImageFile) -> list[iso19794.Written]:
        seen = named_ingest(DEFAULT_RECIPE)[1].eyes(file, Purpose.PROBE)
        if not seen[0][0].template:
            raise UnusableCapture(*reasons_against(capture for capture, _ in seen))
        return [
            exported(eye, capture.side.otherwise(file.side), capture.quality, kind, ratio)
            for capture, eye in seen
            if eye and capture.template and capture.seconds == seen[0][0].seconds
        ]

    eyes = [eye for file in read_sided(images, left, right) for eye in written(file)]
    if len(eyes) > MAX_RECORD_IMAGES or max(max(eye.width, eye.height) for eye in eyes) > _LONGEST_SIDE:
        raise InvalidArgument(f"a record holds {MAX_RECORD_IMAGES} images at most, of {_LONGEST_SIDE:,} pixels a side")
    return iso19794.write(eyes)
