"""Runs models. The stages see only the `Session` protocol."""
