"""The `irisdex` command."""

from irisdex.cli.main import main

__all__ = ["main"]
