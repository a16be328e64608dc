"""A job's results as lines of CSV or JSON Lines."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from irisdex.core.jobs import JobResult

_COLUMNS = ("position", "input", "decision", "subject", "score", "threshold", "matches", "reasons", "error", "message")


def as_json_lines(results: Iterable[JobResult]) -> Iterator[str]:
    for result in results:
        fields = asdict(result)
        for absent in ("decision", "subject") if result.error else ("error",):
            del fields[absent]
        yield json.dumps(fields) + "\n"


def as_csv(results: Iterable[JobResult]) -> Iterator[str]:
    yield csv_line(_COLUMNS)
    for result in results:
        error = (result.error.code, result.error.message) if result.error else (None, None)
        lists = "; ".join(result.matches), "; ".join(result.reasons)
        yield csv_line(
            (
                result.position,
                result.input,
                result.decision,
                result.subject,
                result.score,
                result.threshold,
                *lists,
                *error,
            )
        )


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_MINIMAL).writerow(map(_inert, cells))
    return line.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return "'" + cell if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
