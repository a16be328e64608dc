"""Connections, and the schema's upgrade."""

import math
import os
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Column, Connection, Engine, Select, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import DBAPIError, InvalidatePoolError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from irisdex.core.errors import StoreError
from irisdex.core.observing import stage

_PATIENCE_SECONDS = 120
_IDLE_SECONDS = 0.2
_PATIENT = "SET LOCAL idle_in_transaction_session_timeout = 0"
_SCHEMA_LOCK = 0x1815DE8


def paged(wanted: Select[Any], key: Column[int], after: int, limit: int, newest_first: bool = False) -> Select[Any]:
    """One row more than the page, which tells whether the list goes on."""
    if newest_first:
        return (wanted.where(key < after) if after else wanted).order_by(key.desc()).limit(limit + 1)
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
            with stage("database"), engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise StoreError(f"{self.name}: {error.orig}") from error
        except engine.dialect.loaded_dbapi.Error as error:  # From `load`, which goes round SQLAlchemy.
            raise StoreError(f"{self.name}: {error}") from error
        except PoolTimeout as error:
            raise StoreError(f"{self.name}: every connection is busy") from error

    def revision(self) -> str | None:
        """Of its schema, if it has one."""
        with self.transaction() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
            return found

    def upgrade(self, connection: Connection, revision: str = "head") -> None:
        from alembic import command, config, util  # Slow to import, and seldom needed.

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "irisdex.store:migrations")
        try:
            command.upgrade(settings, revision)
        except util.CommandError as error:
            raise StoreError(f"{self.name}: made by a newer irisdex; upgrade to open it ({error})") from error

    @abstractmethod
    def lock_schema(self, connection: Connection) -> None: ...

    @abstractmethod
    def freeze(self, connection: Connection) -> None:
        """The transaction sees one moment from here on, however long it lasts. It must be the first call."""

    @abstractmethod
    def monopolise(self, connection: Connection) -> None:
        """Lock the schema, for as long as it takes. Raises StoreError if another irisdex has the database open."""

    @abstractmethod
    def renumber(self, connection: Connection) -> None:
        """After rows have been loaded with their own keys."""

    @abstractmethod
    def load(self, connection: Connection, table: str, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
        """Insert many rows, in order, as fast as the database can. Their values go to the driver as they are."""

    @abstractmethod
    def scrub(self) -> None:
        """Overwrite what deleted rows have left in the database's files."""

    def close(self) -> None:
        self._engine.dispose()

    def _in_use(self) -> StoreError:
        return StoreError(f"{self.name}: is in use; stop every irisdex process that has it open, and try again")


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
                "application_name": "irisdex",
                "connect_timeout": 5,
                "options": "-c idle_in_transaction_session_timeout=120s",
                "tcp_user_timeout": 15_000,
            },
            hide_parameters=True,
        )
        event.listen(engine, "checkin", lambda _, record: record.info.update(used=time.monotonic()))
        event.listen(engine, "checkout", partial(_ping_if_idle, engine))
        super().__init__(engine, f"Postgres at {address.host}")

    def load(self, connection: Connection, table: str, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
        with connection.connection.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def scrub(self) -> None:
        """Left to autovacuum and to the recycling of the log. Until then the old rows are there, and still sealed."""

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")

    def freeze(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.exec_driver_sql(_PATIENT)

    def monopolise(self, connection: Connection) -> None:
        connection.exec_driver_sql(_PATIENT)
        self.lock_schema(connection)
        if connection.exec_driver_sql(
            "SELECT count(*) FROM pg_stat_activity "
            "WHERE datname = current_database() AND application_name = 'irisdex' AND pid <> pg_backend_pid()"
        ).scalar():
            raise self._in_use()

    def renumber(self, connection: Connection) -> None:
        for table, column in connection.exec_driver_sql(
            "SELECT table_name, column_name FROM information_schema.columns "
            "WHERE table_schema = current_schema() AND starts_with(column_default, 'nextval')"
        ).all():
            connection.exec_driver_sql(
                f"SELECT setval(pg_get_serial_sequence('{table}', '{column}'), max({column})) FROM {table}"
            )


def _ping_if_idle(engine: Engine, connection: Any, record: Any, _: Any) -> None:
    """Postgres may have restarted meanwhile. To ask each time would double the round trips of a request."""
    if time.monotonic() - record.info.get("used", math.inf) > _IDLE_SECONDS:
        try:
            engine.dialect.do_ping(connection)
        except engine.dialect.loaded_dbapi.Error as error:
            raise InvalidatePoolError from error
