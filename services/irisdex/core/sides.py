from enum import StrEnum

from irisdex.core.errors import InvalidArgument


class Side(StrEnum):
    """Which of the subject's own eyes."""

    LEFT = "left"
    RIGHT = "right"
    UNKNOWN = "unknown"

    @classmethod
    def named(cls, text: str) -> "Side":
        try:
            return cls(str(text).lower())
        except ValueError:
            raise InvalidArgument(f"an eye is left, right or unknown, not {text!r}") from None

    def otherwise(self, other: "Side") -> "Side":
        """This side, if it is known."""
        return other if self is Side.UNKNOWN else self

    def contradicts(self, other: "Side") -> bool:
        return {self, other} == {Side.LEFT, Side.RIGHT}
