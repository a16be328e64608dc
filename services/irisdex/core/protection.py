"""A keyed transform of iris codes that leaves every score as it is.

Within each sector the angles are shuffled, and within each angle the rings; then the planes are flipped by a pad.
All three come from the key by HMAC-SHA-256. Two codes under one key differ in as many bits as they did, and codes under
different keys are as unlike as strangers. With the key it can be undone, which is how a gallery changes keys.
"""

import hmac

import numpy as np

from irisdex.core.arrays import Bytes, Indices
from irisdex.core.scoring import SECTORS
from irisdex.core.template import ANGLES, CODE_SHAPE, PLANES, RINGS

KEY_BYTES = 32


class Protection:
    def __init__(self, key: bytes) -> None:
        # A reference keeps the even angles only, so even and odd ones are shuffled apart.
        angles = np.arange(ANGLES).reshape(SECTORS, -1, 2)
        self._angles = np.take_along_axis(angles, _shuffles(key, "angles", angles.shape, 1), 1).ravel()
        bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1)
        rings = np.packbits(bits[:, _shuffles(key, "rings", (ANGLES, RINGS), 1)], 2)[..., 0].T
        pad = np.zeros(CODE_SHAPE, np.uint8)
        pad[:PLANES] = _stream(key, "pad", PLANES * ANGLES).reshape(PLANES, ANGLES)
        self._tables = np.ascontiguousarray(rings ^ pad[..., None])
        """What each byte becomes, at each place of a code."""
        self._inverses = self._tables.argsort(2).astype(np.uint8)
        self._places = 256 * np.arange(pad.size, dtype=np.int32).reshape(CODE_SHAPE)

    def apply(self, codes: Bytes) -> Bytes:
        """To codes on the last two axes: whole ones, or their even angles."""
        step = ANGLES // codes.shape[-1]
        return self._tables.take(self._places[:, ::step] + codes[..., self._angles[::step] // step])

    def undo(self, codes: Bytes) -> Bytes:
        return self._inverses.take(self._places + codes).take(self._angles.argsort(), -1)


def _stream(key: bytes, purpose: str, length: int) -> Bytes:
    blocks = (hmac.digest(key, f"{purpose} {number}".encode(), "sha256") for number in range(-(-length // 32)))
    return np.frombuffer(b"".join(blocks), np.uint8)[:length]


def _shuffles(key: bytes, purpose: str, shape: tuple[int, ...], axis: int) -> Indices:
    return _stream(key, purpose, 8 * int(np.prod(shape))).view("<u8").reshape(shape).argsort(axis, kind="stable")
