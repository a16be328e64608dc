"""Templates as the 64-bit words that the kernels read.

A word is one plane of one sector: 8 rings by 8 angles. A reference keeps every other angle, in 72 words, plane by plane
with the mask last. A probe is packed in the same way once for each rotation, so that no kernel has to shift bits.
"""

from collections.abc import Sequence

import numpy as np

from irisdex.core.arrays import Bytes, Words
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
_PROBE_BYTES = (_COLUMNS[:, None] + ANGLES * np.arange(PLANES + 1)[:, None]).reshape(TURNS, -1)


def stack(templates: Sequence[Template]) -> Bytes:
    return np.frombuffer(b"".join(template.code for template in templates), np.uint8).reshape(-1, *CODE_SHAPE)


def pack_references(codes: Bytes) -> Words:
    """(templates, WORDS)"""
    return np.ascontiguousarray(codes[..., ::2]).view(np.uint64).reshape(-1, WORDS)


def pack_probes(codes: Bytes) -> Words:
    """(templates, TURNS, WORDS)"""
    turned: Bytes = codes.reshape(len(codes), (PLANES + 1) * ANGLES).take(_PROBE_BYTES, 1)
    return turned.view(np.uint64)
