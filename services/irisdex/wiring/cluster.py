"""The engine with its stages in other processes, on Postgres and S3."""

from functools import cache

from irisdex.engine.engine import Engine
from irisdex.environment import setting
from irisdex.ingest.remote import RemoteIngest
from irisdex.matching.remote import ShardedMatcher
from irisdex.recipes import find_recipe
from irisdex.rpc.calling import Replicas
from irisdex.rpc.trust import Trust
from irisdex.rpc.v1.ingest_pb2_grpc import IngestServiceStub
from irisdex.rpc.v1.matching_pb2_grpc import MatchingServiceStub
from irisdex.store.blobs import Inbox
from irisdex.store.cluster import cluster_place
from irisdex.store.place import Place
from irisdex.store.s3 import Bucket, S3Inbox
from irisdex.store.store import Store, open_store
from irisdex.wiring import settings
from irisdex.wiring.embedded import first_gallery
from irisdex.wiring.workshop import workshop


def cluster_store() -> Store:
    return open_store(shared_place(), first_gallery)


def shared_place() -> Place:
    return cluster_place(settings.database_url(), settings.s3_url())


def inbox() -> Inbox | None:
    name = setting("S3_INBOX")
    return S3Inbox(Bucket(settings.s3_url(), name)) if name else None


def cluster_engine() -> Engine:
    trust = Trust(settings.cluster_secret())
    ingest = Replicas("ingest", settings.replicas("INGEST"), trust, IngestServiceStub)
    shards = [
        Replicas(f"matching (shard {number})", addresses, trust, MatchingServiceStub)
        for number, addresses in enumerate(settings.shards())
    ]
    store = cluster_store()
    ingest_for = cache(lambda key: RemoteIngest(ingest, store.recipe(key).key))
    return Engine(store, ShardedMatcher(shards), ingest_for, workshop(find_recipe), inbox())
