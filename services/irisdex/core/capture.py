"""The values that pass between the extraction stages."""

from dataclasses import dataclass, field

from irisdex.core.arrays import Bytes
from irisdex.core.geometry import Boundaries, Window
from irisdex.core.template import Template


@dataclass(frozen=True, slots=True)
class ImageFile:
    """The bytes of an image file, and what to call it in messages."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """An upright, one-channel picture, no larger than the working size."""

    pixels: Bytes = field(repr=False)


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


@dataclass(frozen=True, slots=True)
class Capture:
    """A usable image, encoded. `mirror` is the template that its mirror image would give, where that was asked for."""

    template: Template
    mirror: Template | None = None
