"""Samples that the active recipe cannot encode. They stay searchable under a recipe that could."""

from dataclasses import asdict

from sqlalchemy import ColumnElement, Connection, exists, func, select, update

from irisdex.core.calibration import Calibration
from irisdex.core.records import GalleryRecord, Remainder
from irisdex.core.sides import Side
from irisdex.store.galleries import set_gallery
from irisdex.store.recipes import holding
from irisdex.store.tables import eyes, holdings, samples, templates, unencoded


def assign(connection: Connection, gallery: GalleryRecord) -> None:
    """When `gallery.recipe` has become the active one. An eye that has another sample needs no help."""
    own = unencoded.c.gallery_id == gallery.key
    connection.execute(update(unencoded).where(own).values(searched_under=None))
    mate = samples.alias()
    has_mate = exists().where(
        samples.c.id == unencoded.c.sample_id,
        eyes.c.id == samples.c.eye_id,
        eyes.c.side != Side.UNKNOWN.value,
        mate.c.eye_id == eyes.c.id,
        templates.c.sample_id == mate.c.id,
        templates.c.recipe_id == gallery.recipe,
    )
    latest = (
        select(templates.c.recipe_id)
        .join(holdings, holdings.c.recipe_id == templates.c.recipe_id)
        .where(templates.c.sample_id == unencoded.c.sample_id, holdings.c.gallery_id == gallery.key)
        .order_by(holdings.c.forget_at.is_not(None), holdings.c.active_until.desc())
        .limit(1)
    )
    lacking = update(unencoded).where(own, unencoded.c.recipe_id == gallery.recipe, ~has_mate)
    connection.execute(lacking.values(searched_under=latest.scalar_subquery()))
    summarise(connection, gallery)


def release(connection: Connection, gallery: GalleryRecord, chosen: ColumnElement[bool]) -> None:
    """The chosen samples are searched no longer."""
    keys = select(samples.c.id).join(eyes).where(chosen)
    behind = unencoded.c.searched_under.is_not(None)
    if connection.execute(
        update(unencoded).where(behind, unencoded.c.sample_id.in_(keys)).values(searched_under=None)
    ).rowcount:
        summarise(connection, gallery)


def summarise(connection: Connection, gallery: GalleryRecord) -> None:
    """The caller has started a revision."""
    under = unencoded.c.searched_under
    counts = select(under, func.count()).where(unencoded.c.gallery_id == gallery.key, under.is_not(None))
    remainders = [
        Remainder(
            recipe, Calibration.from_fields(holding(connection, gallery, recipe).calibration), count, gallery.stamp | 1
        )
        for recipe, count in connection.execute(counts.group_by(under).order_by(under)).all()
    ]
    set_gallery(connection, gallery, remainders=list(map(asdict, remainders)))
