"""Connections, and the schema's upgrade."""

import math
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Column, Connection, Engine, Select, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import DBAPIError, InvalidatePoolError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from irisdex.core.errors import StoreError
from irisdex.store.tables import SCHEMA_REVISION

_PATIENCE_SECONDS = 120
_IDLE_SECONDS = 0.2
_SCHEMA_LOCK = 0x1815DE8


def paged(wanted: Select[Any], key: Column[int], after: int, limit: int) -> Select[Any]:
    """One row more than the page, which tells whether the list goes on."""
    return wanted.where(key > after).order_by(key).limit(limit + 1)


class Database(ABC):
    def __init__(self, engine: Engine, name: str) -> None:
        self._engine = engine
        self._autocommitting = engine.execution_options(isolation_level="AUTOCOMMIT")
        self.name = name

    def transaction(self) -> AbstractContextManager[Connection]:
        """Each statement sees what was committed before it. A transaction that writes starts with its lock."""
        return self._connection(self._engine)

    def statements(self) -> AbstractContextManager[Connection]:
        """Each commits by itself, which saves the two round trips of a transaction."""
        return self._connection(self._autocommitting)

    @contextmanager
    def _connection(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise StoreError(f"{self.name}: {error.orig}") from error
        except PoolTimeout as error:
            raise StoreError(f"{self.name}: every connection is busy") from error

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

    @abstractmethod
    def load(self, connection: Connection, table: Table, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
        """Insert many rows, in order, as fast as the database can. Their values go to the driver as they are."""

    @abstractmethod
    def scrub(self) -> None:
        """Overwrite what deleted rows have left in the database's files."""

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def _lock_schema(self, connection: Connection) -> None: ...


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

    def load(self, connection: Connection, table: Table, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
        marks = ", ".join("?" * len(columns))
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks})", rows)

    def scrub(self) -> None:
        with self.transaction() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

    def _lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")


class PostgresDatabase(Database):
    def __init__(self, url: str) -> None:
        address = make_url(url).set(drivername="postgresql+psycopg")
        engine = create_engine(
            address,
            pool_size=8,
            max_overflow=16,
            pool_timeout=10,
            # The last two end a process that stalls while it holds a gallery's lock, and a wait on a vanished server.
            connect_args={
                "connect_timeout": 5,
                "options": "-c idle_in_transaction_session_timeout=120s",
                "tcp_user_timeout": 15_000,
            },
            hide_parameters=True,
        )
        event.listen(engine, "checkin", lambda _, record: record.info.update(used=time.monotonic()))
        event.listen(engine, "checkout", partial(_ping_if_idle, engine))
        super().__init__(engine, f"Postgres at {address.host}")

    def load(self, connection: Connection, table: Table, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
        with connection.connection.cursor().copy(f"COPY {table.name} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def scrub(self) -> None:
        """Left to autovacuum and to the recycling of the log. Until then the old rows are there, and still sealed."""

    def _lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")


def _ping_if_idle(engine: Engine, connection: Any, record: Any, _: Any) -> None:
    """Postgres may have restarted meanwhile. To ask each time would double the round trips of a request."""
    if time.monotonic() - record.info.get("used", math.inf) > _IDLE_SECONDS:
        try:
            engine.dialect.do_ping(connection)
        except engine.dialect.loaded_dbapi.Error as error:
            raise InvalidatePoolError from error
