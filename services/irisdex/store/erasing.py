"""Everything that erasure touches."""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, func, insert, literal, select, update

from irisdex.core.errors import SubjectNotFound
from irisdex.core.records import ErasureReceipt, GalleryRecord
from irisdex.store import remainders
from irisdex.store.galleries import advance, locked_gallery, log_departure, recount
from irisdex.store.merging import unmerge
from irisdex.store.packs import blank_packs
from irisdex.store.recipes import withdraw
from irisdex.store.reviews import drop_probes
from irisdex.store.shelf import NO_IMAGE
from irisdex.store.subjects import Subjects
from irisdex.store.tables import (
    Moment,
    eyes,
    heads,
    job_items,
    job_mentions,
    loose_blobs,
    now,
    replays,
    reviews,
    samples,
    subjects,
    tombstones,
)
from irisdex.store.vault import Vault


def erase(
    connection: Connection,
    vault: Vault,
    gallery: GalleryRecord,
    name: str,
    *,
    only_expired: bool = False,
    alone: bool = False,
) -> ErasureReceipt:
    """Those who have been merged into them go too, unless `alone`.

    One who has been merged into another takes the samples that they were enrolled with.
    """
    subject = Subjects(connection, vault, locked_gallery(connection, gallery.key)).recorded(name)
    if only_expired and not subject.expired:
        raise SubjectNotFound(f"{name!r} has not expired")
    absorbed = connection.scalars(select(subjects.c.id).where(subjects.c.merged_into == subject.key)).all()
    for key in [subject.key] if subject.merged_into else absorbed:
        unmerge(connection, vault, gallery, key)
    keys = [subject.key] if alone else [*absorbed, subject.key]
    moments, counts, due = zip(*(_erase_one(connection, gallery, key) for key in keys), strict=True)
    tombstone = vault.name_hash(gallery.name, name).hex()
    return ErasureReceipt(name, sum(counts), moments[-1], tombstone, max(filter(None, due), default=None))


def _erase_one(connection: Connection, gallery: GalleryRecord, key: int) -> tuple[datetime, int, datetime | None]:
    gallery = advance(connection, gallery)
    blank_packs(connection, gallery, key)
    if gallery.remainders:
        remainders.release(connection, gallery, eyes.c.subject_id == key)
    retraining_at = withdraw(connection, gallery, select(subjects.c.name_hash).where(subjects.c.id == key))
    moment, count = erase_subjects(connection, subjects.c.id == key)
    log_departure(connection, gallery, key)
    recount(connection, gallery, -1, -count)
    return moment, count, retraining_at


def erase_subjects(connection: Connection, chosen: ColumnElement[bool]) -> tuple[datetime, int]:
    """Gives the time, and how many images are left for the next sweep."""
    moment, hashes, keys = now(), select(subjects.c.name_hash).where(chosen), select(subjects.c.id).where(chosen)
    owned = select(samples.c.blob).select_from(subjects.join(eyes).join(samples)).where(chosen)
    count = connection.execute(select(func.count()).select_from(owned.subquery())).scalar_one()
    connection.execute(insert(loose_blobs).from_select(["name"], owned.where(samples.c.blob != NO_IMAGE)))
    for member in (reviews.c.first_id, reviews.c.second_id):
        drop_probes(connection, member.in_(keys))
    connection.execute(
        insert(tombstones).from_select(["name_hash", "erased_at"], hashes.add_columns(literal(moment, Moment)))
    )
    mentions = job_mentions.c.name_hash.in_(hashes)
    connection.execute(
        update(job_items).where(job_items.c.id.in_(select(job_mentions.c.item_id).where(mentions))).values(sealed=None)
    )
    connection.execute(delete(job_mentions).where(mentions))
    connection.execute(update(replays).where(replays.c.name_hash.in_(hashes)).values(fingerprint=None, name_hash=None))
    connection.execute(delete(heads).where(heads.c.gallery_id.in_(select(subjects.c.gallery_id).where(chosen))))
    connection.execute(delete(subjects).where(chosen))
    return moment, count
