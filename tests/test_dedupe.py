import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import irisdex
from candidates import DEFAULT, crowd, dark, picky, saved, small
from eyes import blink, encoded, jpeg, pixels, random_template, save
from irisdex.core.duplicates import Pair
from irisdex.deduplication import pairing
from irisdex.deduplication.clusters import clusters
from irisdex.engine.jobs import desk
from irisdex.ingest.pipeline import Pipeline
from servers import eventually, over_rest, problem


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def summary(found):
    return {(pair.first, pair.second): (pair.kind, pair.mirrored, pair.swapped) for pair in found.pairs}


def resaved(data):
    return encoded(Image.open(io.BytesIO(data)), "BMP")


def linked(*groups):
    return [Pair(a, b, "recapture", 30) for group in groups for a in group for b in group if a < b]


def test_the_command_writes_pairs_clusters_and_rejects(command, tmp_path):
    files = {
        "a.png": (encoded(pixels(0)), "ada", "left"),
        "a-again.png": (encoded(pixels(0)), "=eve", "left"),
        "a.bmp": (resaved(encoded(pixels(0))), "ada", "left"),
        "a2.jpg": (jpeg(0, 1), "ada", "left"),
        "b.jpg": (jpeg(1), "ben", "left"),
        "b-flipped.png": (encoded(pixels(1, 1)[:, ::-1]), "bob", "right"),
        "c.jpg": (jpeg(2), "cat", ""),
        "blink.jpg": (blink(), "dan", ""),
        "empty.jpg": (b"", "", ""),
    }
    rows = [f"{save(tmp_path / name, data).name},{subject},{eye}" for name, (data, subject, eye) in files.items()]
    save(tmp_path / "all.csv", "\n".join(["path,subject,eye", *rows]).encode())
    assert command("dedupe", "all.csv", "--estimate", "--json").rows[0]["extraction_seconds"] > 0
    assert not (out := tmp_path / "duplicates").exists()
    done = command("dedupe", "all.csv", "--json", status=1)
    assert "takes about" in done.stderr
    assert [row["input"] for row in done.rows] == list(files)
    decisions = [row.get("decision") or row["error"]["code"] for row in done.rows]
    assert decisions == [*["duplicate"] * 3, "unique", "duplicate", "duplicate", "unique", "retake", "invalid_image"]
    columns = "second", "kind", "mirrored", "swapped", "expected", "cluster"
    assert [" ".join(row[name] for name in columns) for row in table(out / "pairs.csv")] == [
        "a-again.png identical False False False 1",
        "a.bmp copy False False False 1",
        "a2.jpg recapture False False True 1",
        "b-flipped.png recapture True True False 2",
    ]
    assert [row["subject"] for row in table(out / "clusters.csv")] == ["'=eve", "ada", "ada", "ada", "bob", "ben"]
    assert [row["code"] for row in table(out / "rejects.csv")] == ["unusable_capture", "invalid_image"]
    assert "error: empty.jpg" in command("dedupe", "all.csv", status=1).stderr
    assert sorted(path.name for path in out.iterdir()) == ["clusters.csv", "pairs.csv", "rejects.csv"]


def test_a_flat_folder_needs_no_labels(tmp_path):
    for name, data in (("1.jpg", jpeg(0)), ("2.jpg", jpeg(1)), ("3.jpg", jpeg(0, 1))):
        save(tmp_path / name, data)
    assert irisdex.dedupe(tmp_path).clusters == [[str(tmp_path / "1.jpg"), str(tmp_path / "3.jpg")]]
    assert [len(irisdex.dedupe(images).rejects) for images in ([blink()], [jpeg(0)])] == [1, 0]
    for wrong in ({"false_pairs": 0}, {"false_pairs": float("nan")}, {"false_pairs": "many"}):
        with pytest.raises(irisdex.InvalidArgument):
            irisdex.dedupe(tmp_path, **wrong)


def test_one_bad_image_does_not_join_two_clusters():
    assert clusters(linked("abcx", "dex")) == [list("abcx"), list("de")]
    assert clusters(linked("ax", "bx")) in ([list("ax")], [list("bx")])
    assert clusters(linked("abcx", "dex"), {"x": ["y"], "p": ["q"]}) == [list("abcxy"), list("de"), list("pq")]
    assert clusters(linked("abc", "bcd")) == [list("abcd")]


def noisy(template, rng, share=0.12):
    code = template.planes.copy()
    code[:-1] ^= np.packbits(rng.random((*code[:-1].shape, 8)) < share, 2)[..., 0]
    return irisdex.Template(template.recipe, code.tobytes())


@given(st.integers(0, 2**32), st.integers(1, 60), st.integers(1, 50), st.booleans())
def test_every_pair_of_one_eye_is_found_and_no_other(seed, eyes, block, exact):
    rng = np.random.default_rng(seed)
    originals, owners = [random_template(rng, recipe=DEFAULT.id) for _ in range(eyes)], rng.integers(eyes, size=70)
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(pairing, "BLOCK", block)
        patched.setattr(pairing, "EXACT_UP_TO", 100 * exact)
        search = pairing.Pairing([noisy(originals[each], rng) for each in owners], DEFAULT.calibration, 0.01)
        found = [pair[:2] for first in range(0, 70, block) for pair in search.block(first)]
    assert sorted(found) == [(a, b) for a in range(70) for b in range(a + 1, 70) if owners[a] == owners[b]]


def test_a_stricter_tolerance_or_a_larger_set_raises_the_bar():
    bars = [pairing.Bars.of(DEFAULT.calibration, *each).as_shown for each in ((10**4, 10), (10**4, 1), (10**6, 1))]
    assert bars[0] < bars[1] < bars[2]


def test_a_run_that_is_stopped_resumes_and_leaves_no_template_readable(tmp_path, monkeypatch):
    images, file, extracted = [image for _, image, _ in crowd(4, shots=2)], tmp_path / "checkpoint", []
    whole, extract = irisdex.dedupe(images), Pipeline.extract

    def stopping(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(pairing.Pairing, "block", stopping)
        with pytest.raises(KeyboardInterrupt):
            irisdex.dedupe(images[:7], checkpoint=file)
    assert irisdex.extract(images[0]).code[:32] not in file.read_bytes()
    monkeypatch.setattr(Pipeline, "extract", lambda *given: extracted.append(given[1].data) or extract(*given))
    assert irisdex.dedupe(images, checkpoint=file) == whole
    assert (extracted, len(whole.pairs), list(tmp_path.iterdir())) == (images[7:], 4, [])


def test_a_gallery_is_deduplicated_and_left_as_it_is(gallery):
    assert gallery.dedupe().pairs == []
    rows = [
        ("ada", jpeg(0), "left"),
        ("ada", jpeg(1), "right"),
        ("ben", jpeg(2), "left"),
        ("cat", jpeg(3), "left"),
        ("ada 2", jpeg(1, 1), "left"),
        ("ben 2", jpeg(2), "left"),
        ("cat 2", encoded(pixels(3, 1)[:, ::-1]), "unknown"),
        ("dan", jpeg(4), "left"),
    ]
    assert all(gallery.enroll_many(rows, allow_duplicate=True))
    found = gallery.dedupe()
    assert summary(found) == {
        ("ada", "ada 2"): ("recapture", False, True),
        ("ben", "ben 2"): ("identical", False, False),
        ("cat", "cat 2"): ("recapture", True, False),
    }
    assert (found.clusters, gallery.info().subjects) == ([[name, f"{name} 2"] for name in ("ada", "ben", "cat")], 7)


def test_a_gallery_of_few_eyes_under_many_ids_still_matches_them(tmp_path, monkeypatch):
    monkeypatch.setattr(desk, "_CHUNK_SAMPLES", 7)
    with irisdex.open(tmp_path) as gallery:
        rows = [(f"{eye} {n}", small(eye, n % 5)) for n in range(20) for eye in range(2)]
        gallery.enroll_many(rows, allow_duplicate=True)
        assert gallery.identify(small(0, 1)).decision == "review"
        found = gallery.dedupe()
        assert (len(found.pairs), [{name[0] for name in each} for each in found.clusters]) == (380, [{"0"}, {"1"}])


def test_the_command_finishes_a_gallerys_job_and_names_those_left_behind(command, tmp_path):
    with irisdex.open(tmp_path / "store") as gallery:
        gallery.enroll_many([("ada", jpeg(0)), ("eve", jpeg(0, 1)), ("ben", dark(1))], allow_duplicate=True)
        gallery.recipes.promote(saved(picky(), tmp_path), force=True)
        with pytest.raises(irisdex.IrisdexError):
            gallery.dedupe(watch=next)
    rows = command("dedupe", "--store=store", "--json", status=1).rows
    assert [(row["input"], row.get("cluster")) for row in rows] == [("ada", 1), ("ben", None), ("eve", 1)]
    assert [row["kind"] for row in command("job", "list", "--store=store", "--json").rows] == ["promote", "dedupe"]


@over_rest
def test_a_job_over_rest_needs_list_and_forgets_the_erased(gallery, http, key_with):
    gallery.enroll_many([(name, jpeg(0, shot)) for shot, name in enumerate("abc")], allow_duplicate=True)
    url, form = f"/v1/galleries/{gallery.name}/jobs", {"kind": "dedupe", "false_pairs": 0.5}
    assert problem(http.post(url, data=form, headers=key_with("jobs")))[1] == "forbidden"
    assert problem(http.post(url, data=form | {"false_pairs": -1}))[1] == "invalid_argument"
    job = http.post(url, data=form, headers=key_with("jobs", "list")).headers["location"]
    eventually(lambda: http.get(job).json()["state"] == "done")
    assert http.get(f"{job}/clusters").json() == [list("abc")]
    gallery.erase("b")
    assert http.get(f"{job}/clusters").json() == [list("ac")]
    assert '"b"' not in http.get(f"{job}/results").text
