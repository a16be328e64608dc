"""A backup of one moment, taken while the store goes on working."""

from dataclasses import dataclass
from datetime import datetime
from typing import IO

from sqlalchemy import Connection, func, select, update

from irisdex.core.errors import StoreError
from irisdex.parallel import Progress, in_parallel
from irisdex.store import ledger, tables
from irisdex.store.backup_file import BackupWriter, Header, Kind, packed_rows
from irisdex.store.master_key import Identity
from irisdex.store.place import Place
from irisdex.store.shelf import images
from irisdex.store.tables import SCHEMA_REVISION, galleries, identity, now
from irisdex.store.vault import Vault

_LEFT_OUT = (tables.packs, tables.loose_blobs, tables.challenges, tables.job_chunks)
"""The first is made again. The others are of work in hand, whose probes no backup may keep."""
_ROWS_AT_ONCE = {tables.models: 1, tables.heads: 1, tables.templates: 256}


@dataclass(frozen=True, slots=True)
class BackedUp:
    taken_at: datetime
    galleries: int
    subjects: int
    images: int
    missing: int
    """Images that the store itself has lost."""


def back_up(place: Place, file: IO[bytes], progress: Progress) -> BackedUp:
    database = place.database
    with database.transaction() as connection:
        connection.execute(update(identity).values(keeps_ledger=True))
    with database.transaction() as connection:
        database.freeze(connection)
        header = Header(Identity.of(connection, database.name), SCHEMA_REVISION, now())
        writer = BackupWriter(file, Vault(header.store.key(database.name)), header)
        _write_rows(connection, writer)
        names, known = images(connection), ledger.all_tombstones(connection)
        count, subjects = connection.execute(select(func.count(), func.sum(galleries.c.subjects))).one()

    def read(name: str) -> bytes | None:
        try:
            return place.blobs.get(name)
        except StoreError:
            return None

    unread = set()
    for name, blob in zip(names, progress(in_parallel(read, names), len(names)), strict=True):
        if blob is None:
            place.blobs.check()
            unread.add(name)
        else:
            writer.write(Kind.BLOB, name.encode() + blob)
    skipped = len(unread)
    with database.transaction() as connection:
        unread &= set(images(connection)) if unread else set()
        writer.write(Kind.TOMBSTONES, ledger.packed(ledger.all_tombstones(connection) - known))
    lost = unread - set(place.blobs.names()) if unread else unread
    for name in unread - lost:  # It was a passing fault. If it comes again, the backup fails.
        writer.write(Kind.BLOB, name.encode() + place.blobs.get(name))
    writer.write(Kind.END)
    return BackedUp(header.taken_at, count, int(subjects), len(names) - skipped + len(unread - lost), len(lost))


def record_backup(place: Place, done: BackedUp) -> None:
    """Once the file is safe."""
    with place.database.transaction() as connection:
        connection.execute(update(identity).values(backed_up_at=done.taken_at))


def _write_rows(connection: Connection, writer: BackupWriter) -> None:
    for table in tables.metadata.sorted_tables:
        if table not in _LEFT_OUT:
            wanted = select(table).order_by(*table.primary_key)
            for rows in connection.execute(
                wanted.execution_options(yield_per=_ROWS_AT_ONCE.get(table, 4096))
            ).partitions():
                writer.write(Kind.ROWS, packed_rows(table, rows))
