"""The shared store: Postgres and S3."""

from irisdex.core.errors import MasterKeyError
from irisdex.store import master_key
from irisdex.store.place import Place
from irisdex.store.postgres import PostgresDatabase
from irisdex.store.s3 import Bucket, S3Blobs


def cluster_place(database_url: str, s3_url: str) -> Place:
    if not master_key.given():
        raise MasterKeyError(f"a store that several machines share needs its master key in {master_key.VARIABLE}")
    blobs = S3Blobs(bucket := Bucket(s3_url))
    return Place(PostgresDatabase(database_url), blobs, S3Blobs(bucket, "erasures/"), blobs.create)
