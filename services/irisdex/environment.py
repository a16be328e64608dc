"""The IRISDEX_ variables. Any of them may be in a file instead, which the same name with _FILE then names."""

import os
from pathlib import Path

from irisdex.core.errors import InvalidArgument


def setting(name: str) -> str | None:
    if path := setting_file(name):
        try:
            return os.fsdecode(path.read_bytes()).strip() or None
        except OSError as error:
            raise InvalidArgument(f"IRISDEX_{name}_FILE: {path} cannot be read ({error.strerror})") from error
    return os.environ.get(f"IRISDEX_{name}", "").strip() or None


def setting_file(name: str) -> Path | None:
    """The variable itself comes first."""
    path = not os.environ.get(f"IRISDEX_{name}", "").strip() and os.environ.get(f"IRISDEX_{name}_FILE")
    return Path(path) if path else None
