"""A copy of the tombstones outside the database, so that restoring a backup cannot bring the erased back.

It is kept from a store's first backup on.
"""

import json
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from sqlalchemy import Connection, select, update

from irisdex.core.errors import StoreError
from irisdex.store.blobs import Blobs
from irisdex.store.database import Database
from irisdex.store.tables import identity, tombstones
from irisdex.store.vault import Vault

Tombstone = tuple[bytes, datetime]
_AT_ONCE = 10_000
_WAITING = select(tombstones).where(~tombstones.c.in_ledger).limit(_AT_ONCE)


def copy_tombstones(database: Database, vault: Vault, ledger: Blobs) -> None:
    with database.statements() as connection:
        store = connection.scalar(select(identity.c.id).where(identity.c.keeps_ledger))
        while store and (rows := connection.execute(_WAITING).all()):
            name = store + secrets.token_hex(8)
            ledger.put({name: vault.seal(packed((row.name_hash, row.erased_at) for row in rows), f"ledger {name}")})
            copied = tombstones.c.id.in_([row.id for row in rows])
            connection.execute(update(tombstones).where(copied).values(in_ledger=True))


def read_ledger(store: str, vault: Vault, ledger: Blobs) -> Iterator[Tombstone]:
    for name in ledger.names():
        if name.startswith(store):
            sealed = ledger.get(name)
            with suppress(StoreError):  # One that a crash has cut short was written again.
                yield from unpacked(vault.unseal(sealed, f"ledger {name}"))


def all_tombstones(connection: Connection) -> set[Tombstone]:
    return {(row.name_hash, row.erased_at) for row in connection.execute(select(tombstones))}


def packed(some: Iterable[Tombstone]) -> bytes:
    return json.dumps([(name_hash.hex(), moment.isoformat()) for name_hash, moment in some]).encode()


def unpacked(data: bytes) -> list[Tombstone]:
    return [(bytes.fromhex(name_hash), datetime.fromisoformat(moment)) for name_hash, moment in json.loads(data)]
