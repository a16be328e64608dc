"""What irisdex accepts. Past a limit, the refusal is quick and names it."""

MAX_IMAGE_BYTES = 64 * 2**20
MAX_IMAGE_PIXELS = 100_000_000
MAX_VIDEO_SECONDS = 60
MAX_VIDEO_FRAMES = 7500
MAX_VIDEO_PIXELS = 9_000_000
MAX_BURST_FRAMES = 500
MAX_STREAM_FRAMES = 1800
MAX_FRAME_BYTES = 16 * 2**20
"""Of a frame sent over a WebSocket."""
MAX_RECORD_IMAGES = 16
MAX_SUBJECT_LENGTH = 256
MAX_SAMPLES_PER_SUBJECT = 1000
MAX_CLASSIFIED_SAMPLES = 2000
"""Of a gallery with a classifier, whose training grows with subjects times samples."""
STRICTEST_RATE = 1e-12
LOOSEST_RATE = 0.5
MAX_CONSENT_LENGTH = 1000
MAX_IMAGES_PER_REQUEST = 32
MAX_REQUEST_BYTES = 256 * 2**20
MAX_ARCHIVE_BYTES = 2**30
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_RECIPE_BYTES = 200 * 2**20
MAX_JOB_INPUTS = 200_000
MAX_PAGE = 1000
POLICY_RANGES = {
    "max_failures": (1, 10**6),
    "retrain_after": (0, 10**9),
    "forget_after_minutes": (0, 30 * 24 * 60),
    "keep_probes_hours": (0, 30 * 24),
}
