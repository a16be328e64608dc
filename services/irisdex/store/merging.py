"""One subject takes over another's samples, or gives them back.

The other's row stays, with their id and their terms. So the merge can be undone, and they can still be erased.
"""

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from irisdex.core.errors import InvalidArgument, SubjectMerged
from irisdex.core.limits import MAX_SAMPLES_PER_SUBJECT
from irisdex.core.records import GalleryRecord
from irisdex.core.sides import Side
from irisdex.store import codes, remainders
from irisdex.store.galleries import advance, log_departure, set_gallery
from irisdex.store.packs import blank_packs
from irisdex.store.tables import eyes, galleries, heads, samples, subjects, templates
from irisdex.store.vault import Vault
from irisdex.store.writer import SubjectWriter


def merge(connection: Connection, vault: Vault, gallery: GalleryRecord, kept: int, other: int) -> None:
    gallery = advance(connection, gallery)
    if connection.scalar(select(subjects.c.id).where(subjects.c.id.in_([kept, other]), subjects.c.merged_into > 0)):
        raise SubjectMerged("one of the two has been merged into somebody already; undo that first")
    if connection.scalar(select(subjects.c.id).where(subjects.c.merged_into == other)):
        raise SubjectMerged("that id holds the samples of an earlier merge; keep it, or undo that merge first")
    both = select(func.count()).select_from(eyes.join(samples)).where(eyes.c.subject_id.in_([kept, other]))
    if connection.execute(both).scalar_one() > MAX_SAMPLES_PER_SUBJECT:
        raise InvalidArgument(f"the two are past the limit of {MAX_SAMPLES_PER_SUBJECT} samples for a subject")
    connection.execute(update(samples).where(_held_by(other)).values(merged_from=other))
    _move(connection, vault, gallery, other, kept, other)
    connection.execute(update(subjects).where(subjects.c.id == other).values(merged_into=kept))
    set_gallery(connection, gallery, subjects=galleries.c.subjects - 1)


def unmerge(connection: Connection, vault: Vault, gallery: GalleryRecord, other: int) -> None:
    gallery = advance(connection, gallery)
    holder = connection.execute(select(subjects.c.merged_into).where(subjects.c.id == other)).scalar_one()
    _move(connection, vault, gallery, holder, other, other)
    connection.execute(update(samples).where(_held_by(other)).values(merged_from=None))
    connection.execute(update(subjects).where(subjects.c.id == other).values(merged_into=None))
    set_gallery(connection, gallery, subjects=galleries.c.subjects + 1)


def _move(connection: Connection, vault: Vault, gallery: GalleryRecord, giver: int, taker: int, origin: int) -> None:
    blank_packs(connection, gallery, giver)
    log_departure(connection, gallery, giver)
    connection.execute(update(samples).where(_held_by(giver)).values(revision=gallery.revision))
    moving = eyes.c.subject_id == giver, samples.c.merged_from == origin
    encoded = select(templates.c.recipe_id).select_from(eyes.join(samples).join(templates)).where(*moving)
    for view in map(gallery.under, set(connection.scalars(encoded))):
        rows = connection.execute(codes.CODES.add_columns(samples.c.id).where(*moving), codes.of(view)).all()
        for row, code in zip(rows, codes.opened(vault, view, rows), strict=True):
            own = update(templates).where(templates.c.sample_id == row.id, templates.c.recipe_id == view.recipe)
            connection.execute(own.values(sealed_code=codes.sealed(vault, view, taker, code)))
    writer = SubjectWriter(connection, vault, gallery)
    for sample, side in connection.execute(select(samples.c.id, eyes.c.side).join(eyes).where(*moving)).all():
        connection.execute(
            update(samples).where(samples.c.id == sample).values(eye_id=writer.eye(taker, Side(side))[0])
        )
    in_use = select(samples.c.id).where(samples.c.eye_id == eyes.c.id).exists()
    connection.execute(delete(eyes).where(eyes.c.subject_id == giver, ~in_use))
    if gallery.remainders:
        remainders.summarise(connection, gallery)
    connection.execute(delete(heads).where(heads.c.gallery_id == gallery.key))
    set_gallery(connection, gallery, changed=gallery.stamp, regrouped=galleries.c.regrouped + 1)


def _held_by(subject: int) -> ColumnElement[bool]:
    return samples.c.eye_id.in_(select(eyes.c.id).where(eyes.c.subject_id == subject))
