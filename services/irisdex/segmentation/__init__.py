"""Stage 2: frame -> masks."""
