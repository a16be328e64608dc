"""Films an eye whose pupil answers light."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import cast

import cv2
import numpy as np

from irisdex.core.arrays import Bytes, Doubles
from irisdex.rendering.eye import render_eye
from irisdex.rendering.shot import Shot

_DILATION_STEP = 0.012
"""Pictures are rendered at these steps, and blended in between."""
_BLINK_SECONDS = 0.25
_BLINKS = 0.12
"""In a second."""


def pupil_sizes(seconds: Doubles, flashes: Sequence[float], flash_seconds: float, rng: np.random.Generator) -> Doubles:
    """A pupil closes quickly after a delay and opens slowly, and wavers a little by itself."""
    rest, depth, delay = rng.uniform(0.38, 0.58), rng.uniform(0.15, 0.4), rng.uniform(0.2, 0.4)
    closing, opening, step = rng.uniform(0.25, 0.45), rng.uniform(0.7, 1.4), seconds[1] - seconds[0]
    since = seconds[:, None] - np.array(flashes) - delay - rng.normal(0, 0.02, len(flashes))
    closed, sizes = 0.0, []
    for lit in ((since >= 0) & (since < flash_seconds)).any(1):
        closed += (lit - closed) * (1 - np.exp(-step / (closing if lit else opening)))
        sizes.append(rest * (1 - depth * closed))
    wavering = sum(rng.uniform(0, 0.008) * np.sin(rng.uniform(1, 4) * seconds + rng.uniform(0, 7)) for _ in range(3))
    return cast(Doubles, np.array(sizes) * (1 + wavering))


def film(identity: int, shot: Shot, seconds: Doubles, dilations: Doubles) -> Iterator[Bytes]:
    """With blinks, a swaying head and sensor noise."""
    rng = np.random.default_rng([identity, shot.seed, 4])
    blinks = rng.uniform(0, seconds[-1], rng.poisson(_BLINKS * seconds[-1]))
    sway = rng.uniform(0, 7, 3)

    @cache
    def picture(level: int, openness: float) -> Bytes:
        return render_eye(identity, replace(shot, dilation=level * _DILATION_STEP, openness=openness, noise=0)).pixels

    for moment, dilation in zip(seconds, dilations, strict=True):
        shut = 1 - np.abs(moment - blinks).min(initial=1) / (_BLINK_SECONDS / 2)
        level, share = divmod(dilation / _DILATION_STEP, 1)
        smaller, larger = (
            picture(int(level) + up, shot.openness * (1, 0.4, 0)[int(np.clip(np.ceil(2 * shut), 0, 2))])
            for up in (0, 1)
        )
        x, y, turn = np.sin(moment * np.array([1.3, 0.9, 0.7]) + sway) * (0.1 * shot.radius, 0.06 * shot.radius, 2)
        affine = cv2.getRotationMatrix2D((shot.width / 2, shot.height / 2), turn, 1 + turn / 60)
        affine[:, 2] += (x, y)
        frame = cv2.addWeighted(smaller, 1 - share, larger, share, 0)
        frame = cv2.warpAffine(frame, affine, (shot.width, shot.height), borderMode=cv2.BORDER_REPLICATE)
        yield cast(
            Bytes, cv2.convertScaleAbs(frame + np.float32(shot.noise) * rng.standard_normal(frame.shape, np.float32))
        )


def encode(frames: Iterable[Bytes], per_second: int, container: str = "mp4", codec: str = "libx264") -> bytes:
    import av

    file = io.BytesIO()
    with av.open(file, "w", container) as video:
        stream = video.add_stream(codec, Fraction(per_second), {"preset": "ultrafast"} if codec == "libx264" else {})
        assert isinstance(stream, av.VideoStream)
        for number, pixels in enumerate(frames):
            if not number:
                stream.height, stream.width = pixels.shape[:2]
            video.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray" if pixels.ndim == 2 else "rgb24")))
        video.mux(stream.encode())
    return file.getvalue()
