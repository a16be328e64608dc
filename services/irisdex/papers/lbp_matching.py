"""The YOLO paper's matching, as it is written and with each thing that the recipe adds."""

import hashlib
from collections.abc import Sequence

import numpy as np

from irisdex.core.arrays import Bytes, Flags, Floats
from irisdex.core.scoring import MAX_ROTATION
from irisdex.core.template import PLANES
from irisdex.encoding.lbp import strip_patterns
from irisdex.evaluation.trials import FAILED

_LEAST_SHARED = 0.1


def closeness(
    strips: Sequence[Bytes | None], *, improved: bool, mask: bool, rotation: bool, level: bool = False
) -> Floats:
    """The negative of each pair's Hamming distance, as a share of the bits compared. A missing strip fails."""
    codes = [strip_patterns(strip, improved=improved, level=level) for strip in strips if strip is not None]
    bits, seen = (np.stack(part) for part in zip(*codes, strict=True))
    return _among(strips, _nearest(bits, seen[:, None] | (not mask), MAX_ROTATION * rotation))


def digest_closeness(strips: Sequence[Bytes | None]) -> Floats:
    """The same, of the SHA-256 digests of the codes: what the paper says that it compares."""
    codes = (strip_patterns(strip, improved=True, level=False)[0] for strip in strips if strip is not None)
    digests = np.array([list(hashlib.sha256(np.packbits(code).tobytes()).digest()) for code in codes], np.uint8)
    bits = np.unpackbits(digests, 1).astype(bool).reshape(len(digests), PLANES, -1, 1)
    return _among(strips, _nearest(bits, np.ones_like(bits[:, :1]), 0))


def _nearest(bits: Flags, seen: Flags, most_turn: int) -> Floats:
    """As in the shared kernel, a reference keeps every other angle."""
    signs, weights = (np.where(bits, 1, -1) * seen).astype(np.float32), seen.astype(np.float32)

    def sums(planes: Floats, turn: int) -> Floats:
        probes, references = (each[..., ::2].reshape(len(each), -1) for each in (np.roll(planes, turn, 3), planes))
        return probes @ references.T

    best = np.full((len(bits), len(bits)), -1, np.float32)
    for turn in range(-most_turn, most_turn + 1):
        cells = sums(weights, turn)
        distance = (1 - sums(signs, turn) / np.maximum(PLANES * cells, 1)) / 2
        best = np.maximum(best, np.where(cells >= _LEAST_SHARED * weights[0, ..., ::2].size, -distance, -0.5))
    return best


def _among(strips: Sequence[Bytes | None], scores: Floats) -> Floats:
    usable, every = [strip is not None for strip in strips], np.full((len(strips), len(strips)), FAILED, np.float32)
    every[np.ix_(usable, usable)] = scores
    return every
