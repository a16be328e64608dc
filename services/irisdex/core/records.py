"""What a store holds."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Generic, Literal, TypeVar

from irisdex.core.calibration import DEFAULT_FMR, DEFAULT_FPIR, Calibration, check_rate
from irisdex.core.errors import InvalidArgument
from irisdex.core.limits import MOST_FAILURES
from irisdex.core.sides import Side

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Policy:
    """`fmr` and `fpir` apply when a caller asks for no rate, and are the loosest that any key but an admin's may."""

    fmr: float = DEFAULT_FMR
    fpir: float = DEFAULT_FPIR
    require_consent: bool = False
    require_expiry: bool = False
    require_liveness: bool = False
    """Identification and verification need a video that answers a challenge."""
    max_failures: int = 10
    """Failed verifications of one subject, over REST, after which the next are refused for a while."""


@dataclass(frozen=True, slots=True)
class PolicyChange:
    """What is left out stays as it is."""

    fmr: float | None = None
    fpir: float | None = None
    require_consent: bool | None = None
    require_expiry: bool | None = None
    require_liveness: bool | None = None
    max_failures: int | None = None

    def applied_to(self, policy: Policy) -> Policy:
        policy = replace(policy, **{name: value for name, value in asdict(self).items() if value is not None})
        check_rate("fmr", policy.fmr)
        check_rate("fpir", policy.fpir)
        if not 1 <= policy.max_failures <= MOST_FAILURES:
            raise InvalidArgument(f"max_failures is from 1 to {MOST_FAILURES:,}")
        return policy


@dataclass(frozen=True, slots=True)
class GalleryInfo:
    name: str
    recipe: str
    """The id of the recipe that its templates were made with."""
    subjects: int
    samples: int
    policy: Policy
    calibrated_on: Literal["recipe", "camera"]
    """Whether its thresholds are the recipe's, or from `irisdex calibrate`."""
    classifier: Literal["none", "current", "retraining"]
    protection_keys: int
    """How many it has had. With none, its codes are encrypted but not transformed."""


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
    changed: int
    """The stamp of the last revision that added or erased samples."""
    classifier: Literal["none", "current", "retraining"]
    protection_keys: int
    sealed_protection: bytes | None = field(repr=False)

    def codes_alike(self, other: "GalleryRecord") -> bool:
        """Whether what a matcher made of a sample at one revision still holds at the other."""
        return (self.recipe, self.sealed_protection) == (other.recipe, other.sealed_protection)

    @property
    def info(self) -> GalleryInfo:
        state = self.policy, self.calibration.source, self.classifier, self.protection_keys
        return GalleryInfo(self.name, self.recipe, self.subjects, self.samples, *state)


@dataclass(frozen=True, slots=True)
class SubjectInfo:
    subject: str
    samples: dict[Side, int]
    enrolled_at: datetime
    consent: str | None
    expires: datetime | None


@dataclass(frozen=True, slots=True)
class SampleInfo:
    id: int
    eye: Side
    enrolled_at: datetime


@dataclass(frozen=True, slots=True)
class ErasureReceipt:
    subject: str
    samples: int
    erased_at: datetime
    tombstone: str
    """The keyed hash of the id, which is all that the store keeps."""


@dataclass(frozen=True)
class Page(Generic[T]):
    """Part of a list, oldest first. Pass `next` as `after` for the rest; it is null on the last page."""

    items: list[T]
    next: int | None

    @staticmethod
    def of(keyed: dict[int, T], limit: int) -> "Page[T]":
        """`keyed` is in order, and has more than `limit` items if the list goes on."""
        keys = list(keyed)[:limit]
        return Page([keyed[key] for key in keys], keys[-1] if len(keyed) > limit else None)


def every_item(page_after: Callable[[int], Page[T]]) -> Iterator[T]:
    after: int | None = 0
    while after is not None:
        page = page_after(after)
        yield from page.items
        after = page.next
