"""What irisdex accepts. Past a limit, the refusal is quick and names it."""

MAX_IMAGE_BYTES = 64 * 2**20
MAX_IMAGE_PIXELS = 100_000_000
MAX_SUBJECT_LENGTH = 256
MAX_SAMPLES_PER_SUBJECT = 1000
STRICTEST_RATE = 1e-12
LOOSEST_RATE = 0.5
