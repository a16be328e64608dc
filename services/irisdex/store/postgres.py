"""A cluster's database."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import InvalidatePoolError

from irisdex.store.database import Database

_IDLE_SECONDS = 0.2
_PATIENT = "SET LOCAL idle_in_transaction_session_timeout = 0"
_SCHEMA_LOCK = 0x1815DE8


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
