"""What a store holds."""

from dataclasses import dataclass
from datetime import datetime

from irisdex.core.calibration import Calibration
from irisdex.core.sides import Side


@dataclass(frozen=True, slots=True)
class Policy:
    """The error rates that apply when a caller asks for none."""

    fmr: float
    fpir: float


@dataclass(frozen=True, slots=True)
class GalleryInfo:
    name: str
    recipe: str
    """The id of the recipe that its templates were made with."""
    subjects: int
    samples: int
    policy: Policy


@dataclass(frozen=True, slots=True)
class GalleryRecord:
    """A gallery at one revision."""

    key: int
    name: str
    recipe: str
    subjects: int
    samples: int
    policy: Policy
    calibration: Calibration
    revision: int
    stamp: int
    """Random, and new with each revision: a restored backup may reuse a revision, but not its stamp."""

    @property
    def info(self) -> GalleryInfo:
        return GalleryInfo(self.name, self.recipe, self.subjects, self.samples, self.policy)


@dataclass(frozen=True, slots=True)
class SubjectInfo:
    subject: str
    samples: dict[Side, int]
    enrolled_at: datetime


@dataclass(frozen=True, slots=True)
class ErasureReceipt:
    subject: str
    samples: int
    erased_at: datetime
    tombstone: str
    """The keyed hash of the id, which is all that the store keeps."""
