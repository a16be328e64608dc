"""On what terms a subject's data is held."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Self

from irisdex.core.errors import InvalidArgument
from irisdex.core.limits import MAX_CONSENT_LENGTH
from irisdex.core.names import one_line


@dataclass(frozen=True, slots=True)
class Terms:
    """What is left out stays as it is."""

    consent: str | None = None
    """The caller's record of it, such as the number of a signed form."""
    expires: datetime | None = None
    """From then on the subject is not recognised, and the next purge erases them."""
    trainable: bool | None = None
    """Whether their images may train the gallery's recipe. They may, unless this has been set to false."""

    @classmethod
    def checked(cls, consent: str | None, expires: datetime | date | str | None, trainable: bool | None = None) -> Self:
        """A date means its start. A time without a zone is in UTC."""
        text = None if consent is None else one_line("consent", consent, MAX_CONSENT_LENGTH)
        if not isinstance(trainable, bool | None):
            raise InvalidArgument(f"trainable is True or False, not {trainable!r:.60}")
        return cls(text, None if expires is None else _future(expires), trainable)


def _future(given: datetime | date | str) -> datetime:
    try:
        day = datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
        moment = day if isinstance(day, datetime) else datetime.combine(day, time())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, TypeError, OverflowError):
        raise InvalidArgument(
            f"expires is a date or a time in ISO 8601, such as 2030-12-31, not {given!r:.60}"
        ) from None
    if moment <= datetime.now(UTC):
        raise InvalidArgument(f"expires must be in the future, unlike {moment.isoformat()}")
    return moment
