"""What an operator wants to know of a store as a whole. It changes nothing."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from irisdex.parallel import Progress, in_parallel
from irisdex.store.master_key import Identity
from irisdex.store.place import Place
from irisdex.store.shelf import Shelf, owned_blobs, unowned_blobs
from irisdex.store.tables import identity, loose_blobs


@dataclass(frozen=True, slots=True)
class Standing:
    identity: Identity
    created_at: datetime
    backed_up_at: datetime | None
    loose_blobs: int


@dataclass(frozen=True, slots=True)
class Inventory:
    blobs: int
    missing: int
    damaged: int
    orphans: int
    """No row names them, so no erasure would reach them."""


class Inspection:
    def __init__(self, place: Place, shelf: Shelf) -> None:
        self._database, self._blobs, self._shelf = place.database, place.blobs, shelf

    def standing(self) -> Standing:
        with self._database.statements() as connection:
            row = connection.execute(select(identity)).one()
            loose = connection.execute(select(func.count()).select_from(loose_blobs)).scalar_one()
            return Standing(Identity.of(connection, self._database.name), row.created_at, row.backed_up_at, loose)

    def inventory(self, *, reading: bool, progress: Progress) -> Inventory:
        """Writes may go on: a blob counts only if it is at fault both before and after a second look."""
        owned, _ = self._named()
        there = set(self._blobs.names())
        read = sorted(owned & there) if reading else []
        damaged = set(filter(None, progress(in_parallel(self._if_damaged, read), len(read))))
        still_owned, loose = self._named()
        orphans = there - owned - still_owned - loose
        orphans &= set(self._blobs.names()) if orphans else set()
        return Inventory(len(owned), len(owned & still_owned - there), len(damaged & still_owned), len(orphans))

    def _named(self) -> tuple[set[str], set[str]]:
        with self._database.transaction() as connection:
            self._database.freeze(connection)
            return owned_blobs(connection), unowned_blobs(connection)

    def _if_damaged(self, name: str) -> str | None:
        if self._shelf.opens(name):
            return None
        self._shelf.check()
        return name
