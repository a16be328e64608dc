"""Backups, master keys and the doctor. test_drill.py takes a backup under load."""

import io
import json
import shutil
import subprocess
import sys
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

import irisdex
from eyes import jpeg, repeated, template
from irisdex.core.access import Scope
from irisdex.core.errors import InvalidBackup, MasterKeyError, Unauthenticated
from irisdex.core.jobs import JobKind, JobOrder
from irisdex.core.records import PolicyChange
from irisdex.store import tables
from irisdex.store.backing_up import back_up
from irisdex.store.backup_file import BackupReader, BackupWriter, Header, Kind
from irisdex.store.master_key import Identity
from irisdex.store.store import open_store
from irisdex.store.vault import Vault
from irisdex.wiring.location import place_of
from servers import cluster_settings

NAMES = ("ada", "ben", "cleo")


@pytest.fixture
def people(tmp_path, monkeypatch):
    monkeypatch.setenv("IRISDEX_STORE", str(tmp_path / "store"))
    with irisdex.open(tmp_path / "store") as gallery:
        gallery.enroll_many([(name, jpeg(eye), "left") for eye, name in enumerate(NAMES)], consent="form 1")
    return tmp_path / "store"


def results(folder):
    with irisdex.open(folder) as gallery:
        return list(gallery.identify_many(template(eye, 1) for eye in range(4)))


def known(folder):
    return [result.subject for result in results(folder) if result]


def rows(folder):
    """Every value that a backup is to bring back."""
    with (
        closing(open_store(place_of(folder and str(folder)), None)) as store,
        store.place.database.transaction() as connection,
    ):
        kept = [table for table in tables.metadata.sorted_tables if table.name not in ("identity", "tombstones")]
        return {table.name: connection.execute(select(table).order_by(*table.primary_key)).all() for table in kept}


def status(command, *options, status=0):
    return {row["check"]: row["status"] for row in command("doctor", "--json", *options, status=status).rows}


def test_a_store_moves_to_a_cluster_and_back_unchanged(command, people, tmp_path, own_home, monkeypatch, stack):
    with irisdex.open(people, "second", create=True, recipe="yolo-lbp") as second:
        second.enroll_many([("ada", jpeg(0)), ("eve", jpeg(0, 1))], allow_duplicate=True, expires="2999-01-01")
        second.dedupe()
        second.reviews.merge(next(second.reviews.list()).id, "eve")
        second._backend.administration.create_key("door", [Scope.IDENTIFY], ["*"], None)
    before, answers = rows(people), results(people)
    assert command("backup", "folder.backup", "--json").rows[0]["subjects"] == 4
    (key,) = own_home.rglob("*.key")
    contents = (tmp_path / "folder.backup").read_bytes()
    assert [
        each for each in (b"second", b"form 1", key.read_bytes().strip(), jpeg(0)[5000:5032]) if each in contents
    ] == []

    monkeypatch.delenv("IRISDEX_STORE")
    for name, value in cluster_settings(stack, "moved").items():
        monkeypatch.setenv(name, value)
    command("migrate")
    assert "--master-key-file" in command("restore", "folder.backup", status=1).stderr
    with closing(open_store(place_of(None), None)):
        assert "in use" in command("restore", "folder.backup", "--master-key-file", key, status=1).stderr
    command("restore", "folder.backup", "--master-key-file", key)
    assert rows(None) == before
    command("key", "list")  # On the default folder, which the cluster's settings do not touch.
    with closing(open_store(place_of(None), None)) as store:  # New rows do not take the keys of restored ones.
        store.keys.add("s" * 32, "another", [Scope.ADMIN], ["*"], None)
        store.create_gallery("third", store.recipe(store.gallery("default").recipe), store.gallery("default").policy)

    piped = subprocess.check_output([sys.executable, "-m", "irisdex", "backup", "-"])
    subprocess.run(
        [sys.executable, "-m", "irisdex", "restore", "-", f"--store={tmp_path}/back"], input=piped, check=True
    )
    assert (rows(tmp_path / "back"), results(tmp_path / "back")) == (rows(None), answers)

    with closing(open_store(place_of(None), None)) as store:
        store.erase(store.gallery("default"), "ben")
    (tmp_path / "cluster.backup").write_bytes(piped)
    for name, value in cluster_settings(stack, "lost", bucket="moved").items():  # The database is lost, and S3 is not.
        monkeypatch.setenv(name, value)
    assert command("restore", "cluster.backup", "--json").rows[0]["erased"] == 1
    with closing(open_store(place_of(None), None)) as store:
        found = store.inspection.inventory(reading=True, progress=lambda items, _: items)
    assert (found.blobs, found.missing, found.damaged, found.orphans) == (4, 0, 0, 0)


@pytest.mark.parametrize("loss", ["nothing", "the store", "the machine"])
def test_later_erasures_and_revocations_are_applied_again(command, people, tmp_path, own_home, loss):
    with irisdex.open(people) as gallery:
        access = gallery._backend.administration
        key = access.create_key("door", [Scope.IDENTIFY], ["*"], None)
        gallery.erase("cleo")
        gallery.enroll("cleo", jpeg(2))
        command("backup", "first.backup")
        access.revoke_key(key.info.id)
        gallery.enroll("dan", jpeg(3))
    (tmp_path / "receipts").write_text(command("erase", "ben", "--json").stdout + "\n")
    if loss == "nothing":
        assert "--force" in command("restore", "first.backup", status=1).stderr
        assert "no receipt" in command("restore", "first.backup", "--force", "--erasures", "/dev/null", status=1).stderr
        assert known(people) == ["ada", "cleo", "dan"]
    else:
        shutil.rmtree(people)
    if loss != "the store":
        shutil.rmtree(own_home / "data")
    options = {"nothing": ["--force"], "the store": [], "the machine": ["--erasures", "receipts"]}[loss]
    assert command("restore", "first.backup", "--json", *options).rows[0]["erased"] == 1
    assert (known(people), len(list(people.glob("images/*/*")))) == (["ada", "cleo"], 2)
    with irisdex.open(people) as gallery:
        if loss != "the machine":
            with pytest.raises(Unauthenticated):
                gallery._backend.administration.authenticate(key.key)
        gallery.enroll("ben", jpeg(1))
    command("backup", "second.backup")
    command("restore", "second.backup", "--store", "elsewhere")
    assert known(tmp_path / "elsewhere") == list(NAMES)


def test_an_erasure_during_a_backup_is_in_it_and_no_probe_is(command, people, tmp_path, own_home):
    with irisdex.open(people) as gallery, (tmp_path / "during.backup").open("wb") as file:
        engine = gallery._backend
        engine.set_policy("default", PolicyChange(keep_probes_hours=1))
        gallery.enroll("twin", jpeg(0, 2), allow_duplicate=True)
        gallery.identify(jpeg(0, 1))
        job = engine.jobs.submit("default", JobOrder(JobKind.IDENTIFY), repeated(3))
        done = back_up(engine._store.place, file, lambda images, _: gallery.erase("ben") and images)
    shutil.rmtree(own_home / "data")
    (restored,) = command("restore", "during.backup", "--store", "new", "--json").rows
    assert (done.images, done.missing, restored["erased"], restored["cancelled_jobs"]) == (3, 0, 1, 1)
    with irisdex.open(tmp_path / "new") as gallery:
        assert (gallery._backend.jobs.job(job.id).state, next(gallery.reviews.list()).probe_kept_until) == (
            "cancelled",
            None,
        )
    assert status(command, "--deep", "--store", "new")["images"] == "ok"


def test_a_restore_that_fails_changes_nothing(command, people, tmp_path, monkeypatch):
    command("backup", "whole.backup")
    assert "never written" in command("backup", "whole.backup", status=2).stderr
    assert "no store" in command("backup", "other.backup", "--store", "absent", status=1).stderr
    assert "server" in command("backup", "other.backup", "--store", "http://127.0.0.1:1", status=1).stderr
    whole = (tmp_path / "whole.backup").read_bytes()
    with irisdex.open(people) as gallery:
        gallery.enroll("dan", jpeg(3))
        assert "in use" in command("restore", "whole.backup", "--force", status=1).stderr
    before = rows(people), sorted(people.glob("images/*/*"))
    for damaged in (b"", jpeg(0), whole[:-1], whole[:-60_000] + b"x" + whole[-59_999:]):
        (tmp_path / "damaged").write_bytes(damaged)
        assert "invalid_backup" in command("restore", "damaged", "--force", status=1).stderr
    assert (rows(people), sorted(people.glob("images/*/*"))) == before
    command("restore", "damaged", "--store", "new", status=1)
    command("restore", "whole.backup", "--store", "new")
    monkeypatch.setenv("IRISDEX_MASTER_KEY", "w" * 32)
    assert "wrong master key" in command("restore", "whole.backup", "--store", "absent", status=1).stderr
    assert not (tmp_path / "absent").exists()


@given(st.lists(st.binary(max_size=20), max_size=4), st.data())
def test_a_backup_reads_back_whole_or_not_at_all(parts, data):
    vault = Vault(b"key")
    writer = BackupWriter(file := io.BytesIO(), vault, Header(Identity("ab", (b"sealed",)), "0001", tables.now()))
    for part in parts:
        writer.write(Kind.BLOB, part)
    writer.write(Kind.END)
    whole = file.getvalue()
    assert [part for _, part in BackupReader(io.BytesIO(whole)).parts(vault)] == parts
    at, flip = data.draw(st.integers(0, len(whole) - 5)), data.draw(st.integers(1, 255))
    for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ flip]) + whole[at + 1 :]):
        with suppress(InvalidBackup):  # A last length that is too great still finds the whole part.
            assert (len(damaged), [part for _, part in BackupReader(io.BytesIO(damaged)).parts(vault)]) == (
                len(whole),
                parts,
            )


def test_a_stores_own_key_file_is_rotated_in_one_step(command, people, own_home, monkeypatch):
    (path,) = own_home.rglob("*.key")
    old = path.read_text()
    command("backup", "old.backup")
    with irisdex.open(people) as running:
        (done,) = command("master-key", "rotate", "--json").rows
        assert running.enroll("dan", jpeg(3))
    assert (path.read_text() != old, path.stat().st_mode & 0o777, len(known(people))) == (True, 0o600, 4)
    command("restore", "old.backup", "--store", "new", "--master-key-file", done["old_file"])
    command("restore", "old.backup", "--force")
    assert known(people) == list(NAMES)
    monkeypatch.setenv("IRISDEX_MASTER_KEY", old)
    with pytest.raises(MasterKeyError):
        irisdex.open(people)


def test_a_key_from_elsewhere_is_rotated_in_two(command, tmp_path, monkeypatch):
    def opens(key):
        monkeypatch.setenv("IRISDEX_MASTER_KEY", key)
        with suppress(MasterKeyError), irisdex.open(tmp_path / "store"):
            return True
        return False

    monkeypatch.setenv("IRISDEX_STORE", "store")
    assert opens(old := "o" * 32)
    new = command("master-key", "rotate").stdout.strip()
    assert "new one in place first" in command("master-key", "retire", status=1).stderr
    assert (status(command)["master key"], opens(old), opens(new)) == ("warn", True, True)
    command("master-key", "retire")
    assert (opens(old), opens(new)) == (False, True)
    (tmp_path / "value").write_text(new)
    monkeypatch.delenv("IRISDEX_MASTER_KEY")
    monkeypatch.setenv("IRISDEX_MASTER_KEY_FILE", "value")
    command("master-key", "rotate", "--in-place")
    assert (opens(new), opens((tmp_path / "value").read_text())) == (False, True)


def test_the_doctor_finds_each_fault_of_a_folder(command, people, tmp_path, own_home):
    assert status(command, "--store", "absent") == {"install": "ok", "models": "ok", "store": "warn"}
    assert not (tmp_path / "absent").exists()
    assert {check for check, found in status(command).items() if found != "ok"} == {"backup"}
    first, second, _ = people.glob("images/*/*")
    first.write_bytes(b"rot")
    second.unlink()
    (key,) = own_home.rglob("*.key")
    key.chmod(0o644)
    printed = command("doctor", "--deep", status=1).stdout
    assert ("1 are missing and 1 damaged" in printed, "chmod 600" in printed) == (True, True)
    assert json.loads(command("backup", "partial", "--json", status=1).stdout)["missing"] == 1
    key.unlink()
    assert status(command, status=1)["store"] == "fault"


def test_the_doctor_names_the_service_that_is_down(command, stack, monkeypatch):
    assert status(command, "--store", stack.url, "--api-key", stack.key)["server"] == "ok"
    assert status(command, "--store", stack.url, "--api-key", "wrong", status=1)["server"] == "fault"
    settings = cluster_settings(stack, "doctor") | {
        "IRISDEX_REDIS_URL": "redis://" + stack.address("minio"),
        "IRISDEX_CLUSTER_SECRET": "w" * 32,
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    found = status(command, status=1)
    assert {check for check in found if found[check] == "fault"} == {"redis", "ingest", "matching", "store"}
