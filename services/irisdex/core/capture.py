"""The values that pass between the extraction stages."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from irisdex.core.arrays import Bytes
from irisdex.core.errors import UnusableCapture
from irisdex.core.geometry import Boundaries, Window
from irisdex.core.quality import Measures
from irisdex.core.reasons import Reason
from irisdex.core.sides import Side
from irisdex.core.template import Template


@dataclass(frozen=True, slots=True)
class ImageFile:
    """The bytes of an image, a video or a record, what to call it in messages, and which eye the caller says it is."""

    name: str
    data: bytes = field(repr=False)
    side: Side = Side.UNKNOWN


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """An upright, one-channel picture, no larger than the working size."""

    pixels: Bytes = field(repr=False)
    shrunk: float = 1.0
    """How many of the file's pixels each one spans."""
    colour: Bytes | None = field(default=None, repr=False)
    """Red, green and blue on a last axis, where the file has them and the recipe reads them."""

    @property
    def rgb(self) -> Bytes:
        return self.pixels[..., None].repeat(3, 2) if self.colour is None else self.colour


@dataclass(frozen=True, slots=True, eq=False)
class Masks:
    """Square maps of `window`, from 0 (surely not) to 255 (surely). The two discs include their hidden parts."""

    window: Window
    pupil: Bytes = field(repr=False)
    iris: Bytes = field(repr=False)
    visible: Bytes = field(repr=False)


@dataclass(frozen=True, slots=True, eq=False)
class LocatedEye:
    frame: Frame
    masks: Masks
    boundaries: Boundaries


class Purpose(StrEnum):
    PROBE = "probe"
    SEARCH = "search"
    """A probe with features, if the recipe has them."""
    TRAINING = "training"
    """With the features of its turned copies too, for a classifier to learn from."""
    ENROLMENT = "enrolment"
    """A stricter gate, and a picture to keep."""
    REPORT = "report"
    """With measures and advice."""
    EXPLANATION = "explanation"
    """A probe with pictures of what was found in it."""
    TRACK = "track"
    """Of a video: every frame in order, in place of the best."""


@dataclass(frozen=True, slots=True)
class Capture:
    """One view of one eye. Without a template it cannot be used, and `reasons` say why."""

    template: Template | None
    quality: int = 0
    reasons: tuple[Reason, ...] = ()
    side: Side = Side.UNKNOWN
    """By the record, or by its place beside the other eye."""
    seconds: float | None = None
    """Into a video."""
    dilation: float | None = None
    """The radius of the pupil over that of the iris."""
    measures: Measures | None = None
    picture: bytes | None = field(default=None, repr=False)
    """A PNG of this eye alone, to be stored where the file holds more than it. For an explanation, a JPEG."""
    strip: bytes | None = field(default=None, repr=False)
    """For an explanation: a PNG of the unwrapped iris."""


def reasons_against(captures: Iterable[Capture]) -> tuple[Reason, ...]:
    return tuple(dict.fromkeys(reason for each in captures if not each.template for reason in each.reasons))


def best_template(captures: list[Capture]) -> Template:
    """`captures` come best first."""
    if template := captures[0].template:
        return template
    raise UnusableCapture(*reasons_against(captures))
