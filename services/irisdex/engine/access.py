"""API keys, the audit log, and the limits that guard a server."""

import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from irisdex.core.access import DEFAULT_PER_MINUTE, ApiKey, AuditEntry, NewKey, Scope
from irisdex.core.context import request_id
from irisdex.core.errors import InvalidArgument, TooManyFailures, Unauthenticated
from irisdex.core.names import gallery_name, one_line, subject_id
from irisdex.core.records import Page
from irisdex.core.results import Result
from irisdex.store.audit import Event
from irisdex.store.replays import Attempt
from irisdex.store.store import Store

LOCKOUT = timedelta(minutes=15)
_REPLAYS_KEPT = timedelta(hours=24)
_LEAST_ADMIN_KEY = 32
_MOST_PER_MINUTE = 10**7


class Access:
    def __init__(self, store: Store) -> None:
        self._store = store

    def create_key(
        self, name: str, scopes: Sequence[Scope], galleries: Sequence[str], per_minute: int | None
    ) -> NewKey:
        admin = Scope.ADMIN in scopes
        galleries = sorted(
            {each if each == "*" else gallery_name(each) for each in galleries or (["*"] if admin else [])}
        )
        if not (scopes and galleries):
            raise InvalidArgument('a key needs a scope, and a gallery or "*" for all')
        if admin and galleries != ["*"]:
            raise InvalidArgument("an admin key reaches every gallery; give other scopes to limit a key to some")
        if per_minute is not None and not 1 <= per_minute <= _MOST_PER_MINUTE:
            raise InvalidArgument(f"per_minute is from 1 to {_MOST_PER_MINUTE:,}")
        secret, limit = _new_secret(), per_minute or (None if admin else DEFAULT_PER_MINUTE)
        return NewKey(
            secret,
            self._store.keys.add(secret, one_line("a key's name", name, 100), sorted(set(scopes)), galleries, limit),
        )

    def ensure_admin(self, given: str | None) -> str | None:
        """Install the given admin key. With none given and none in the store, make one and return it."""
        if given and (len(given) < _LEAST_ADMIN_KEY or not all("!" <= character <= "~" for character in given)):
            raise InvalidArgument(f"IRISDEX_ADMIN_KEY needs {_LEAST_ADMIN_KEY} ASCII characters or more, and no space")
        secret = given or _new_secret()
        return secret if self._store.keys.add_first(secret, replacing=bool(given)) and not given else None

    def authenticate(self, secret: str) -> ApiKey:
        if key := self._store.keys.find(secret):
            return key
        raise Unauthenticated("the API key is unknown or revoked")

    def keys(self, after: int, limit: int, newest_first: bool = False) -> Page[ApiKey]:
        return self._store.keys.page(after, limit, newest_first)

    def revoke_key(self, key: str) -> ApiKey:
        revoked = self._store.keys.revoke(key)
        self._store.copy_tombstones()
        return revoked

    def record(self, key: ApiKey, action: str, gallery: str | None, subject: str | None, outcome: str) -> None:
        self._store.audit.record(Event(key.id, action, gallery, subject, outcome, request_id()))

    def record_each(self, key: ApiKey, action: str, gallery: str, outcomes: Iterable[tuple[str, str]]) -> None:
        """`outcomes` has a subject before each."""
        self._store.audit.record(*(Event(key.id, action, gallery, *each, request_id()) for each in outcomes))

    def audit(
        self, gallery: str | None, subject: str | None, after: int, limit: int, newest_first: bool = False
    ) -> Page[AuditEntry]:
        if subject is not None and not gallery:
            raise InvalidArgument("name the subject's gallery too")
        return self._store.audit.page(
            gallery and gallery_name(gallery), subject and subject_id(subject), after, limit, newest_first
        )

    def count_verification(self, gallery: str, subject: str, result: Result) -> None:
        """Raises TooManyFailures, and the result must be withheld, while the subject is locked.

        Counting after the comparison, in one statement, keeps parallel guesses from slipping past the limit.
        """
        if result.score is None and result.liveness != "failed":  # Nothing was tried.
            return
        with self._store.subjects(self._store.gallery(gallery)) as subjects:
            if not subjects.count_verification(subject, passed=bool(result), lock=LOCKOUT):
                raise TooManyFailures(
                    f"too many failed verifications: locked until {LOCKOUT.seconds // 60} minutes after the last"
                )

    def replayed(self, attempt: Attempt) -> str | None:
        """The outcome that this request has had before, if any. Raises IdempotencyConflict."""
        return self._store.replays.find(attempt)

    def settle(self, attempt: Attempt, outcome: str) -> str:
        """Keep an outcome for replay. A crash just before this repeats the work, so that must be harmless."""
        return self._store.replays.settle(attempt, outcome)

    def purge(self) -> None:
        self._store.replays.forget_before(datetime.now(UTC) - _REPLAYS_KEPT)


def _new_secret() -> str:
    return "idx_" + secrets.token_urlsafe(32)
