"""Who may do what over REST, and the record of what they did."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from irisdex.core.records import Page

DEFAULT_PER_MINUTE = 600


class Scope(StrEnum):
    IDENTIFY = "identify"
    VERIFY = "verify"
    COMPARE = "compare"
    ENROLL = "enroll"
    ADD_EYE = "add_eye"
    ALLOW_DUPLICATE = "allow_duplicate"
    UPDATE = "update"
    ERASE = "erase"
    LIST = "list"
    SCORES = "scores"
    TEMPLATES = "templates"
    JOBS = "jobs"
    REVIEW = "review"
    ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class ApiKey:
    id: str
    name: str
    scopes: tuple[Scope, ...]
    galleries: tuple[str, ...]
    """Names, or "*" for every gallery."""
    per_minute: int | None
    """Requests. Null is no limit."""
    created_at: datetime
    revoked_at: datetime | None = None

    def may(self, scope: Scope) -> bool:
        return scope in self.scopes or Scope.ADMIN in self.scopes

    def reaches(self, gallery: str) -> bool:
        return gallery in self.galleries or "*" in self.galleries


@dataclass(frozen=True, slots=True)
class NewKey:
    """`key` is shown this once. The store keeps only its hash."""

    key: str = field(repr=False)
    info: ApiKey


@dataclass(frozen=True, slots=True)
class AuditEntry:
    at: datetime
    key: str | None
    """The id of the API key that asked. Null where the platform acted by itself."""
    action: str
    gallery: str | None
    outcome: str
    """A decision, "ok", or the code of an error."""
    request: str
    """The id of the request or the job."""
    subject: str | None = None
    """Null once they are erased."""
    subject_hash: str | None = None


class Administration(Protocol):
    def create_key(
        self, name: str, scopes: Sequence[Scope], galleries: Sequence[str], per_minute: int | None
    ) -> NewKey:
        """Without `per_minute`, an admin key has no limit, and any other the default one."""

    def keys(self, after: int, limit: int) -> Page[ApiKey]: ...

    def revoke_key(self, key: str) -> ApiKey: ...

    def audit(self, gallery: str | None, subject: str | None, after: int, limit: int) -> Page[AuditEntry]: ...
