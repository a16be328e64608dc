"""What a store holds."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Generic, Literal, TypeVar

from irisdex.core.calibration import DEFAULT_FMR, DEFAULT_FPIR, Calibration, check_rate
from irisdex.core.errors import InvalidArgument
from irisdex.core.limits import POLICY_RANGES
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
    retrain_after: int = 400
    """New samples after which a server that retrains by itself does so. With 0 it never does."""
    forget_after_minutes: int = 60
    """How long erasures gather before the recipes that were trained on those subjects are replaced."""
    keep_probes_hours: int = 0
    """For which the eye of a search that gave `review` is kept, for an operator to see. With 0 it never is."""


@dataclass(frozen=True, slots=True)
class PolicyChange:
    """What is left out stays as it is."""

    fmr: float | None = None
    fpir: float | None = None
    require_consent: bool | None = None
    require_expiry: bool | None = None
    require_liveness: bool | None = None
    max_failures: int | None = None
    retrain_after: int | None = None
    forget_after_minutes: int | None = None
    keep_probes_hours: int | None = None

    def applied_to(self, policy: Policy) -> Policy:
        policy = replace(policy, **{name: value for name, value in asdict(self).items() if value is not None})
        check_rate("fmr", policy.fmr)
        check_rate("fpir", policy.fpir)
        for name, (least, most) in POLICY_RANGES.items():
            if not least <= getattr(policy, name) <= most:
                raise InvalidArgument(f"{name} is from {least} to {most:,}")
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
    left_behind: int
    """Samples that its recipe cannot encode, and that are searched under an earlier one."""


@dataclass(frozen=True, slots=True)
class Remainder:
    """The samples that are still searched under one earlier recipe."""

    recipe: str
    calibration: Calibration
    samples: int
    edition: int
    """Not zero, and new whenever they change."""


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
    regrouped: int
    """How often samples have passed from one subject to another."""
    incoming: str | None
    """The recipe that it is moving to. New samples are encoded with that one too."""
    backfilled: bool
    """Every sample has been, so matchers load them."""
    remainders: tuple[Remainder, ...]
    edition: int = 0
    """Of the remainder, if this is a view of one."""

    @property
    def views(self) -> list["GalleryRecord"]:
        """What a search covers: the gallery itself, and then each remainder as if it were the gallery."""
        return [
            self,
            *(
                replace(self.under(each.recipe), calibration=each.calibration, edition=each.edition)
                for each in self.remainders
            ),
        ]

    def under(self, recipe: str) -> "GalleryRecord":
        return replace(self, recipe=recipe, classifier="none", incoming=None, remainders=())

    @property
    def recipes(self) -> tuple[str, ...]:
        """Those that a new sample is encoded with, the active one first."""
        return tuple(dict.fromkeys([*(view.recipe for view in self.views), *filter(None, [self.incoming])]))

    def searched_alike(self, other: "GalleryRecord") -> bool:
        return (self.recipe, self.remainders, self.regrouped) == (other.recipe, other.remainders, other.regrouped)

    def encoded_alike(self, other: "GalleryRecord") -> bool:
        """Whether an enrolment that was prepared at one revision may be committed at the other."""
        return self.recipes == other.recipes and self.searched_alike(other)

    def codes_alike(self, other: "GalleryRecord") -> bool:
        """Whether what a matcher made of a sample at one revision still holds at the other."""
        return all(getattr(self, name) == getattr(other, name) for name in ("recipe", "edition", "sealed_protection"))

    @property
    def info(self) -> GalleryInfo:
        state = self.policy, self.calibration.source, self.classifier, self.protection_keys
        left_behind = sum(each.samples for each in self.remainders)
        return GalleryInfo(self.name, self.recipe, self.subjects, self.samples, *state, left_behind)


@dataclass(frozen=True, slots=True)
class SubjectInfo:
    subject: str
    samples: dict[Side, int]
    enrolled_at: datetime
    consent: str | None
    expires: datetime | None
    trainable: bool
    merged_into: str | None
    """The subject who holds their samples."""
    absorbed: tuple[str, ...]
    """The subjects who have been merged into them."""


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
    retraining_at: datetime | None
    """If their images trained a recipe: when the retraining without them is due, after which that recipe is deleted."""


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
