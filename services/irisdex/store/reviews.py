"""The rows of the review queue. They change under the gallery's lock, as erasure does."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from irisdex.core.errors import InvalidArgument, ReviewDecided, ReviewNotFound
from irisdex.core.records import GalleryRecord, Page
from irisdex.core.reviews import Review, ReviewState
from irisdex.store.database import Database, paged
from irisdex.store.galleries import lock_gallery
from irisdex.store.merging import merge, unmerge
from irisdex.store.shelf import Shelf
from irisdex.store.subjects import Subjects
from irisdex.store.tables import loose_blobs, now, reviews, subjects
from irisdex.store.vault import Vault

Sighting = tuple[str, str, Sequence[str]]
"""Two subjects, and the causes."""

_FIRST, _SECOND = subjects.alias("first_subject"), subjects.alias("second_subject")
_MEMBERS = {"first": _FIRST, "second": _SECOND}
_JOINED = reviews.join(_FIRST, _FIRST.c.id == reviews.c.first_id).join(_SECOND, _SECOND.c.id == reviews.c.second_id)
_ROWS = select(
    reviews,
    *(
        member.c[column].label(f"{name}_{column}")
        for name, member in _MEMBERS.items()
        for column in ("sealed_name", "name_hash", "merged_into")
    ),
).select_from(_JOINED)
_OPEN = (reviews.c.state == "open") & _FIRST.c.merged_into.is_(None) & _SECOND.c.merged_into.is_(None)
"""A pair waits while one of them is merged into a third."""


class ReviewQueue:
    def __init__(self, database: Database, vault: Vault, shelf: Shelf) -> None:
        self._database, self._vault, self._shelf = database, vault, shelf

    def add(self, gallery: GalleryRecord, sightings: Iterable[Sighting], probe: bytes | None = None) -> None:
        """A probe goes with the first, in place of any that it had. A pair that has been decided stays so."""
        with self._shelf.adopting([probe] if probe else []) as (connection, adopted):
            lock_gallery(connection, gallery.key)
            blobs = list(adopted)
            known, replaced = Subjects(connection, self._vault, gallery), list[str]()
            for first, second, causes in sightings:
                pair = [each.key for each in map(known.find, (first, second)) if each and not each.merged_into]
                if len(pair) < 2:
                    continue
                own = (reviews.c.first_id == min(pair)) & (reviews.c.second_id == max(pair))
                if not (row := connection.execute(select(reviews).where(own)).first()):
                    new = {"gallery_id": gallery.key, "first_id": min(pair), "second_id": max(pair), "state": "open"}
                    added = insert(reviews).values(**new, causes=[], sightings=0, seen_at=now())
                    row = connection.execute(added.returning(reviews)).one()
                seen = {"causes": sorted({*row.causes, *causes}), "sightings": row.sightings + 1, "seen_at": now()}
                if blobs and row.state == "open":
                    replaced += filter(None, [row.probe_blob])
                    until = now() + timedelta(hours=gallery.policy.keep_probes_hours)
                    seen |= {"probe_blob": blobs.pop(), "probe_expires_at": until}
                connection.execute(update(reviews).where(own).values(seen))
            self._shelf.release(connection, unwanted := blobs + replaced)
        self._shelf.sweep(unwanted)

    def page(self, gallery: GalleryRecord, state: ReviewState, after: int, limit: int) -> Page[Review]:
        wanted = _ROWS.where(
            reviews.c.gallery_id == gallery.key, _OPEN if state == "open" else reviews.c.state == state
        )
        with self._database.statements() as connection:
            rows = connection.execute(paged(wanted, reviews.c.id, after, limit))
            return Page.of({row.id: self._review(row) for row in rows}, limit)

    def count_open(self) -> int:
        with self._database.statements() as connection:
            return connection.execute(select(func.count()).select_from(_JOINED).where(_OPEN)).scalar_one()

    def review(self, gallery: GalleryRecord, key: int) -> Review:
        with self._database.statements() as connection:
            return self._review(_row(connection, gallery, key))

    def opened(self, gallery: GalleryRecord, key: int) -> tuple[Review, tuple[int, int], bytes | None]:
        """With the keys of its subjects, and its probe."""
        with self._database.statements() as connection:
            review = self._review(row := _row(connection, gallery, key))
        return (
            review,
            (row.first_id, row.second_id),
            self._shelf.read(row.probe_blob) if review.probe_kept_until else None,
        )

    def decide(self, gallery: GalleryRecord, key: int, state: ReviewState, keep: str | None = None) -> Review:
        with self._database.transaction() as connection:
            lock_gallery(connection, gallery.key)
            review = self._review(row := _row(connection, gallery, key))
            if (review.state, review.kept) == (state, keep):  # It is a retry.
                return review
            if "open" not in (review.state, state):
                raise ReviewDecided(f"review {key} has been decided as {review.state!r}; undo that first")
            keys = dict(zip(review.subjects, (row.first_id, row.second_id), strict=False))
            if state == "merged":
                if keep not in keys or len(keys) < 2:
                    raise InvalidArgument("a merge is of a review's two subjects, and keeps the id of one of them")
                merge(connection, self._vault, gallery, keys.pop(keep), *keys.values())
            elif review.kept:
                del keys[review.kept]
                unmerge(connection, self._vault, gallery, *keys.values())
            drop_probes(connection, reviews.c.id == key)
            decided = {"state": state, "decided_at": None if state == "open" else now()}
            connection.execute(update(reviews).where(reviews.c.id == key).values(decided))
            review = self._review(_row(connection, gallery, key))
        self._shelf.sweep()
        return review

    def expire_probes(self, gallery: GalleryRecord | None = None) -> None:
        """Those that are past their time; or all of one gallery's. They are left for the next sweep."""
        chosen = reviews.c.gallery_id == gallery.key if gallery else reviews.c.probe_expires_at <= now()
        with self._database.statements() as connection:
            keys = set(
                connection.scalars(select(reviews.c.gallery_id).where(chosen, reviews.c.probe_blob.is_not(None)))
            )
        for key in keys:
            with self._database.transaction() as connection:
                lock_gallery(connection, key)
                drop_probes(connection, chosen & (reviews.c.gallery_id == key))

    def _review(self, row: Row[Any]) -> Review:
        first = self._vault.name(row.first_sealed_name, row.first_name_hash)
        second = self._vault.name(row.second_sealed_name, row.second_name_hash)
        kept = None if row.state != "merged" else second if row.first_merged_into == row.second_id else first
        until = row.probe_expires_at if row.probe_expires_at and row.probe_expires_at > now() else None
        names = tuple(dict.fromkeys((first, second)))
        return Review(
            row.id, names, row.state, kept, tuple(row.causes), row.sightings, row.seen_at, row.decided_at, until
        )


def drop_probes(connection: Connection, chosen: ColumnElement[bool]) -> None:
    chosen &= reviews.c.probe_blob.is_not(None)
    connection.execute(insert(loose_blobs).from_select(["name"], select(reviews.c.probe_blob).where(chosen)))
    connection.execute(update(reviews).where(chosen).values(probe_blob=None, probe_expires_at=None))


def _row(connection: Connection, gallery: GalleryRecord, key: int) -> Row[Any]:
    if (
        row := connection.execute(_ROWS.where(reviews.c.gallery_id == gallery.key, reviews.c.id == key)).first()
    ) is None:
        raise ReviewNotFound(f"gallery {gallery.name!r} has no review {key}")
    return row
