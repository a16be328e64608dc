"""What a rollout that stops short leaves behind."""

from sqlalchemy import Connection, delete, select

from irisdex.core.records import GalleryRecord
from irisdex.core.rollouts import Rollout
from irisdex.store.galleries import advance, set_gallery
from irisdex.store.recipes import drop_holding, held, set_holding
from irisdex.store.tables import holdings


def undo_rollout(connection: Connection, gallery: GalleryRecord, rollout: Rollout) -> None:
    """A recipe that the job itself trained is deleted. Any other keeps the templates that it has got so far."""
    connection.execute(delete(holdings).where(held(gallery, None)))
    if gallery.incoming:
        set_gallery(connection, advance(connection, gallery), incoming_id=None, backfilled=False)
    row = connection.execute(select(holdings).where(held(gallery, rollout.recipe))).first()
    if row is None or row.state == "active":
        return
    if row.tuned_from and not row.active_until:
        drop_holding(connection, gallery, row.recipe_id)
    else:
        set_holding(connection, gallery, row.recipe_id, state="previous" if row.active_until else "candidate")
