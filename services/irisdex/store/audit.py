"""Who asked what, and what was decided. A subject appears only as the keyed hash of their id."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from irisdex.core.access import AuditEntry
from irisdex.core.records import Page
from irisdex.store.database import Database, paged
from irisdex.store.tables import audit, subjects
from irisdex.store.vault import Vault

_INSERT = insert(audit)


@dataclass(frozen=True, slots=True)
class Event:
    key: str | None
    action: str
    gallery: str | None
    subject: str | None
    outcome: str
    request: str


def write_events(connection: Connection, vault: Vault, events: Iterable[Event]) -> None:
    rows = [
        {
            "key_id": event.key,
            "action": event.action,
            "gallery": event.gallery,
            "name_hash": vault.name_hash(event.gallery, event.subject) if event.gallery and event.subject else None,
            "outcome": event.outcome,
            "request": event.request,
        }
        for event in events
    ]
    if rows:
        connection.execute(_INSERT, rows)


class AuditLog:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database, self._vault = database, vault

    def record(self, *events: Event) -> None:
        with self._database.statements() as connection:
            write_events(connection, self._vault, events)

    def page(
        self, gallery: str | None, subject: str | None, after: int, limit: int, newest_first: bool
    ) -> Page[AuditEntry]:
        wanted = select(audit, subjects.c.sealed_name).outerjoin(subjects, subjects.c.name_hash == audit.c.name_hash)
        if gallery:
            wanted = wanted.where(audit.c.gallery == gallery)
        if gallery and subject:
            wanted = wanted.where(audit.c.name_hash == self._vault.name_hash(gallery, subject))
        with self._database.transaction() as connection:
            rows = connection.execute(paged(wanted, audit.c.id, after, limit, newest_first))
            return Page.of({row.id: self._entry(row) for row in rows}, limit)

    def _entry(self, row: Row[Any]) -> AuditEntry:
        subject = row.sealed_name and self._vault.name(row.sealed_name, row.name_hash)
        subject_hash = row.name_hash and row.name_hash.hex()
        return AuditEntry(row.at, row.key_id, row.action, row.gallery, row.outcome, row.request, subject, subject_hash)
