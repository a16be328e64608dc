"""Blobs that appear and go with the transaction that names them.

A blob's name is committed to `loose_blobs` before the blob is written, and taken out by the transaction that adopts it.
Erasure puts the name back. So whatever is killed, every blob is either owned or listed, and a sweep deletes the listed.
"""

import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, delete, insert, select

from irisdex.core.errors import StoreError
from irisdex.store.blobs import Blobs
from irisdex.store.database import Database
from irisdex.store.tables import job_chunks, loose_blobs, reviews, samples
from irisdex.store.vault import Vault

_SWEPT_AT_ONCE = 1000


NO_IMAGE = ""
"""The blob of a benchmark's filler."""


def images(connection: Connection) -> list[str]:
    return list(connection.scalars(select(samples.c.blob).where(samples.c.blob != NO_IMAGE)))


def owned_blobs(connection: Connection) -> set[str]:
    others = (select(column).where(column.is_not(None)) for column in (job_chunks.c.blob, reviews.c.probe_blob))
    return {*images(connection), *(name for wanted in others for name in connection.scalars(wanted))}


def unowned_blobs(connection: Connection) -> set[str]:
    return set(connection.scalars(select(loose_blobs.c.name)))


class Shelf:
    def __init__(self, database: Database, blobs: Blobs, vault: Vault) -> None:
        self._database, self._blobs, self._vault = database, blobs, vault

    @contextmanager
    def adopting(self, contents: Sequence[bytes]) -> Iterator[tuple[Connection, list[str]]]:
        """A transaction that owns a new, sealed blob for each of `contents`, and their names."""
        while True:
            names = [secrets.token_hex(16) for _ in contents]
            with self._database.transaction() as connection:
                self.release(connection, names)
            try:
                with self._database.transaction() as connection:
                    claimed = connection.execute(delete(loose_blobs).where(loose_blobs.c.name.in_(names))).rowcount
                    if claimed < len(names):  # A sweep came in between.
                        continue
                    sealed = (
                        self._vault.seal(data, f"blob {name}") for name, data in zip(names, contents, strict=True)
                    )
                    self._blobs.put(dict(zip(names, sealed, strict=True)))
                    yield connection, names
                return
            finally:
                self.sweep(names)

    def read(self, name: str) -> bytes:
        return self._vault.unseal(self._blobs.get(name), f"blob {name}")

    def opens(self, name: str) -> bool:
        """Whether it is there, whole, and this store's."""
        try:
            self.read(name)
        except StoreError:
            return False
        return True

    def check(self) -> None:
        self._blobs.check()

    @staticmethod
    def release(connection: Connection, names: Collection[str]) -> None:
        """Once this commits, the next sweep deletes them."""
        if names:
            connection.execute(insert(loose_blobs), [{"name": name} for name in names])

    def sweep(self, among: Collection[str] | None = None) -> None:
        listed = select(loose_blobs.c.name).limit(_SWEPT_AT_ONCE).with_for_update(skip_locked=True)
        if among is not None:
            listed = listed.where(loose_blobs.c.name.in_(among))
        while True:
            with self._database.transaction() as connection:
                if not (names := connection.scalars(listed).all()):
                    return
                gone = delete(loose_blobs).where(loose_blobs.c.name.in_(names)).returning(loose_blobs.c.name)
                self._blobs.delete(connection.scalars(gone).all())
