"""API keys. Only a keyed hash of each secret is kept."""

import secrets
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, insert, select, update

from irisdex.core.access import ApiKey, Scope
from irisdex.core.errors import KeyNotFound
from irisdex.core.records import Page
from irisdex.store.database import Database, paged
from irisdex.store.recipes import lock_store
from irisdex.store.tables import api_keys, now, tombstones
from irisdex.store.vault import Vault

_FIRST = "first"
"""The start of the id of a key that the server was started with."""
_LIVE = api_keys.c.revoked_at.is_(None)
_BY_SECRET = select(api_keys).where(api_keys.c.secret_hash == bindparam("hash"), _LIVE)


class Keys:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def add(
        self, secret: str, name: str, scopes: Sequence[Scope], galleries: Sequence[str], per_minute: int | None
    ) -> ApiKey:
        with self._database.transaction() as connection:
            return self._insert(
                connection, "key", secret, name=name, scopes=scopes, galleries=galleries, per_minute=per_minute
            )

    def add_first(self, secret: str, *, replacing: bool) -> bool:
        """Make `secret` an admin key: in place of the last one given, or else only if there is no admin key at all."""
        with self._database.transaction() as connection:
            lock_store(connection)
            if connection.scalar(select(api_keys.c.id).where(api_keys.c.secret_hash == self._hash(secret))):
                return False
            if replacing:
                _revoke(connection, api_keys.c.id.startswith(_FIRST))
            elif any(Scope.ADMIN in scopes for scopes in connection.scalars(select(api_keys.c.scopes).where(_LIVE))):
                return False
            self._insert(connection, _FIRST, secret, name="first admin", scopes=[Scope.ADMIN], galleries=["*"])
            return True

    def find(self, secret: str) -> ApiKey | None:
        with self._database.statements() as connection:
            row = connection.execute(_BY_SECRET, {"hash": self._hash(secret)}).first()
        return _key(row) if row else None

    def page(self, after: int, limit: int, newest_first: bool) -> Page[ApiKey]:
        with self._database.transaction() as connection:
            rows = connection.execute(paged(select(api_keys), api_keys.c.number, after, limit, newest_first))
            return Page.of({row.number: _key(row) for row in rows}, limit)

    def revoke(self, key: str) -> ApiKey:
        with self._database.transaction() as connection:
            _revoke(connection, api_keys.c.id == key)
            row = connection.execute(select(api_keys).where(api_keys.c.id == key)).first()
        if row is None:
            raise KeyNotFound(f"there is no key with the id {key!r}")
        return _key(row)

    def _insert(self, connection: Connection, kind: str, secret: str, **values: Any) -> ApiKey:
        added = insert(api_keys).values(id=f"{kind}-{secrets.token_hex(6)}", secret_hash=self._hash(secret), **values)
        return _key(connection.execute(added.returning(api_keys)).one())

    def _hash(self, secret: str) -> bytes:
        return self._vault.digest(secret.encode(), "api key")


def _key(row: Row[Any]) -> ApiKey:
    scopes = tuple(map(Scope, row.scopes))
    return ApiKey(row.id, row.name, scopes, tuple(row.galleries), row.per_minute, row.created_at, row.revoked_at)


def _revoke(connection: Connection, chosen: ColumnElement[bool]) -> None:
    """The tombstone keeps a restored backup from bringing the key back."""
    revoked = update(api_keys).where(chosen, _LIVE).values(revoked_at=now()).returning(api_keys)
    for row in connection.execute(revoked).all():
        connection.execute(insert(tombstones).values(name_hash=row.secret_hash, erased_at=row.revoked_at))
