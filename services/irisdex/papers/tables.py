"""Results, as they are written and shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Row = Mapping[str, str | float | None]


@dataclass(frozen=True, slots=True)
class Table:
    """A column whose name ends in % holds percentages."""

    name: str
    title: str
    rows: Sequence[Row]

    def markdown(self) -> list[str]:
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        lines = [columns, ["---"] * len(columns), *([_cell(row.get(each)) for each in columns] for row in self.rows)]
        return [f"## {self.title}", "", *(f"| {' | '.join(line)} |" for line in lines), ""]


def _cell(value: str | float | None) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
