"""Where a pair's score comes from. The kernels give only the score, and this keeps every cell."""

import numpy as np

from irisdex.core.explanation import Alignment
from irisdex.core.packing import TURNS, pack_probes, pack_references, stack
from irisdex.core.scoring import DAMPING, LEAST_OVERLAP, SECTORS, SLIP_COST
from irisdex.core.template import PLANES, RINGS, Template


def aligned(probe: Template, reference: Template) -> Alignment | None:
    """Nothing, if they share too little."""
    turned, fixed = (
        np.unpackbits(words.view(np.uint8), -1).reshape(-1, PLANES + 1, SECTORS, 64).astype(bool)
        for words in (pack_probes(stack([probe])), pack_references(stack([reference])))
    )
    both, agreeing = turned[:, PLANES] & fixed[:, PLANES], (turned == fixed)[:, :PLANES].sum(1)
    evidence, bits = ((2 * agreeing - PLANES) * both).sum(2), PLANES * both.sum((1, 2))[1:-1]
    slips = np.stack([evidence[:-2] - SLIP_COST, evidence[1:-1], evidence[2:] - SLIP_COST])
    scores = np.where(bits >= LEAST_OVERLAP, slips.max(0).sum(1) / np.sqrt(bits + DAMPING), -np.inf)
    if not np.isfinite(scores[best := int(scores.argmax())]):
        return None
    taken = best + slips[:, best].argmax(0), np.arange(SECTORS)
    cells = np.where(both[taken], agreeing[taken] / PLANES, np.nan)
    return Alignment(max(float(scores[best]), 0), best + 1 - TURNS // 2, cells.reshape(-1, RINGS).T[::-1])
