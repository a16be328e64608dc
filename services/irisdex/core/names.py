"""The names that callers choose."""

import re
import unicodedata

from irisdex.core.errors import InvalidArgument
from irisdex.core.limits import MAX_SUBJECT_LENGTH

DEFAULT_GALLERY = "default"
ID_PATTERN = r"^[0-9A-Za-z-]{1,64}$"
"""Of the ids that irisdex gives to jobs and keys."""
RECIPE_PATTERN = r"^[0-9a-f]{16}$"
GALLERY_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"


def subject_id(text: str) -> str:
    return one_line("a subject's id", text, MAX_SUBJECT_LENGTH)


def one_line(what: str, text: str, longest: int) -> str:
    """Any text on one line. Spaces around it are dropped, and an accent counts the same however it was typed."""
    if not isinstance(text, str):
        raise InvalidArgument(f"{what} is text, not {type(text).__name__}")
    text = text.strip()
    if len(text) <= 4 * longest:
        text = unicodedata.normalize("NFC", text)
    if not 0 < len(text) <= longest:
        raise InvalidArgument(f"{what} is 1 to {longest} characters long")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in text):
        raise InvalidArgument(f"{what} may hold no control character or line break: {text!r}")
    return text


def gallery_name(text: str) -> str:
    if not isinstance(text, str) or not re.fullmatch(GALLERY_PATTERN, text):
        raise InvalidArgument(
            f"a gallery's name is up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or "
            f"digit, unlike {text!r:.80}"
        )
    return text
