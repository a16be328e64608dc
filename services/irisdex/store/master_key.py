"""The one secret that is kept outside the store. It seals the store's own key, and nothing else."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path
from sqlalchemy import Connection, insert, select, update

from irisdex.core.errors import MasterKeyError, StoreError
from irisdex.environment import setting, setting_file
from irisdex.files import replace_file
from irisdex.store.tables import identity
from irisdex.store.vault import Vault

log = logging.getLogger(__name__)

VARIABLE = "IRISDEX_MASTER_KEY"
_LEAST_LENGTH = 32
_CONTEXT = "key"


@dataclass(frozen=True, slots=True)
class Identity:
    id: str
    sealed: tuple[bytes, ...]
    """The store's key, under each master key that opens it."""

    @classmethod
    def of(cls, connection: Connection, name: str) -> "Identity":
        if (row := connection.execute(select(identity)).one_or_none()) is None:
            raise StoreError(f"{name}: the store is damaged: it has lost its key")
        return cls(row.id, tuple(filter(None, (row.sealed_key, row.earlier_key))))

    @property
    def own_file(self) -> Path:
        return user_config_path("irisdex") / "keys" / f"{self.id}.key"

    @property
    def file(self) -> Path | None:
        """Where its master key is read from, unless that is the variable."""
        return setting_file("MASTER_KEY") if given() else self.own_file

    def master(self, name: str) -> bytes:
        try:
            return given() or self.own_file.read_bytes().strip()
        except OSError as error:
            raise MasterKeyError(f"{name}: the master key is missing ({error.strerror}); {self._places}") from error

    def key(self, name: str, master: bytes | None = None) -> bytes:
        vault = Vault(master or self.master(name))
        for sealed in self.sealed:
            with suppress(StoreError):
                return vault.unseal(sealed, _CONTEXT)
        source = "the file" if master or self.file else VARIABLE
        raise MasterKeyError(f"{name}: {source} holds the wrong master key for this store; {self._places}")

    @property
    def _places(self) -> str:
        return f"its key belongs in {VARIABLE} or, with that unset, in the file {self.own_file}"


def given() -> bytes:
    return os.fsencode(setting("MASTER_KEY") or "")


def new_master() -> bytes:
    return secrets.token_hex(32).encode()


@contextmanager
def passing_master() -> Iterator[None]:
    """For a store that is thrown away, so that it leaves no key file behind."""
    before = os.environ.get(VARIABLE)
    os.environ[VARIABLE] = new_master().decode()
    try:
        yield
    finally:
        del os.environ[VARIABLE]
        os.environ.update({} if before is None else {VARIABLE: before})


def create_identity(connection: Connection) -> None:
    """Give a new store its key. Nothing else ever makes one."""
    store = Identity(secrets.token_hex(8), ())
    master = given() or save_own(store, new_master())
    connection.execute(insert(identity).values(id=store.id, sealed_key=_sealed(secrets.token_bytes(32), master)))


def reseal(connection: Connection, key: bytes, master: bytes, earlier: bytes | None = None) -> None:
    """From now on these master keys open the store, and no other does."""
    connection.execute(
        update(identity).values(sealed_key=_sealed(key, master), earlier_key=earlier and _sealed(key, earlier))
    )


def unlock(connection: Connection, name: str) -> Vault:
    return Vault(Identity.of(connection, name).key(name))


def save_own(store: Identity, master: bytes) -> bytes:
    save(store.own_file, master)
    log.warning(
        "The new store's master key is in %s. Back it up: without it the store cannot be opened.", store.own_file
    )
    return master


def save(path: Path, master: bytes, mode: int = 0o600) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(path, master + b"\n", mode)
    except OSError as error:
        raise MasterKeyError(
            f"cannot save a master key as {path} ({error.strerror}); set {VARIABLE} instead"
        ) from error


def _sealed(key: bytes, master: bytes) -> bytes:
    if len(master) < _LEAST_LENGTH:
        raise MasterKeyError(f"{VARIABLE} needs {_LEAST_LENGTH} random characters or more: try `openssl rand -hex 32`")
    return Vault(master).seal(key, _CONTEXT)
