"""A folder's database."""

import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import OperationalError

from irisdex.store.database import Database

_PATIENCE_SECONDS = 120


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _PATIENCE_SECONDS},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure_sqlite)
        super().__init__(engine, str(path.parent))
        self._path = path

    def revision(self) -> str | None:
        return super().revision() if os.path.isfile(self._path) else None  # noqa: PTH113 - It raises no error.

    def log_ahead(self) -> None:
        with self.transaction() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
        self.close()

    def load(self, connection: Connection, table: str, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
        marks = ", ".join("?" * len(columns))
        connection.exec_driver_sql(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows)

    def scrub(self) -> None:
        with self.transaction() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def freeze(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def monopolise(self, connection: Connection) -> None:
        """Until the database is closed."""
        try:
            for statement in ("PRAGMA busy_timeout = 500", "PRAGMA locking_mode = EXCLUSIVE", "BEGIN EXCLUSIVE"):
                connection.exec_driver_sql(statement).close()
        except OperationalError as error:
            raise self._in_use() from error

    def renumber(self, connection: Connection) -> None:
        """SQLite does that by itself."""


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
