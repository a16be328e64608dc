"""The Python API, as `irisdex` exports it."""
