from collections.abc import Sequence

from irisdex.client.connection import Connection
from irisdex.core.access import ApiKey, AuditEntry, NewKey, Scope
from irisdex.core.records import Page


class RestAdministration:
    def __init__(self, connection: Connection) -> None:
        self._call = connection.call

    def create_key(
        self, name: str, scopes: Sequence[Scope], galleries: Sequence[str], per_minute: int | None
    ) -> NewKey:
        return self._call(
            NewKey,
            "POST",
            "keys",
            json={"name": name, "scopes": scopes, "galleries": galleries, "per_minute": per_minute},
        )

    def keys(self, after: int, limit: int) -> Page[ApiKey]:
        return self._call(Page[ApiKey], "GET", "keys", params={"after": after, "limit": limit})

    def revoke_key(self, key: str) -> ApiKey:
        return self._call(ApiKey, "DELETE", "keys", key)

    def audit(self, gallery: str | None, subject: str | None, after: int, limit: int) -> Page[AuditEntry]:
        return self._call(
            Page[AuditEntry],
            "GET",
            "audit",
            params={"gallery": gallery, "subject": subject, "after": after, "limit": limit},
        )
