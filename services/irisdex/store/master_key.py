"""The one secret that is kept outside the store."""

import logging
import os
import secrets
from pathlib import Path

from platformdirs import user_config_path
from sqlalchemy import Connection, insert, select

from irisdex.core.errors import MasterKeyError, StoreError
from irisdex.files import replace_file
from irisdex.store.tables import identity
from irisdex.store.vault import Vault

log = logging.getLogger(__name__)

VARIABLE = "IRISDEX_MASTER_KEY"
_LEAST_LENGTH = 32
_CONTEXT = "key"


def create_identity(connection: Connection) -> None:
    """Give a new store its key. Nothing else ever makes one."""
    store = secrets.token_hex(8)
    master = _from_environment()
    if master and len(master) < _LEAST_LENGTH:
        raise MasterKeyError(f"{VARIABLE} needs {_LEAST_LENGTH} random characters or more: try `openssl rand -hex 32`")
    master = master or _new_key_file(_key_file(store))
    connection.execute(
        insert(identity).values(id=store, sealed_key=Vault(master).seal(secrets.token_bytes(32), _CONTEXT))
    )


def require_from_environment() -> None:
    if not _from_environment():
        raise MasterKeyError(f"a store that several machines share needs its master key in {VARIABLE}")


def unlock(connection: Connection, name: str) -> Vault:
    row = connection.execute(select(identity)).one_or_none()
    if row is None:
        raise StoreError(f"{name}: the store is damaged: it has lost its key")
    path = _key_file(row.id)
    places = f"its key belongs in {VARIABLE} or, with that unset, in the file {path}"
    given = _from_environment()
    try:
        master = given or path.read_bytes().strip()
    except OSError as error:
        raise MasterKeyError(f"{name}: the master key is missing ({error.strerror}); {places}") from error
    try:
        return Vault(Vault(master).unseal(row.sealed_key, _CONTEXT))
    except StoreError:
        source = VARIABLE if given else "the file"
        raise MasterKeyError(f"{name}: {source} holds the wrong master key for this store; {places}") from None


def _from_environment() -> bytes:
    return os.fsencode(os.environ.get(VARIABLE, "")).strip()


def _key_file(store: str) -> Path:
    return user_config_path("irisdex") / "keys" / f"{store}.key"


def _new_key_file(path: Path) -> bytes:
    master = secrets.token_hex(32).encode()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(path, master + b"\n")
    except OSError as error:
        raise MasterKeyError(
            f"cannot save a master key as {path} ({error.strerror}); set {VARIABLE} instead"
        ) from error
    log.warning("The new store's master key is in %s. Back it up: without it the store cannot be opened.", path)
    return master
