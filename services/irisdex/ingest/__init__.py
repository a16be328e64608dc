"""Stage 1: image -> frame, and the path through the next three stages."""
