"""A backup in place of whatever store was there, less those who have been erased since. It is one transaction."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import IO

from sqlalchemy import Connection, delete, func, insert, select, text, update

from irisdex.core.errors import GalleryNotEmpty, MasterKeyError, StoreError
from irisdex.core.jobs import JobState
from irisdex.store import ledger, master_key, tables
from irisdex.store.backup_file import BackupReader, Kind, unpacked_rows
from irisdex.store.blobs import Blobs
from irisdex.store.erasing import erase
from irisdex.store.galleries import find_gallery
from irisdex.store.jobs import finish_job
from irisdex.store.ledger import Tombstone
from irisdex.store.master_key import Identity
from irisdex.store.place import Place, local_ledger
from irisdex.store.shelf import Shelf, owned_blobs, unowned_blobs
from irisdex.store.tables import api_keys, galleries, identity, job_items, jobs, reviews, subjects, tombstones
from irisdex.store.vault import Vault

_CLOCKS_APART = timedelta(minutes=1)
_BLOBS_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class Restored:
    taken_at: datetime
    galleries: int
    subjects: int
    erased: int
    """Subjects in the backup who had been erased since, and are not back."""
    cancelled_jobs: int


def restore(
    place: Place,
    file: IO[bytes],
    *,
    master: bytes | None,
    receipts: Iterable[Tombstone],
    ledgers: Sequence[Blobs],
    force: bool,
) -> Restored:
    """`master` is the backup's, where that is not the one that this process has.

    Later erasures are those of the store that is replaced, of every ledger within reach, and of the receipts.
    """
    reader, database = BackupReader(file), place.database
    store, later = reader.header.store, set(receipts)
    if not database.revision():  # So that a wrong key leaves nothing behind.
        _key(store, None, master)
    place.make_room()
    before, written = set(place.blobs.names()), list[str]()
    try:
        with database.transaction() as connection:
            database.monopolise(connection)
            database.upgrade(connection)
            replaced = Identity.of(connection, database.name) if connection.scalar(select(identity.c.id)) else None
            vault = Vault(key := _key(store, replaced, master))
            if not force and (count := connection.scalar(select(func.count()).select_from(subjects))):
                raise GalleryNotEmpty(
                    f"{database.name}: holds {count:,} subjects; --force replaces them with the backup"
                )
            later |= ledger.all_tombstones(connection) if replaced and replaced.id == store.id else set()
            for kept in (place.ledger, local_ledger(), *ledgers):
                later.update(ledger.read_ledger(store.id, vault, kept))
            dropped = owned_blobs(connection) | unowned_blobs(connection)

            tables.metadata.drop_all(connection)
            connection.execute(text("DROP TABLE alembic_version"))
            database.upgrade(connection, reader.header.schema)
            later.update(_load(connection, place, reader.parts(vault), before, written))
            database.renumber(connection)
            database.upgrade(connection)

            cancelled = _end_work_in_hand(connection)
            # A bucket may hold another store's blobs, which are not this one's to delete.
            shelf, left = Shelf(database, place.blobs, vault), before - owned_blobs(connection)
            shelf.release(connection, [name for name in left if name in dropped or shelf.opens(name)])
            erased = _reapply(connection, vault, later - ledger.all_tombstones(connection))
            connection.execute(update(tombstones).values(in_ledger=False))
            connection.execute(update(identity).values(backed_up_at=reader.header.taken_at))
            master_key.reseal(connection, key, _master(store, master))
            count, people = connection.execute(select(func.count(), func.sum(galleries.c.subjects))).one()
            written = []  # A commit that fails may have happened all the same.
    except BaseException:
        with suppress(StoreError):
            place.blobs.delete(written)
        raise
    finally:
        database.close()
    return Restored(reader.header.taken_at, count, int(people), erased, cancelled)


def _key(store: Identity, replaced: Identity | None, master: bytes | None) -> bytes:
    try:
        return store.key("the backup", master)
    except MasterKeyError as error:
        if replaced and replaced.id == store.id:  # Its master key has been changed since.
            return replaced.key("the store")
        raise MasterKeyError(f"{error}; or name a file that holds it with --master-key-file") from None


def _master(store: Identity, of_backup: bytes | None) -> bytes:
    """The one that the restored store is to have."""
    if of_backup and not (master_key.given() or store.own_file.exists()):
        return master_key.save_own(store, of_backup)
    return store.master("the store")


def _load(
    connection: Connection, place: Place, parts: Iterable[tuple[Kind, bytes]], there: set[str], written: list[str]
) -> list[Tombstone]:
    blobs, later = dict[str, bytes](), []
    for kind, data in parts:
        if kind is Kind.ROWS:
            place.database.load(connection, *unpacked_rows(data))
        elif kind is Kind.TOMBSTONES:
            later = ledger.unpacked(data)
        elif (name := data[:32].decode()) not in there or place.blobs.get(name) != data[32:]:
            blobs[name] = data[32:]
            written += [name] * (name not in there)
        if len(blobs) == _BLOBS_AT_ONCE:
            place.blobs.put(blobs)
            blobs.clear()
    place.blobs.put(blobs)
    return later


def _end_work_in_hand(connection: Connection) -> int:
    """A backup has no probes. Gives the number of jobs that needed theirs."""
    connection.execute(update(reviews).values(probe_blob=None, probe_expires_at=None))
    connection.execute(delete(job_items).where(~job_items.c.done))
    unfinished = connection.scalars(
        select(jobs.c.id).where(jobs.c.finished_at.is_(None), jobs.c.rollout.is_(None))
    ).all()
    for job in unfinished:
        finish_job(connection, job, JobState.CANCELLED)
    return len(unfinished)


def _reapply(connection: Connection, vault: Vault, later: set[Tombstone]) -> int:
    erased = 0
    for name_hash, moment in later:
        connection.execute(insert(tombstones).values(name_hash=name_hash, erased_at=moment))
        connection.execute(update(api_keys).where(api_keys.c.secret_hash == name_hash).values(revoked_at=moment))
        then = subjects.c.name_hash == name_hash, subjects.c.created_at < moment + _CLOCKS_APART
        if row := connection.execute(select(subjects).where(*then)).first():
            name = vault.name(row.sealed_name, name_hash)
            erase(connection, vault, find_gallery(connection, row.gallery_id), name, alone=True)
            erased += 1
    return erased
