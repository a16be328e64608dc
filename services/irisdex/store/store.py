"""A store's transactions."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from sqlalchemy import delete, select

from irisdex.core.arrays import Bytes
from irisdex.core.calibration import Calibration
from irisdex.core.errors import GalleryNotEmpty, GalleryNotFound, StoreError
from irisdex.core.names import gallery_name
from irisdex.core.recipe import Recipe
from irisdex.core.records import ErasureReceipt, GalleryInfo, GalleryRecord, Page, Policy, PolicyChange, SubjectInfo
from irisdex.core.stages import Shard
from irisdex.core.terms import Terms
from irisdex.store import erasing, galleries, master_key, recipes, tables
from irisdex.store.audit import AuditLog
from irisdex.store.challenges import Challenges
from irisdex.store.chunks import ChunkQueue
from irisdex.store.feed import Feed
from irisdex.store.fillers import add_fillers
from irisdex.store.heads import HeadStore
from irisdex.store.holdings import Holdings
from irisdex.store.inspection import Inspection
from irisdex.store.jobs import JobStore, drop_chunks
from irisdex.store.keys import Keys
from irisdex.store.ledger import copy_tombstones
from irisdex.store.moves import Move
from irisdex.store.originals import Originals
from irisdex.store.packs import PACK_SAMPLES, Packs
from irisdex.store.place import Place
from irisdex.store.replays import Replays
from irisdex.store.reviews import ReviewQueue
from irisdex.store.rollouts import Lease, RolloutQueue
from irisdex.store.shelf import Shelf
from irisdex.store.subjects import Subjects
from irisdex.store.tables import SCHEMA_REVISION
from irisdex.store.writer import SubjectWriter

log = logging.getLogger(__name__)

FirstGallery = Callable[[], tuple[str, Recipe, Policy]]
"""The gallery that a new store starts with."""


def open_store(place: Place, first: FirstGallery | None) -> "Store":
    """It is upgraded if it is old. If there is none, whichever process comes first with a `first` creates it."""
    database = place.database
    with ExitStack() as on_failure:
        on_failure.callback(database.close)
        if (revision := database.revision()) != SCHEMA_REVISION:
            if not (revision or first):
                raise StoreError(f"{database.name}: there is no store here")
            place.make_room()
            with database.transaction() as connection:
                database.lock_schema(connection)
                database.upgrade(connection)
                if first and not connection.execute(select(tables.identity)).first():
                    master_key.create_identity(connection)
                    galleries.add_gallery(connection, master_key.unlock(connection, database.name), *first())
        store = Store(place)
        on_failure.pop_all()
        return store


class Store:
    """Thread-safe, and safe beside other processes on the same database."""

    def __init__(self, place: Place) -> None:
        self.place, database, blobs = place, place.database, place.blobs
        self._database = database
        with database.transaction() as connection:
            self._vault = master_key.unlock(connection, database.name)
        self._shelf = Shelf(database, blobs, self._vault)
        self.keys = Keys(database, self._vault)
        self.audit = AuditLog(database, self._vault)
        self.replays = Replays(database, self._vault)
        self.challenges = Challenges(database)
        self.heads = HeadStore(database, self._vault, self._shelf)
        self.jobs = JobStore(database, self._vault, self._shelf)
        self.chunks = ChunkQueue(database, self._vault, self._shelf)
        self.packs = Packs(database, self._vault)
        self.holdings = Holdings(database, self._vault)
        self.rollouts = RolloutQueue(database)
        self.reviews = ReviewQueue(database, self._vault, self._shelf)
        self.inspection = Inspection(place, self._shelf)
        self.originals = Originals(database, self._vault, self._shelf)

    def feed(self, shard: Shard) -> Feed:
        return Feed(self._database, self._vault, shard)

    def check(self) -> None:
        """Raises StoreError unless the blobs can be reached."""
        self._shelf.check()

    def sweep(self) -> None:
        """Finish what erasures and crashes have left to do outside the database."""
        self._shelf.sweep()
        self.copy_tombstones()

    def copy_tombstones(self) -> None:
        try:
            copy_tombstones(self._database, self._vault, self.place.ledger)
        except StoreError as error:
            log.warning("the ledger of erasures will be written later: %s", error)

    def mend_packs(self) -> None:
        with self._database.statements() as connection:
            large = select(tables.galleries.c.id).where(tables.galleries.c.samples >= PACK_SAMPLES)
            keys = connection.scalars(large).all()
        for key in keys:
            with suppress(GalleryNotFound):
                self.packs.mend(self.gallery(key))

    def fill(self, gallery: GalleryRecord, codes: Bytes) -> None:
        """For benchmarks."""
        add_fillers(self._database, self._vault, gallery, codes)
        self.packs.extend(gallery)

    def gallery(self, name: str | int) -> GalleryRecord:
        with self._database.statements() as connection:
            return galleries.find_gallery(connection, name if isinstance(name, int) else gallery_name(name))

    def galleries(self, after: int, limit: int, names: Collection[str] | None) -> Page[GalleryInfo]:
        with self._database.transaction() as connection:
            return galleries.galleries_after(connection, after, limit, names)

    def recipe(self, key: str) -> Recipe:
        with self._database.transaction() as connection:
            return recipes.find_recipe(connection, self._vault, key)

    def create_gallery(self, name: str, recipe: Recipe, policy: Policy) -> GalleryRecord:
        with self._database.transaction() as connection:
            return galleries.add_gallery(connection, self._vault, name, recipe, policy)

    def set_policy(self, gallery: GalleryRecord, change: PolicyChange) -> GalleryRecord:
        with self._database.transaction() as connection:
            gallery = galleries.change_policy(connection, gallery, change)
        if change.keep_probes_hours == 0:
            self.reviews.expire_probes(gallery)
            self._shelf.sweep()
        return gallery

    def set_calibration(self, gallery: GalleryRecord, calibration: Calibration | None) -> GalleryRecord:
        with self._database.transaction() as connection:
            return galleries.change_calibration(connection, gallery, calibration)

    def rekey(self, gallery: GalleryRecord) -> GalleryRecord:
        with self._database.transaction() as connection:
            gallery = galleries.change_protection(connection, self._vault, gallery)
        self._database.scrub()
        self.packs.mend(gallery)
        return gallery

    def delete_gallery(self, gallery: GalleryRecord, *, force: bool) -> None:
        with self._database.transaction() as connection:
            gallery = galleries.advance(connection, gallery)
            if gallery.subjects and not force:
                raise GalleryNotEmpty(
                    f"gallery {gallery.name!r} holds {gallery.subjects} subjects; force the deletion to erase them"
                )
            erasing.erase_subjects(connection, tables.subjects.c.gallery_id == gallery.key)
            drop_chunks(connection, tables.jobs.c.gallery_id == gallery.key)
            connection.execute(delete(tables.galleries).where(tables.galleries.c.id == gallery.key))
            recipes.drop_unheld_recipes(connection)
        self.sweep()
        self._database.scrub()

    @contextmanager
    def subjects(self, gallery: GalleryRecord) -> Iterator[Subjects]:
        with self._database.statements() as connection:
            yield Subjects(connection, self._vault, gallery)

    def set_terms(self, gallery: GalleryRecord, subject: str, terms: Terms) -> SubjectInfo:
        with self._database.transaction() as connection:
            galleries.lock_gallery(connection, gallery.key)
            subjects = Subjects(connection, self._vault, gallery)
            subjects.set_terms(subjects.recorded(subject).key, terms)
            return subjects.info(subject)

    def move(self, lease: Lease) -> Move:
        return Move(self._database, self._vault, lease)

    @contextmanager
    def enrolling(self, gallery: GalleryRecord, images: Sequence[bytes]) -> Iterator[tuple[SubjectWriter, list[str]]]:
        """The gallery, locked, and a blob for each image. Blobs that no sample takes are deleted again."""
        with self._shelf.adopting(images) as (connection, blobs):
            writer = SubjectWriter(connection, self._vault, galleries.advance(connection, gallery))
            yield writer, blobs
            writer.count_additions()
            self._shelf.release(connection, set(blobs) - writer.adopted)
        if writer.gallery.samples % PACK_SAMPLES + len(writer.adopted) >= PACK_SAMPLES:
            with suppress(StoreError):  # The enrolment stands, and the next purge does this.
                self.packs.extend(gallery)

    def erase(self, gallery: GalleryRecord, subject: str, *, only_expired: bool = False) -> ErasureReceipt:
        self.check()  # So that in an outage the caller is refused, and can ask again for the receipt.
        with self._database.transaction() as connection:
            receipt = erasing.erase(connection, self._vault, gallery, subject, only_expired=only_expired)
        self.sweep()
        self._database.scrub()
        return receipt

    def expired(self, most: int) -> list[tuple[int, str]]:
        """Galleries' keys, and subjects in them."""
        wanted = select(tables.subjects).where(tables.subjects.c.expires_at <= tables.now()).limit(most)
        with self._database.transaction() as connection:
            return [
                (row.gallery_id, self._vault.name(row.sealed_name, row.name_hash)) for row in connection.execute(wanted)
            ]

    def close(self) -> None:
        self._database.close()
