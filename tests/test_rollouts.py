"""Moving a gallery from one recipe to another."""

import secrets
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import irisdex
from candidates import DEFAULT, crowd, dark, picky, poor, saved, small, twin
from eyes import jpeg, template, zipped
from irisdex.core.errors import InvalidRecipe, RecipeInUse, RecipeNotFound, RolloutRunning
from irisdex.core.records import PolicyChange
from irisdex.recipes import find_recipe
from irisdex.wiring.embedded import open_embedded
from servers import eventually, over_rest, problem, settled

in_a_folder = pytest.mark.parametrize("site", ["folder"], indirect=True)
folder_and_stack = pytest.mark.parametrize("site", ["folder", "stack"], indirect=True)
LBP = find_recipe("yolo-lbp")


def states(gallery):
    return {info.id: info.state for info in gallery.recipes.list()}


def test_a_gallery_moves_and_rollback_restores_every_score(gallery, backend):
    assert all(gallery.enroll_many(crowd(34, shots=1)))
    backend.set_calibration(gallery.name, DEFAULT.id, replace(DEFAULT.calibration, spread=4.0))
    probes = [small(eye, 1) for eye in (0, 1, 50)]
    before = list(gallery.identify_many(probes))
    job = gallery.recipes.promote("yolo-lbp", force=True)
    assert (job.state, job.rollout.promoted, job.rollout.left_behind) == ("done", True, 0)
    assert (gallery.info().recipe, gallery.info().protection_keys) == (LBP.id, 1)
    assert states(gallery) == {DEFAULT.id: "previous", LBP.id: "active"}
    assert gallery.identify(small(0, 0)).subject == "p0"
    with pytest.raises(irisdex.RecipeMismatch):
        gallery.identify(template(0))
    gallery.rekey()
    assert gallery.recipes.rollback().rollout.promoted
    assert list(gallery.identify_many(probes)) == before
    assert gallery.info().calibrated_on == "camera"


def test_rollback_brings_along_those_who_came_and_not_those_who_went(gallery, tmp_path):
    gallery.enroll("ada", jpeg(0))
    gallery.recipes.promote(other := saved(twin("other"), tmp_path), force=True)
    gallery.enroll("ben", jpeg(1))
    gallery.erase("ada")
    gallery.recipes.rollback()
    assert [gallery.identify(jpeg(eye, 1)).subject for eye in (0, 1)] == [None, "ben"]
    with pytest.raises(RecipeInUse):
        gallery.recipes.retire("default")
    gallery.recipes.retire(other)
    assert states(gallery) == {DEFAULT.id: "active"}
    for refused in (gallery.recipes.rollback, lambda: gallery.recipes.promote("0" * 16)):
        with pytest.raises(RecipeNotFound):
            refused()
    with pytest.raises(irisdex.InvalidArgument, match="already"):
        gallery.recipes.promote("default")


@folder_and_stack
def test_no_request_notices_a_move(gallery, tmp_path):
    assert all(gallery.enroll_many(crowd(20, shots=1)))
    stop, kept, erased = threading.Event(), [], []

    def enrol_and_erase():
        for eye in range(100, 10_000):
            if stop.is_set():
                return
            assert gallery.enroll(f"p{eye}", small(eye, 0))
            assert gallery.identify(small(eye, 0)).subject == f"p{eye}"
            if eye % 2:
                gallery.erase(f"p{eye}")
                assert gallery.identify(small(eye, 0)).decision == "no_match"
            (erased if eye % 2 else kept).append(eye)

    def search():
        while not stop.is_set():
            assert [each.subject for each in gallery.identify_many([small(eye, 0) for eye in range(4)])] == [
                f"p{eye}" for eye in range(4)
            ]
            assert gallery.verify("p5", small(5, 0))

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(enrol_and_erase), pool.submit(search)]
        try:
            for move in range(3):
                assert gallery.recipes.promote(saved(twin(f"move {move}"), tmp_path), force=True).rollout.promoted
            assert gallery.recipes.rollback().rollout.promoted
        finally:
            stop.set()
        for client in clients:
            client.result()
    assert erased
    assert [gallery.identify(small(eye, 0)).subject for eye in kept] == [f"p{eye}" for eye in kept]
    assert {gallery.identify(small(eye, 0)).decision for eye in erased} == {"no_match"}


def test_a_batch_goes_on_under_the_new_recipe(tmp_path):
    with irisdex.open(tmp_path / "store") as gallery:

        def moving(items):
            yield from items[:12]
            gallery.recipes.promote(saved(twin(secrets.token_hex()), tmp_path), force=True)
            yield from items[12:]

        assert all(gallery.enroll_many(moving(crowd(14, shots=1))))
        found = gallery.identify_many(moving([small(eye, 1) for eye in range(14)]))
        assert [each.subject for each in found] == [f"p{eye}" for eye in range(14)]


@folder_and_stack
def test_those_whom_the_new_recipe_cannot_encode_stay_searchable(gallery, tmp_path):
    gallery.enroll("ada", dark(0))
    gallery.enroll("ben", left=dark(1), right=jpeg(2))
    gallery.enroll("cat", left=dark(3))
    gallery.enroll("cat", left=jpeg(3, 1))
    job = gallery.recipes.promote(folder := saved(picky(), tmp_path), force=True)
    assert (job.rollout.promoted, job.rollout.left_behind, gallery.info().left_behind) == (True, 2, 2)
    assert [info.subject for info in gallery.subjects(left_behind=True)] == ["ada", "ben"]
    assert [gallery.identify(jpeg(eye, 2)).subject for eye in range(4)] == ["ada", "ben", "ben", "cat"]
    assert (gallery.identify(dark(0, 1)).subject, gallery.identify(jpeg(4)).decision) == ("ada", "no_match")
    assert [gallery.verify("ada", jpeg(eye, 1)).decision for eye in (0, 1)] == ["match", "no_match"]
    assert [gallery.verify("ben", jpeg(eye, 1)).decision for eye in (0, 1, 2)] == ["no_match", "match", "match"]
    assert gallery.identify(irisdex.extract(jpeg(0), recipe=folder)).reasons == ("image_required",)
    with pytest.raises(irisdex.DuplicateEye):
        gallery.enroll("eve", jpeg(0, 1))
    with pytest.raises(irisdex.ConflictingEye):
        gallery.enroll("ben", left=jpeg(4))
    with pytest.raises(RecipeInUse, match="2 samples"):
        gallery.recipes.retire("default")
    gallery.enroll("ada", jpeg(0, 1))
    gallery.erase("ben")
    gallery.recipes.retire("default")
    assert [gallery.identify(jpeg(eye, 2)).subject for eye in range(4)] == ["ada", None, None, "cat"]


@pytest.mark.parametrize("site", ["server"], indirect=True)
def test_a_subject_who_is_left_behind_cannot_be_taken_over(gallery, http, key_with, tmp_path):
    gallery.enroll("ada", dark(0))
    gallery.recipes.promote(saved(picky(), tmp_path), force=True)
    key, url = key_with("enroll"), f"/v1/galleries/{gallery.name}/subjects"
    assert problem(http.post(url, data={"id": "ada"}, files={"image": jpeg(1)}, headers=key))[1] == "new_eye_forbidden"
    assert http.post(url, data={"id": "ada"}, files={"image": jpeg(0, 1)}, headers=key).status_code == 201


@in_a_folder
def test_a_gallery_moves_to_a_recipe_with_a_classifier_and_back(gallery):
    gallery.enroll_many([("ada", jpeg(0)), ("ben", jpeg(1))])
    gallery.recipes.promote("keye", force=True)
    settled(gallery)
    assert gallery.identify(jpeg(0)).candidates[0].probability > 0.5
    gallery.recipes.rollback()
    assert (gallery.info().classifier, gallery.identify(jpeg(0, 1)).subject) == ("none", "ada")


@folder_and_stack
def test_the_gate_lets_in_a_better_recipe_and_no_other(gallery, tmp_path):
    gallery.recipes.promote(saved(poor(), tmp_path), force=True)
    gallery.enroll_many(crowd(3), allow_duplicate=True)
    assert "too few" in gallery.recipes.promote("default").rollout.reason
    gallery.enroll_many(crowd(20), allow_duplicate=True)
    compared = gallery.recipes.compare("default").rollout
    assert (compared.comparison.verdict, compared.promoted, gallery.info().recipe) == ("better", False, poor().id)
    assert gallery.recipes.list()[0].comparison == compared.comparison
    assert gallery.recipes.promote("default").rollout.promoted
    assert (gallery.info().recipe, gallery.info().calibrated_on) == (DEFAULT.id, "camera")
    same = saved(twin("same", subjects=("p0", "p1")), tmp_path)
    refused = [gallery.recipes.promote(each).rollout for each in (same, poor().id)]
    assert [(each.comparison.verdict, each.comparison.people) for each in refused] == [("same", 18), ("worse", 20)]
    assert Counter(states(gallery).values()) == {"previous": 1, "active": 1, "candidate": 1}


def test_a_recipe_that_does_not_work_is_not_taken(gallery, tmp_path):
    torn = saved(twin("torn"), tmp_path)
    (torn / "encoder.onnx").write_bytes(DEFAULT.models["encoder"][:1000])
    swapped = {"segmenter": DEFAULT.models["encoder"], "encoder": DEFAULT.models["segmenter"]}
    lax = replace(DEFAULT.calibration, thresholds=(0.1,) * len(DEFAULT.calibration.thresholds))
    broken = [replace(DEFAULT, models=swapped), replace(DEFAULT, models=swapped | {"encoder": b"junk"})]
    for folder in (torn, tmp_path, *(saved(each, tmp_path) for each in (*broken, twin("lax", calibration=lax)))):
        with pytest.raises(InvalidRecipe):
            gallery.recipes.promote(folder, force=True)
    assert states(gallery) == {DEFAULT.id: "active"}


def test_a_folder_is_taken_wherever_a_name_is(site, tmp_path):
    folder = saved(own := twin("own", subjects=("ada", "zoë")), tmp_path)
    with irisdex.open(site.location, secrets.token_hex(4), api_key=site.key, create=True, recipe=folder) as gallery:
        assert [(info.id, info.state, info.trained_on) for info in gallery.recipes.list()] == [(own.id, "active", 2)]
        gallery.enroll("ada", jpeg(0))
        gallery.recipes.export(own.id, tmp_path / "copy")
        assert find_recipe(tmp_path / "copy").subjects == own.subjects
        assert gallery.identify(irisdex.extract(jpeg(0, 1), recipe=tmp_path / "copy")).subject == "ada"


@pytest.mark.parametrize("withdrawal", ["erase", "exclude"])
@folder_and_stack
def test_a_recipe_goes_with_the_subject_who_trained_it(gallery, backend, site, request, tmp_path, withdrawal):
    gallery.enroll_many([("ada", jpeg(0)), ("ben", jpeg(1)), ("cat", jpeg(2))])
    old, new = (twin(secrets.token_hex(), subjects=names) for names in (("ben",), ("ada", "ben")))
    for each in (old, new, twin(secrets.token_hex(), subjects=("ada",))):
        gallery.recipes.promote(saved(each, tmp_path), force=True)
    backend.set_policy(gallery.name, PolicyChange(forget_after_minutes=0))
    assert gallery.erase("cat").retraining_at is None
    if withdrawal == "erase":
        assert gallery.erase("ada").retraining_at
    else:
        assert not gallery.update("ada", trainable=False).trainable
    backend.purge()
    eventually(lambda: states(gallery) == {DEFAULT.id: "previous", old.id: "active"})
    assert gallery.identify(jpeg(1, 1)).subject == "ben"
    with pytest.raises(InvalidRecipe, match="erased, or excluded"):
        gallery.recipes.add(tmp_path / new.id)
    if site.key:
        models = request.getfixturevalue("stack").folder / "models"
        eventually(lambda: new.models["encoder"] not in [file.read_bytes() for file in models.glob("encoder/*/*.onnx")])
    else:
        assert new.name.encode() not in b"".join(file.read_bytes() for file in site.location.glob("*.sqlite*"))
        assert old.models["encoder"][5000:5100] not in (site.location / "irisdex.sqlite").read_bytes()


def test_erasures_are_batched(tmp_path):
    folder = saved(own := twin("own", subjects=("ada", "ben")), tmp_path)
    engine, _ = open_embedded(tmp_path / "store")
    engine.create_gallery("staff", str(folder), PolicyChange())
    with irisdex.Gallery(engine, "staff") as gallery:
        gallery.enroll_many([("ada", jpeg(0)), ("ben", jpeg(1))])
        first, second = gallery.erase("ada"), gallery.erase("ben")
        assert first.retraining_at == second.retraining_at
        assert (first.retraining_at - first.erased_at).total_seconds() == pytest.approx(3600, abs=5)
        engine.purge()
        assert [(info.id, info.trained_on, info.forget_at) for info in gallery.recipes.list()] == [
            (own.id, 0, first.retraining_at)
        ]


@pytest.mark.parametrize("step", ["publish", "backfill", "warm", "flip"])
def test_a_cancelled_rollout_changes_nothing(tmp_path, monkeypatch, step):
    from irisdex.engine.rollouts.steps import Steps

    engine, _ = open_embedded(tmp_path / "store")
    with irisdex.Gallery(engine, "default") as gallery:
        gallery.enroll("ada", jpeg(0))
        candidate, take = gallery.recipes.add("yolo-lbp"), Steps.take

        def cancelling(steps):
            if steps.move.state.step == step:
                with pytest.raises(RolloutRunning):
                    gallery.recipes.compare(candidate.id)
                with pytest.raises(RecipeInUse):
                    gallery.recipes.retire(candidate.id)
                engine.jobs.cancel(steps.move.lease.job.id)
            take(steps)

        monkeypatch.setattr(Steps, "take", cancelling)
        assert gallery.recipes.promote(candidate.id, force=True).state == "cancelled"
        assert states(gallery) == {DEFAULT.id: "active", LBP.id: "candidate"}
        gallery.enroll("ben", jpeg(1))
        monkeypatch.setattr(Steps, "take", take)
        assert gallery.recipes.promote(candidate.id, force=True).rollout.promoted
        assert [gallery.identify(jpeg(eye)).subject for eye in (0, 1)] == ["ada", "ben"]


def test_a_gallery_keeps_its_recipe_under_a_release_that_ships_another(tmp_path, monkeypatch):
    from irisdex.wiring import embedded

    older = twin("an older release's")
    with monkeypatch.context() as earlier:
        earlier.setattr(embedded, "find_recipe", lambda _: older)
        with irisdex.open(tmp_path) as gallery:
            gallery.enroll("ada", jpeg(0))
    with irisdex.open(tmp_path) as gallery:
        assert (gallery.info().recipe, gallery.identify(jpeg(0, 1)).subject) == (older.id, "ada")
        gallery.recipes.promote("default", force=True)
        assert (gallery.info().recipe, gallery.identify(jpeg(0, 1)).subject) == (DEFAULT.id, "ada")


@over_rest
def test_bad_requests_about_recipes(http, gallery, key_with):
    at = f"/v1/galleries/{gallery.name}"
    bomb = zipped({"recipe.json": bytes(201 * 2**20)})
    for response, expected in [
        (http.post(f"{at}/recipes", files={"archive": b"junk"}), "invalid_recipe"),
        (http.post(f"{at}/recipes", files={"archive": zipped({"recipe.json": "[]"})}), "invalid_recipe"),
        (http.post(f"{at}/recipes", files={"archive": bomb}), "too_large"),
        (http.post(f"{at}/recipes", data={"name": "/etc"}), "invalid_argument"),
        (http.post(f"{at}/recipes/{'0' * 16}/promote"), "recipe_not_found"),
        (http.post(f"{at}/jobs", data={"kind": "retrain", "prefix": "a"}), "invalid_argument"),
        (http.post(f"{at}/jobs", data={"kind": "retrain"}, headers=key_with("jobs")), "forbidden"),
    ]:
        assert problem(response)[1] == expected
    location = http.post(f"{at}/jobs", data={"kind": "retrain"}).headers["location"]
    eventually(lambda: "too few" in http.get(location).json()["rollout"]["reason"])


def test_the_commands(command, tmp_path):
    (tmp_path / "ada.jpg").write_bytes(jpeg(0))
    command("enroll", "ada", "ada.jpg", "--no-trainable")
    assert not command("gallery", "subjects", "--json").rows[0]["trainable"]
    assert command("update", "ada", "--trainable", "--json").rows[0]["trainable"]
    assert f"{LBP.id} (yolo-lbp): candidate" in command("recipe", "add", "yolo-lbp").stdout
    for words in (["compare", LBP.id], ["promote", LBP.id], ["retrain"]):
        assert "too few" in command("recipe", *words, status=1).stdout
    assert f"moved to recipe {LBP.id}" in command("recipe", "promote", "yolo-lbp", "--force").stdout
    assert "cannot be fine-tuned" in command("recipe", "retrain", status=1).stderr
    assert command("recipe", "rollback", "--json").rows[0]["rollout"]["recipe"] == DEFAULT.id
    command("recipe", "retire", LBP.id)
    assert [row["id"] for row in command("recipe", "list", "--json").rows] == [DEFAULT.id]
