"""Connections, and the schema's upgrade."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import Column, Connection, Engine, Select, inspect, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from irisdex.core.errors import StoreError
from irisdex.core.observing import stage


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
