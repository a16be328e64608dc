"""Liveness challenges that have been handed out, and not yet answered."""

from dataclasses import asdict

from sqlalchemy import delete, insert

from irisdex.core.challenge import Challenge
from irisdex.core.errors import InvalidChallenge
from irisdex.store.database import Database
from irisdex.store.tables import challenges, now


class Challenges:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, gallery: int, challenge: Challenge) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(challenges).where(challenges.c.expires < now()))
            connection.execute(insert(challenges).values(gallery_id=gallery, **asdict(challenge)))

    def take(self, gallery: int, challenge: str) -> Challenge:
        """Of callers who race, one gets it."""
        wanted = delete(challenges).where(challenges.c.id == challenge, challenges.c.gallery_id == gallery)
        row = None
        if isinstance(challenge, str) and challenge.isascii() and challenge.isalnum():
            with self._database.transaction() as connection:
                row = connection.execute(wanted.returning(challenges)).first()
        if row is None or row.expires < now():
            raise InvalidChallenge(
                "the challenge has expired, has been used, or is not this gallery's: ask for a new one"
            )
        return Challenge(row.id, tuple(row.flashes), row.flash_seconds, row.seconds, row.expires)
