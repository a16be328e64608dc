import logging
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import onnx
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

import irisdex
from eyes import jpeg, save, template
from irisdex.core.errors import MasterKeyError, StoreError, TooManyFailures
from irisdex.core.packing import pack_references, stack
from irisdex.engine import question
from irisdex.recipes import find_recipe, save_recipe
from irisdex.store.shelf import Shelf
from irisdex.store.tables import SCHEMA_REVISION, metadata
from irisdex.wiring.embedded import open_embedded


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


def sql(folder, statement):
    with closing(sqlite3.connect(folder / "irisdex.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


def everything(folder):
    """Read by another process: closing the database's file in this one would drop SQLite's locks on it."""
    return subprocess.check_output(["find", folder, "-print", "-type", "f", "-exec", "cat", "{}", ";"])


def images(folder):
    return [path for path in (folder / "images").rglob("*") if path.is_file()]


def test_the_migrations_give_the_tables(folder):
    irisdex.open(folder).close()
    engine = create_engine(f"sqlite:///{folder}/irisdex.sqlite")
    with engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == SCHEMA_REVISION
    engine.dispose()


def test_nothing_about_a_person_is_in_the_clear(folder):
    with irisdex.open(folder) as gallery:
        gallery.enroll("Ada Lovelace", jpeg(0))
        gallery.identify(jpeg(0, 1))
        stored = everything(folder)
    packed = pack_references(stack([template(0)])).tobytes()
    for secret in (b"Ada Lovelace", jpeg(0)[5000:5032], template(0).code[300:332], packed[100:132]):
        assert secret not in stored
    assert len(images(folder)) == 1
    assert not (folder / "irisdex.sqlite").stat().st_mode & 0o077


def test_erasure_leaves_not_even_ciphertext(folder):
    with irisdex.open(folder) as gallery, irisdex.open(folder) as other:
        gallery.enroll("ada", left=jpeg(0), right=jpeg(1))
        sealed = sql(folder, "SELECT sealed_code FROM templates UNION SELECT sealed_name FROM subjects")
        sealed += sql(folder, "SELECT image_hash FROM samples")
        gallery.enroll("ben", jpeg(2))
        other.identify(jpeg(0))
        receipt = gallery.erase("ada")
        stored = everything(folder)
    assert [value for (value,) in sealed if value[:24] in stored] == []
    assert len(images(folder)) == 1
    assert sql(folder, "SELECT lower(hex(name_hash)) FROM tombstones") == [(receipt.tombstone,)]


def test_a_batch_keeps_the_originals_that_it_took_and_no_others(folder):
    with irisdex.open(folder) as gallery:
        gallery.enroll_many([("ada", jpeg(0)), ("eve", jpeg(0, 1)), ("ada", jpeg(0)), ("ben", jpeg(1))])
        kept = [gallery._backend._store._shelf.read(blob) for (blob,) in sql(folder, "SELECT blob FROM samples")]
    assert (kept, len(images(folder))) == ([jpeg(0), jpeg(1)], 2)


def test_a_new_store_makes_a_private_key_and_says_so_once(folder, own_home, caplog):
    with caplog.at_level(logging.WARNING):
        irisdex.open(folder).close()
        irisdex.open(folder).close()
    (key,) = own_home.rglob("*.key")
    assert key.stat().st_mode & 0o777 == 0o600
    assert [str(key) in message and "Back it up" in message for message in caplog.messages] == [True]
    assert key.read_bytes().strip() not in everything(folder)


def test_a_missing_or_wrong_key_is_never_replaced(folder, own_home, monkeypatch):
    with irisdex.open(folder) as gallery:
        gallery.enroll("ada", jpeg(0))
    (key,) = own_home.rglob("*.key")
    secret = key.read_text()
    key.unlink()
    with pytest.raises(MasterKeyError, match=f"missing.*IRISDEX_MASTER_KEY.*{key}"):
        irisdex.open(folder)
    assert not key.exists()
    monkeypatch.setenv("IRISDEX_MASTER_KEY", "w" * 40)
    with pytest.raises(MasterKeyError, match="wrong"):
        irisdex.open(folder)
    monkeypatch.setenv("IRISDEX_MASTER_KEY", secret)
    with irisdex.open(shutil.move(folder, folder.with_name("moved ?#%41"))) as gallery:
        assert gallery.identify(jpeg(0, 1)).subject == "ada"


def test_a_key_from_the_environment_must_be_long_and_is_not_saved(folder, own_home, monkeypatch):
    monkeypatch.setenv("IRISDEX_MASTER_KEY", "short")
    with pytest.raises(MasterKeyError, match="32"):
        irisdex.open(folder)
    monkeypatch.setenv("IRISDEX_MASTER_KEY", "k" * 32)
    irisdex.open(folder).close()
    assert not list(own_home.rglob("*.key"))


def test_swapping_templates_between_subjects_is_noticed(folder):
    with irisdex.open(folder) as gallery:
        gallery.enroll("ada", jpeg(0))
        gallery.enroll("eve", jpeg(1))
    sql(folder, "UPDATE templates SET sealed_code = (SELECT sealed_code FROM templates WHERE sample_id = 2)")
    with irisdex.open(folder) as gallery, pytest.raises(StoreError, match="integrity"):
        gallery.verify("ada", jpeg(1, 1))


def test_what_is_no_store_is_left_alone(tmp_path):
    photo = save(tmp_path / "photos/1.jpg", jpeg(0))
    broken = save(tmp_path / "broken/irisdex.sqlite", b"junk" * 999)
    for path, cause in ((photo.parent, "other files"), (photo, "cannot be used"), (broken.parent, "not a database")):
        with pytest.raises(StoreError, match=cause):
            irisdex.open(path)
    assert list(photo.parent.iterdir()) == [photo]
    assert broken.read_bytes() == b"junk" * 999


def test_a_newer_store_is_refused(folder):
    irisdex.open(folder).close()
    sql(folder, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer irisdex"):
        irisdex.open(folder)


def test_galleries_are_apart(folder):
    with pytest.raises(irisdex.GalleryNotFound):
        irisdex.open(folder, "staff")
    with irisdex.open(folder) as default, irisdex.open(folder, "staff", create=True) as staff:
        default.enroll("ada", jpeg(0))
        assert staff.identify(jpeg(0, 1)).candidates == ()
        staff.enroll("ada", jpeg(1))
        staff.erase("ada")
        assert default.identify(jpeg(0, 1)).subject == "ada"


def test_a_warm_index_follows_other_writers_and_a_restored_backup(folder):
    with irisdex.open(folder) as reader, irisdex.open(folder) as writer:
        writer.enroll("ada", jpeg(0))
        with (
            closing(sqlite3.connect(folder / "irisdex.sqlite")) as live,
            closing(sqlite3.connect(":memory:")) as backup,
        ):
            live.backup(backup)
            assert reader.identify(jpeg(1, 1)).decision == "no_match"
            writer.enroll("ben", jpeg(1))
            writer.erase("ada")
            assert [candidate.subject for candidate in reader.identify(jpeg(1, 1)).candidates] == ["ben"]
            backup.backup(live)
        # The same revision and the same row keys as before the restore, with other people in them.
        writer.enroll("cleo", jpeg(2))
        writer.enroll("dan", jpeg(3))
        assert [reader.identify(jpeg(eye, 1)).subject for eye in range(4)] == ["ada", None, "cleo", "dan"]


def test_an_erased_subject_leaves_memory_without_waiting_for_a_search(folder):
    def rows(matcher):
        return [
            segment.references[:2].any(1).tolist()
            for slot in matcher._slots.values()
            for segment in slot.loaded.index._segments
        ]

    (engine, own), (other_engine, other) = open_embedded(folder), open_embedded(folder)
    with irisdex.Gallery(engine, "default") as gallery, closing(other_engine):
        gallery.enroll_many([("ada", jpeg(0)), ("ben", jpeg(1))])
        other.follow()
        gallery.erase("ada")
        assert (sum(rows(own)[0]), rows(other)) == (1, [[True, True]])
        other.follow()
        assert rows(other) == [[False, True]]


def test_a_gallery_past_the_exact_size_gives_the_same_matches(folder, monkeypatch):
    monkeypatch.setattr(question, "EXACT_UP_TO", 0)
    with irisdex.open(folder) as gallery:
        gallery.enroll_many((str(eye), jpeg(eye)) for eye in range(6))
        for eye in range(8):
            short, exact = gallery.identify(template(eye, 1)), gallery.identify(template(eye, 1), exact=True)
            assert (short.decision, short.subject, short.threshold) == (exact.decision, exact.subject, exact.threshold)
            assert len(short.candidates) < len(exact.candidates)


def test_a_sweep_just_before_an_enrolment_writes_loses_nothing(folder, monkeypatch):
    with irisdex.open(folder) as gallery:
        database, calls = gallery._backend._store._database, []
        release, transaction = Shelf.release, database.transaction

        def sweeping_once():
            if calls == ["released"]:
                calls.append("swept")
                irisdex.open(folder).close()
            return transaction()

        monkeypatch.setattr(Shelf, "release", staticmethod(lambda *a: (calls.append("released"), release(*a))))
        monkeypatch.setattr(database, "transaction", sweeping_once)
        gallery.enroll("ada", jpeg(0))
    assert calls[:3] == ["released", "swept", "released"]
    assert [(path.name,) for path in images(folder)] == sql(folder, "SELECT blob FROM samples")


KILLED = """
import os, signal, sys, irisdex
from irisdex.store import blobs, erasing, shelf, writer
folder, left, right, action, target = sys.argv[1:]
owner, name = eval(target.rpartition(".")[0]), target.rpartition(".")[2]
with irisdex.open(folder) as gallery:
    original = getattr(owner, name)
    def fatal(*arguments):
        if name != "sweep":
            original(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)
    setattr(owner, name, fatal)
    gallery.enroll("ada", left=left, right=right) if action == "enroll" else gallery.erase("ada")
"""


@pytest.mark.parametrize(
    ("action", "target", "samples"),
    [
        ("enroll", "blobs.FolderBlobs.put", 0),
        ("enroll", "writer.SubjectWriter.add_sample", 0),
        ("enroll", "writer.SubjectWriter.count_additions", 0),
        ("enroll", "shelf.Shelf.sweep", 2),
        ("erase", "erasing.erase_subjects", 2),
        ("erase", "shelf.Shelf.sweep", 0),
    ],
)
def test_a_killed_write_leaves_all_of_it_or_none(folder, tmp_path, action, target, samples):
    left, right = save(tmp_path / "l.jpg", jpeg(0)), save(tmp_path / "r.jpg", jpeg(1))
    if action == "erase":
        with irisdex.open(folder) as gallery:
            gallery.enroll("ada", left=left, right=right)
    assert subprocess.run([sys.executable, "-c", KILLED, folder, left, right, action, target]).returncode == -9
    with irisdex.open(folder) as gallery:
        assert (gallery.info().subjects, gallery.info().samples, len(images(folder))) == (
            samples // 2,
            samples,
            samples,
        )
        gallery.enroll("ada", left=left, right=right)
        assert (gallery.info().subjects, gallery.info().samples, len(images(folder))) == (1, 2, 2)


def test_processes_can_create_and_fill_one_store_at_once(folder, tmp_path, own_home):
    for worker in range(3):
        for name, image in ((f"own {worker}", jpeg(worker + 1)), (f"shared {worker}", jpeg(0, worker))):
            save(tmp_path / str(worker) / name / "1.jpg", image)
    enrol = [sys.executable, "-m", "irisdex", "enroll", "--store", folder, "--from"]
    workers = [
        subprocess.Popen([*enrol, tmp_path / str(worker)], stderr=subprocess.PIPE, text=True) for worker in range(3)
    ]
    assert sum("duplicate_eye" in worker.communicate()[1] for worker in workers) == 2
    with irisdex.open(folder) as gallery:
        assert sorted(info.subject.split()[0] for info in gallery.subjects()) == ["own", "own", "own", "shared"]
    assert (len(images(folder)), len(list(own_home.rglob("*.key")))) == (4, 1)


def test_a_lockout_lapses(folder):
    with irisdex.open(folder) as gallery:
        gallery.enroll("ada", jpeg(0))
        failure, access = gallery.verify("ada", jpeg(1)), gallery._backend.administration
        for _ in range(2):
            for _ in range(10):
                access.count_verification("default", "ada", failure)
            with pytest.raises(TooManyFailures):
                access.count_verification("default", "ada", failure)
            sql(folder, "UPDATE subjects SET failed_at = datetime(failed_at, '-16 minutes')")


def test_a_store_keeps_working_on_its_own_recipe(folder, tmp_path, command):
    shipped = find_recipe("default")
    model = onnx.load_from_string(shipped.models["encoder"])
    model.doc_string = "another release"
    save_recipe(replace(shipped, models={**shipped.models, "encoder": model.SerializeToString()}), tmp_path / "old")
    command("gallery", "create", "old", "--recipe", "old", "--store", folder)
    shutil.rmtree(tmp_path / "old")
    with irisdex.open(folder, "old") as gallery:
        gallery.enroll("ada", jpeg(0))
        assert (gallery.identify(jpeg(0, 1)).subject, gallery.info().recipe != shipped.id) == ("ada", True)
        with pytest.raises(irisdex.RecipeMismatch):
            gallery.identify(template(0, 1))
