"""Stage 3: masks -> boundaries."""
