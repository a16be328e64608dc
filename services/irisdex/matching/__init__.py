"""Stage 5: templates -> scores, and the best subjects of a gallery."""
