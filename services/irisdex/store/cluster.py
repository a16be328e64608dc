"""The shared store: Postgres and S3."""

from irisdex.store.database import PostgresDatabase
from irisdex.store.master_key import require_from_environment
from irisdex.store.s3 import Bucket, S3Blobs
from irisdex.store.store import FirstGallery, Store, prepare


def open_cluster(database_url: str, s3_url: str, first: FirstGallery) -> Store:
    """Whichever process comes first creates the bucket and the tables."""
    require_from_environment()
    database, blobs = PostgresDatabase(database_url), S3Blobs(Bucket(s3_url))
    if not database.is_current():
        blobs.create()
        prepare(database, first)
    return Store(database, blobs)
