"""Where a store is, or is to be."""

from collections.abc import Callable
from dataclasses import dataclass

from platformdirs import user_data_path

from irisdex.store.blobs import Blobs, FolderBlobs
from irisdex.store.database import Database


@dataclass(frozen=True, slots=True)
class Place:
    database: Database
    blobs: Blobs
    ledger: Blobs
    """Apart from the database, so that it outlives the loss of that."""
    make_room: Callable[[], None]
    """Creates the folder or the bucket."""


def local_ledger() -> Blobs:
    return FolderBlobs(user_data_path("irisdex") / "erasures")
