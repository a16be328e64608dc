"""How often the liveness check passes rendered videos: honest ones, and those that cannot know the challenge."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from irisdex.core.arrays import Doubles
from irisdex.core.capture import Capture, ImageFile, Purpose
from irisdex.core.challenge import Challenge
from irisdex.engine.liveness import living_eyes
from irisdex.recipes import DEFAULT_RECIPE
from irisdex.rendering import Shot
from irisdex.rendering.video import encode, film, pupil_sizes
from irisdex.wiring.stages import named_ingest

_PER_SECOND = 15
_LONGEST = 15
_FRESH_CHALLENGES = 50


@dataclass(frozen=True, slots=True)
class PassRates:
    videos: int
    fresh_challenges: int
    """That each still, loop and replay is tried against."""
    live: float
    stills: float
    loops: float
    replays: float


def rendered_answer(eye: int, challenge: Challenge, seconds: float | None = None) -> bytes:
    times = np.arange(0, seconds or challenge.seconds + 0.1, 1 / _PER_SECOND)
    return _video(
        eye, times, pupil_sizes(times, challenge.flashes, challenge.flash_seconds, np.random.default_rng(eye))
    )


def _video(eye: int, times: Doubles, dilations: Doubles) -> bytes:
    shot = replace(Shot.typical(eye), width=240, height=180, radius=62, offset=(0, 0), blur=0.7, noise=2.5)
    return encode(film(eye, shot, times, dilations), _PER_SECOND)


def pass_rates(eyes: Iterable[int]) -> PassRates:
    """A replay is the honest video of another challenge, and a loop repeats a few seconds of one."""
    recipe, ingest = named_ingest(DEFAULT_RECIPE)

    def tracked(video: bytes) -> list[Capture]:
        return ingest.extract(ImageFile("video", video), Purpose.TRACK)

    def share(track: list[Capture], challenges: list[Challenge]) -> float:
        return float(np.mean([bool(living_eyes(track, each, recipe.calibration)) for each in challenges]))

    rows = []
    for eye in eyes:
        chance, times = Random(eye), np.arange(0, _LONGEST, 1 / _PER_SECOND)
        own, *fresh = (Challenge.new(chance) for _ in range(1 + _FRESH_CHALLENGES))
        honest = tracked(rendered_answer(eye, own, _LONGEST))
        period, start = round(chance.uniform(1.5, 5) * _PER_SECOND), round(own.flashes[1] * _PER_SECOND) - 3
        turn = [each for each in honest if each.seconds and start <= round(each.seconds * _PER_SECOND) < start + period]
        loop = [replace(turn[number % len(turn)], seconds=moment) for number, moment in enumerate(times.tolist())]
        still = tracked(_video(eye, times, np.full(len(times), chance.uniform(0.3, 0.55))))
        rows.append([share(honest, [own]), share(still, fresh), share(loop, fresh), share(honest, fresh)])
    return PassRates(len(rows), _FRESH_CHALLENGES, *np.mean(rows, 0).tolist())
