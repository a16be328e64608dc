"""Stage 4: located eye -> template."""
