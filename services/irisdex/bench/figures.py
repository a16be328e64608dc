"""What every benchmark gives."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Figure:
    what: str
    value: float
    unit: str = "ms"
    eyes: int | None = None
    """In the gallery."""
    through: str = "library"
    peer: str | None = None
    peer_value: float | None = None
    """From the same run, in the same unit."""

    @property
    def ratio(self) -> float | None:
        return self.value / self.peer_value if self.peer_value else None
