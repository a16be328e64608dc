"""Every call that the store makes to S3, on a server other than MinIO."""

import io
import secrets
from dataclasses import replace

import pytest

import irisdex
from eyes import jpeg, repeated
from garage import ACCESS, garage
from irisdex.core.errors import InvalidImage, StoreError
from irisdex.core.jobs import JobKind, JobOrder
from irisdex.store.backing_up import back_up
from irisdex.store.folder import folder_place
from irisdex.store.restoring import restore
from irisdex.store.s3 import Bucket, S3Blobs, S3Inbox
from irisdex.wiring import embedded
from stack.stack import free_port

pytestmark = pytest.mark.xdist_group("garage")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder, address, secret = tmp_path_factory.mktemp("garage"), f"127.0.0.1:{free_port()}", secrets.token_hex(32)
    process = garage(folder, address, secret, folder / "log")
    with process.serving(kill=True):
        yield f"http://{ACCESS}:{secret}@{address}/unused?region=garage"


@pytest.fixture
def bucket(url):
    S3Blobs(made := Bucket(url, secrets.token_hex(4))).create()
    return made


def test_blobs_are_put_listed_read_and_deleted(bucket, url):
    blobs, names = S3Blobs(bucket), {secrets.token_hex(16) for _ in range(1100)}
    blobs.create()
    blobs.put({name: name.encode() for name in names} | {"not-a-blob": b""})
    S3Blobs(bucket, "erasures/").put({(large := "0" * 32): bytes(6 * 2**20)})
    assert (set(blobs.names()), blobs.get(min(names))) == (names, min(names).encode())
    assert S3Inbox(bucket).read(f"erasures/{large}", 5) == bytes(5)
    blobs.delete([*names, "f" * 32])
    assert (list(blobs.names()), list(S3Inbox(bucket).names("erasures/"))) == ([], [f"erasures/{large}"])
    with pytest.raises(InvalidImage):
        S3Inbox(bucket).read("absent", 5)
    for refused in (lambda: blobs.get(min(names)), S3Blobs(Bucket(url)).check):
        with pytest.raises(StoreError):
            refused()


def test_a_store_enrols_runs_jobs_erases_and_is_restored(bucket, tmp_path, monkeypatch):
    def place(folder):
        return replace(folder_place(folder), blobs=S3Blobs(bucket), ledger=S3Blobs(bucket, "erasures/"))

    monkeypatch.setattr(embedded, "folder_place", place)
    with irisdex.open(tmp_path / "first") as gallery:
        gallery.enroll_many([("ada", jpeg(0)), ("ben", jpeg(1)), ("eve", jpeg(0, 1))])
        jobs = gallery._backend.jobs
        *_, job = jobs.wait(jobs.submit("default", JobOrder(JobKind.IDENTIFY), repeated(2)).id)
        assert [result.subject for result in jobs.results(job.id)] == ["ada", "ben"]
        back_up(gallery._backend._store.place, backup := io.BytesIO(), lambda items, _: items)
        gallery.erase("ben")
        gallery.enroll("cleo", jpeg(2))
    backup.seek(0)
    assert restore(place(tmp_path / "second"), backup, master=None, receipts=(), ledgers=(), force=False).erased == 1
    with irisdex.open(tmp_path / "second") as gallery:
        assert [gallery.identify(jpeg(eye, 1)).subject for eye in range(3)] == ["ada", None, None]
    assert len(list(S3Blobs(bucket).names())) == 1
