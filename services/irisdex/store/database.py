"""Connections, and the schema's upgrade."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError

from irisdex.core.errors import StoreError
from irisdex.store.tables import SCHEMA_REVISION

_PATIENCE_SECONDS = 120


class Database:
    def __init__(self, engine: Engine, name: str) -> None:
        self._engine = engine
        self.name = name

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Each statement sees what was committed before it. A transaction that writes starts with its lock."""
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise StoreError(f"{self.name}: {error.orig}") from error

    def is_current(self) -> bool:
        with self.transaction() as connection:
            return (
                inspect(connection).has_table("alembic_version")
                and connection.scalar(text("SELECT version_num FROM alembic_version")) == SCHEMA_REVISION
            )

    @contextmanager
    def upgrading(self) -> Iterator[Connection]:
        """Bring the schema up to date. The caller may add to the same transaction."""
        from alembic import command, config, util  # Slow to import, and seldom needed.

        with self.transaction() as connection:
            self._lock_schema(connection)
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "irisdex.store:migrations")
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise StoreError(f"{self.name}: made by a newer irisdex; upgrade to open it ({error})") from error
            yield connection

    def scrub(self) -> None:
        """Overwrite what deleted rows have left in the database's files."""

    def close(self) -> None:
        self._engine.dispose()

    def _lock_schema(self, connection: Connection) -> None:
        raise NotImplementedError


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

    def scrub(self) -> None:
        with self.transaction() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

    def _lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
