"""The outcomes of requests that came with an idempotency key."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from irisdex.core.errors import IdempotencyConflict
from irisdex.store.database import Database
from irisdex.store.recipes import lock_store
from irisdex.store.tables import replays
from irisdex.store.vault import Vault


@dataclass(frozen=True, slots=True)
class Attempt:
    token: str
    """The caller's idempotency key, after the id of their API key."""
    fingerprint: bytes
    """A hash of all that the request asks for."""
    gallery: str
    subject: str | None


class Replays:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def find(self, attempt: Attempt) -> str | None:
        with self._database.transaction() as connection:
            return self._outcome(connection, attempt)

    def settle(self, attempt: Attempt, outcome: str) -> str:
        """Of attempts that ran side by side, the first to get here gives its outcome to all."""
        with self._database.transaction() as connection:
            lock_store(connection)
            if (earlier := self._outcome(connection, attempt)) is not None:
                return earlier
            token, fingerprint = self._hashes(attempt)
            name_hash = self._vault.name_hash(attempt.gallery, attempt.subject) if attempt.subject else None
            connection.execute(
                insert(replays).values(token_hash=token, fingerprint=fingerprint, name_hash=name_hash, outcome=outcome)
            )
            return outcome

    def forget_before(self, moment: datetime) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(replays).where(replays.c.created_at < moment))

    def _outcome(self, connection: Connection, attempt: Attempt) -> str | None:
        token, fingerprint = self._hashes(attempt)
        row = connection.execute(select(replays).where(replays.c.token_hash == token)).first()
        if row and row.fingerprint != fingerprint:
            raise IdempotencyConflict(
                "this Idempotency-Key has been used for "
                + ("another request" if row.fingerprint else "a subject who is now erased")
            )
        return str(row.outcome) if row else None

    def _hashes(self, attempt: Attempt) -> tuple[bytes, bytes]:
        return self._vault.digest(attempt.token.encode(), "replay"), self._vault.digest(attempt.fingerprint, "request")
