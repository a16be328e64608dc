"""A pattern of light that a live pupil will follow."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from random import Random
from typing import Self

LIFETIME = timedelta(seconds=60)

_FLASHES = 5
_FLASH_SECONDS = 0.5
_FIRST = (0.8, 2.2)
_GAP = (1.4, 2.8)
_TAIL = 1.4


@dataclass(frozen=True, slots=True)
class Challenge:
    """Film the eye for `seconds`. Keep the screen or the lamp dark, but for `flash_seconds` from each of `flashes`."""

    id: str
    flashes: tuple[float, ...]
    """Seconds from the first frame of the video."""
    flash_seconds: float
    seconds: float
    expires: datetime

    @classmethod
    def new(cls, chance: Random | None = None) -> Self:
        chance = chance or secrets.SystemRandom()
        waits = [chance.uniform(*_FIRST), *(chance.uniform(*_GAP) for _ in range(_FLASHES - 1))]
        flashes = tuple(round(moment, 2) for moment in accumulate(waits))
        seconds = round(flashes[-1] + _TAIL, 2)
        return cls(secrets.token_hex(16), flashes, _FLASH_SECONDS, seconds, datetime.now(UTC) + LIFETIME)
