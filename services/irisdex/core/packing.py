"""Templates as the 64-bit words that the kernels read.

A word is one plane of one sector: 8 rings by 8 angles. A reference keeps every other angle, in 72 words, plane by plane
with the mask last. A probe is packed in the same way once for each rotation, so that no kernel has to shift bits.
"""

from collections.abc import Sequence

import numpy as np

from irisdex.core.arrays import Bytes, Words
from irisdex.core.protection import Protection
from irisdex.core.scoring import MAX_ROTATION, SECTORS
from irisdex.core.template import ANGLES, CODE_SHAPE, PLANES, Template

WORDS = (PLANES + 1) * SECTORS
MASK = PLANES * SECTORS
"""The first word of the mask."""
TURNS = 2 * MAX_ROTATION + 3
"""Every rotation, and one more at each end for a sector to slip to."""
LANES = 64
"""Templates that a kernel scores side by side."""
SKETCH = np.r_[:SECTORS, MASK:WORDS]
"""The words that the first pass reads: the first plane and the mask."""

_COLUMNS = (np.arange(0, ANGLES, 2) + np.arange(TURNS)[:, None] - TURNS // 2) % ANGLES
_PROBE_BYTES = _COLUMNS[:, None] + ANGLES * np.arange(PLANES + 1)[:, None]


def stack(templates: Sequence[Template]) -> Bytes:
    return np.frombuffer(b"".join(template.code for template in templates), np.uint8).reshape(-1, *CODE_SHAPE)


def pack_references(codes: Bytes, protection: Protection | None = None) -> Words:
    """(templates, WORDS)"""
    return _words(codes[..., ::2], protection).reshape(-1, WORDS)


def pack_probes(codes: Bytes, protection: Protection | None = None) -> Words:
    """(templates, TURNS, WORDS). A probe is turned before it is protected, as a protected code cannot be."""
    turned = codes.reshape(len(codes), (PLANES + 1) * ANGLES).take(_PROBE_BYTES, 1)
    return _words(turned, protection).reshape(-1, TURNS, WORDS)


def _words(halves: Bytes, protection: Protection | None) -> Words:
    return np.ascontiguousarray(protection.apply(halves) if protection else halves).view(np.uint64)
