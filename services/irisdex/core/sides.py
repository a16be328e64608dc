from enum import StrEnum


class Side(StrEnum):
    """Which of the subject's own eyes."""

    LEFT = "left"
    RIGHT = "right"
    UNKNOWN = "unknown"
