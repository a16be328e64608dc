"""The definition of the score, which training optimises and the kernels compute.

The iris is cut into sectors. At each rotation of the probe, a sector's evidence is its agreeing bits less its
disagreeing bits, among the cells that both masks keep. A sector may slip one step either way, at a cost, which absorbs
off-axis gaze and small errors in the boundaries. The score is the summed evidence over sqrt(bits compared + DAMPING),
at the best rotation.
"""

SECTORS = 8
MAX_ROTATION = 8
"""In steps of 1/128 of a turn: 22.5 degrees either way."""
SLIP_COST = 16
"""In bits of evidence."""
DAMPING = 256
"""Holds down the scores of pairs that share little."""
LEAST_OVERLAP = 384
"""Bits, of 4,096, that a pair must share at a rotation for it to count."""
NO_OVERLAP = -1.0
"""The score of a pair that shares too little at every rotation. Every other score is zero or more."""
