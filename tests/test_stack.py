"""What only the full stack can show: replicas, outages, crashes, and what its stores hold."""

import io
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx
import pytest
import redis

import irisdex
from eyes import jpeg, repeated, template, zipped
from irisdex.core.jobs import BATCH_KINDS, JobKind, JobOrder
from irisdex.inference.repository import version_of
from irisdex.manifest import read_entries
from irisdex.rpc.calling import channel
from irisdex.rpc.packing import pack_template
from irisdex.rpc.trust import Trust
from irisdex.rpc.v1.matching_pb2 import SearchRequest
from irisdex.rpc.v1.matching_pb2_grpc import MatchingServiceStub
from irisdex.wiring.cluster import cluster_engine
from servers import INBOX, down, eventually, on_the_stack, problem
from stack.stack import BUCKET

pytestmark = on_the_stack
IDENTIFY = JobOrder(JobKind.IDENTIFY)


def sql(stack, query, *values):
    with stack.postgres() as connection:
        return connection.execute(query, values).fetchall()


def on_each_replica(stack, gallery, probe):
    """For replica 0 and replica 1, the matches that its shards hold."""
    ((key, stamp),) = sql(stack, "SELECT id, stamp FROM galleries WHERE name = %s", gallery.name)

    def matches(shard, replica):
        request = SearchRequest(
            shard=shard, shards=2, gallery=key, stamp=stamp, probes=[pack_template(probe)], limit=5, exact=True
        )
        with channel(
            stack.address("matching" + "-1" * shard + ".2" * replica), Trust(stack.secret("cluster-secret"))
        ) as opened:
            return sum(score > 20 for score in MatchingServiceStub(opened).Search(request, timeout=30).hits[0].scores)

    return [[matches(shard, replica) for shard in range(2)] for replica in range(2)]


def test_every_replica_sees_a_write_in_the_very_next_search(stack, gallery):
    shards = set()
    for _ in range(4):
        gallery.enroll("ada", jpeg(0))
        first, second = on_each_replica(stack, gallery, template(0, 1))
        assert (first, sum(first)) == (second, 1)
        shards.add(first.index(1))
        gallery.erase("ada")
        assert on_each_replica(stack, gallery, template(0, 1)) == [[0, 0], [0, 0]]
    assert shards == {0, 1}


def test_no_read_is_stale_while_others_write(gallery):
    def churn(eye):
        for _ in range(6):
            gallery.enroll(str(eye), jpeg(eye))
            assert [gallery.identify(template(eye, 1)).subject for _ in range(2)] == [str(eye)] * 2
            gallery.erase(str(eye))
            assert [gallery.identify(template(eye, 1)).decision for _ in range(2)] == ["no_match"] * 2

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(churn, range(6)))


@pytest.mark.parametrize(
    "names",
    [
        ["matching-1", "matching-1.2"],
        ["ingest"],
        ["segmentation"],
        ["localization"],
        ["encoding"],
        ["triton"],
        ["postgres"],
    ],
    ids=str,
)
def test_a_service_that_is_down_gives_503(stack, gallery, http, names):
    gallery.enroll("ada", jpeg(0))
    gallery.enroll("ben", jpeg(1))
    at = f"/v1/galleries/{gallery.name}"
    with down(stack, *names):
        for eye in range(3):
            response = http.post(f"{at}/identify", files={"image": jpeg(eye, 1)})
            assert (problem(response)[0], "127.0.0.1" in response.text) == (503, False)
        assert problem(http.post(f"{at}/subjects", data={"id": "cleo"}, files={"image": jpeg(2)}))[0] == 503
        eventually(lambda: http.get("/readyz").status_code == 503)
        assert http.get("/healthz").status_code == 200
    assert [gallery.identify(jpeg(eye, 1)).subject for eye in range(3)] == ["ada", "ben", None]


def test_a_replica_stands_in_for_one_that_is_dead_or_hung(stack, gallery):
    gallery.enroll("ada", jpeg(0))
    gallery.enroll("ben", jpeg(1))
    with down(stack, "matching"):
        stack.parts["matching-1.2"].signal(signal.SIGSTOP)
        try:
            assert [gallery.identify(jpeg(eye, 1)).subject for eye in (0, 1, 1)] == ["ada", "ben", "ben"]
        finally:
            stack.parts["matching-1.2"].signal(signal.SIGCONT)


def test_the_count_of_shards_changes_with_no_request_refused(stack, gallery, monkeypatch):
    """A gateway that has been told of one shard, or of three, works beside the one that still counts two."""
    gallery.enroll_many((str(eye), jpeg(eye)) for eye in range(6))
    probes = [template(eye, 1) for eye in range(7)]
    expected = list(gallery.identify_many(probes))
    first, second, third, fourth = map(stack.address, ("matching", "matching-1", "matching.2", "matching-1.2"))

    def through(matching):
        for name, value in (stack.settings | {"IRISDEX_MATCHING": matching}).items():
            monkeypatch.setenv(name, value)
        with irisdex.Gallery(cluster_engine(), gallery.name) as resharded:
            return list(resharded.identify_many(probes))

    assert through(f"{first};{second};{third}") == through(fourth) == list(gallery.identify_many(probes)) == expected
    gallery.erase("0")
    assert through(f"{first};{second};{third}")[0].decision == "no_match"
    with pytest.raises(irisdex.Unavailable, match="no room"):
        through(first)


def test_without_minio_nothing_is_written_and_searches_go_on(stack, gallery):
    gallery.enroll("ada", jpeg(0))
    with down(stack, "minio"):
        for write in (lambda: gallery.enroll("ben", jpeg(1)), lambda: gallery.erase("ada")):
            with pytest.raises(irisdex.IrisdexError) as raised:
                write()
            assert raised.value.status == 503
        assert [gallery.identify(jpeg(eye, 1)).subject for eye in range(2)] == ["ada", None]


def test_a_job_outlives_its_worker_and_redis(stack, gallery, backend):
    gallery.enroll("ada", jpeg(0))
    with down(stack, "redis"):
        job = backend.jobs.submit(gallery.name, IDENTIFY, repeated(500))
    eventually(lambda: backend.jobs.job(job.id).done)
    with down(stack, "worker"):
        assert backend.jobs.job(job.id).state == "running"
    eventually(lambda: backend.jobs.job(job.id).state == "done", 180)
    assert [result.subject for result in backend.jobs.results(job.id)] == ["ada", None] * 250


def test_a_job_reads_a_prefix_of_its_own_gallerys_folder(stack, gallery, backend):
    files = {
        "march/ada/1.jpg": jpeg(0),
        "march/ben/1.jpg": jpeg(1),
        "march2/eve/1.jpg": jpeg(2),
        "../other/eve/1.jpg": jpeg(2),
    }
    for name, data in files.items():
        key = name.removeprefix("../") if name.startswith("../") else f"{gallery.name}/{name}"
        stack.s3().put_object(INBOX, key, io.BytesIO(data), len(data))
    job = backend.jobs.submit(gallery.name, JobOrder(JobKind.ENROLL), "march")
    list(backend.jobs.wait(job.id))
    assert [(result.input, result.subject) for result in backend.jobs.results(job.id)] == [
        ("ada/1.jpg", "ada"),
        ("ben/1.jpg", "ben"),
    ]
    for prefix in ("../other", "/", "other"):
        with pytest.raises(irisdex.IrisdexError) as raised:
            backend.jobs.submit(gallery.name, IDENTIFY, prefix)
        assert raised.value.status == 422


def test_triton_batches_requests_that_come_together(stack, gallery):
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(gallery.identify, [jpeg(0)] * 96))
    model = f"segmenter/versions/{version_of(gallery.info().recipe)}"
    (stats,) = httpx.get(f"http://{stack.address('triton', '8000')}/v2/models/{model}/stats").json()["model_stats"]
    assert stats["inference_count"] > stats["execution_count"] > 0


def test_the_scheduled_purge_erases_an_expired_subject(stack, gallery):
    gallery.enroll("ada", jpeg(0), expires=datetime.now(UTC) + timedelta(seconds=3))
    eventually(lambda: gallery.identify(jpeg(0)).decision == "no_match")
    with down(stack, "worker"):  # Its clock purges at the start, and then each minute.
        pass
    eventually(lambda: gallery.info().subjects == 0)


def postgres_values(stack):
    tables = [
        name
        for (name,) in sql(stack, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        if name != "models"
    ]
    return {
        (table, value if isinstance(value, bytes) else str(value).encode())
        for table in tables
        for row in sql(stack, f"SELECT * FROM {table}")
        for value in row
    }


def blobs(stack):
    return {found.object_name for found in stack.s3().list_objects(BUCKET, recursive=True)}


def redis_contents(stack):
    with redis.Redis.from_url(stack.settings["IRISDEX_REDIS_URL"], password=stack.secret("redis-secret")) as client:
        return b"".join(key + (client.dump(key) or b"") for key in client.scan_iter())


def test_nothing_is_in_the_clear_and_erasure_leaves_only_a_hash(stack, gallery, backend, http):
    name, consent = "Ada Lovelace", "signed form 1815"
    before, blobs_before = postgres_values(stack), blobs(stack)
    fields, once = {"id": name, "consent": consent}, {"Idempotency-Key": name}
    http.post(
        f"/v1/galleries/{gallery.name}/subjects", data=fields, files={"left": jpeg(0)}, headers=once
    ).raise_for_status()
    gallery.verify(name, jpeg(0, 1))
    with down(stack, "worker"):
        files = {f"{name}/1.jpg": jpeg(0, 1)}
        jobs = [backend.jobs.submit(gallery.name, JobOrder(kind), zipped(files)) for kind in BATCH_KINDS]
        stored = [value for _, value in postgres_values(stack)] + [redis_contents(stack)]
        stored += [stack.s3().get_object(BUCKET, blob).data for blob in blobs(stack) - blobs_before]
        stored += [log.read_bytes() for log in (stack.folder / "logs").iterdir()]
    secrets = [name.encode(), consent.encode(), jpeg(0)[5000:5032], jpeg(0, 1)[5000:5032], template(0).code[300:332]]
    assert [secret for secret in secrets if any(secret in value for value in stored)] == []
    for job in jobs:
        list(backend.jobs.wait(job.id))

    receipt = gallery.erase(name)
    # Hashes and sealed values are the only ones that are not text.
    left = {(table, value) for table, value in postgres_values(stack) - before if not value.isascii()}
    tombstone = bytes.fromhex(receipt.tombstone)
    assert {table for table, value in left if value == tombstone} == {"tombstones", "audit"}
    assert [table for table, value in left if value != tombstone] == ["replays"]  # The hash of the idempotency key.
    eventually(lambda: blobs(stack) <= blobs_before)
    assert on_each_replica(stack, gallery, template(0)) == [[0, 0], [0, 0]]
    assert [result.input for job in jobs for result in backend.jobs.results(job.id)] == [None, None]


def test_thousand_dev_gets_the_librarys_decisions_despite_a_killed_worker(
    stack, gallery, backend, research_data, tmp_path
):
    manifest = research_data / "thousand-dev.csv"
    entries = read_entries(manifest, labelled=True)
    known = set(sorted({entry.subject for entry in entries})[::2])
    first = {(e.subject, e.side): (e.subject, e.path, e.side) for e in reversed(entries) if e.subject in known}
    with irisdex.open(tmp_path / "store") as library:
        for enrolled in (library, gallery):
            assert all(enrolled.enroll_many(first.values()))
        expected = [(result.decision, result.subject) for result in library.identify_many(e.path for e in entries)]
    archive = zipped(
        {manifest.name: manifest.read_bytes()} | {entry.input: entry.path.read_bytes() for entry in entries}
    )
    job = backend.jobs.submit(gallery.name, IDENTIFY, archive)
    eventually(lambda: backend.jobs.job(job.id).done > len(entries) / 2, 600)
    with down(stack, "worker"):
        assert backend.jobs.job(job.id).state == "running"
    eventually(lambda: backend.jobs.job(job.id).state == "done", 600)
    assert [(result.decision, result.subject) for result in backend.jobs.results(job.id)] == expected
