"""Fine-tuning, the gate, and the jobs that a gallery starts by itself."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

import irisdex
from candidates import DEFAULT, crowd, saved, small, twin
from eyes import random_template, save
from irisdex.core.errors import TrainingFailed
from irisdex.core.records import PolicyChange
from irisdex.core.rollouts import Step
from irisdex.engine.rollouts import desk
from irisdex.evaluation import gate
from irisdex.evaluation.labels import eye_labels
from irisdex.evaluation.trials import Labelled
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.recipes import find_recipe
from irisdex.training import tuning
from irisdex.training.encoder import CodeNet
from irisdex.training.export import from_onnx, to_onnx
from irisdex.wiring import workshop
from irisdex.wiring.embedded import open_embedded

PEOPLE = 28
EFFORT = "0.002"


def shuffled(rows):
    order = np.random.default_rng(0).permutation(len(rows))
    return [(rows[place][0], *row[1:]) for place, row in zip(order, rows, strict=True)]


def manifest(folder, rows):
    lines = [
        f"{save(folder / f'{n}.png', image).name},{subject},{side}" for n, (subject, image, side) in enumerate(rows)
    ]
    return save(folder / "people.csv", "\n".join(["path,subject,eye", *lines]).encode())


def simulated(noise, people=40, seed=0, side="left"):
    """Four images of each person's eye, with a share of the bits flipped in each."""
    rng, images = np.random.default_rng(seed), []
    for person in range(people):
        eye = random_template(rng)
        for _ in range(4):
            code = eye.planes.copy()
            code[:-1] ^= np.packbits(rng.random((*code[:-1].shape, 8)) < noise * rng.uniform(0.7, 1.1), 2)[..., 0]
            images.append(Labelled(f"p{person}", side, irisdex.Template(eye.recipe, code.tobytes())))
    return images


def verdict(active, candidate):
    return gate.judge((active, DEFAULT.calibration), (candidate, DEFAULT.calibration))[0].verdict


def test_the_gate_tells_a_gain_from_noise():
    assert verdict(simulated(0.36), simulated(0.3, seed=1)) == "better"
    assert verdict(simulated(0.3), simulated(0.36, seed=1)) == "worse"
    assert [verdict(simulated(0.34), simulated(0.34, seed=seed)) for seed in range(1, 11)].count("same") >= 8
    assert verdict(simulated(0.36, people=7), simulated(0.1, people=7)) == "unmeasured"


def test_the_gate_counts_refusals_as_misses_and_refuses_a_recipe_that_confuses_strangers():
    good = simulated(0.2)
    assert (
        verdict(good, [replace(image, template=None) if n % 4 == 0 else image for n, image in enumerate(good)])
        == "worse"
    )
    confused = [replace(image, template=good[0].template) if n in (7, 11) else image for n, image in enumerate(good)]
    assert verdict(simulated(0.36), confused) == "unsafe"


def test_wrong_labels_are_found():
    images = simulated(0.15)
    images[0] = replace(images[0], subject="p9")
    assert [n for n, label in enumerate(eye_labels((images, DEFAULT.calibration))) if label is None] == [0]
    two_eyes = simulated(0.15, side="unknown") + simulated(0.15, seed=1, side="unknown")
    labels = eye_labels((two_eyes, DEFAULT.calibration))
    assert (len(set(labels[:4])), len(set(labels[:4] + labels[160:164]))) == (1, 2)
    order = np.random.default_rng(0).permutation(len(images))
    mixed = [replace(image, subject=images[place].subject) for image, place in zip(images, order, strict=True)]
    assert verdict(mixed, mixed) == "unmeasured"


def test_fine_tuning_starts_from_the_recipes_own_weights():
    strips = np.random.default_rng(0).integers(0, 256, (2, *(shape := (2, 48, 384))), np.uint8)
    again = to_onnx(from_onnx(CodeNet(), DEFAULT.models["encoder"], shape), shape)
    np.testing.assert_array_equal(*(OnnxSession(model).run(strips) for model in (DEFAULT.models["encoder"], again)))


def test_a_run_that_diverges_gives_no_recipe(monkeypatch):
    monkeypatch.setattr(tuning, "_SEGMENTER_RATE", 1e30)
    with pytest.raises(TrainingFailed, match="diverged"):
        tuning.fine_tuned(DEFAULT, [[small(0, shot) for shot in range(3)]], lambda _: None, 0.01)


def test_train_writes_a_folder_that_records_who_trained_it(command, tmp_path):
    (row,) = command("train", manifest(tmp_path, crowd(PEOPLE)), "--out", "mine", "--effort", EFFORT, "--json").rows
    recipe = find_recipe(tmp_path / "mine")
    assert (recipe.id, recipe.name, len(recipe.subjects)) == (row["recipe"], "mine", PEOPLE - 10)
    assert (row["comparison"]["people"], recipe.calibration.source) == (10, "camera")
    assert recipe.id != DEFAULT.id
    pairs = [(small(40, 0), small(eye, 1)) for eye in (40, 41)]
    assert [irisdex.compare(*pair, recipe=tmp_path / "mine").decision for pair in pairs] == ["match", "no_match"]


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (lambda: crowd(5), [], "too few"),
        (lambda: crowd(5), ["--from-scratch"], "too few"),
        (lambda: shuffled(crowd(PEOPLE)), [], "labels cannot be right"),
        (lambda: crowd(5), ["--recipe", "yolo-lbp"], "cannot be fine-tuned"),
    ],
)
def test_train_refuses_bad_input_and_writes_nothing(command, tmp_path, rows, options, words):
    assert words in command("train", manifest(tmp_path, rows()), "--out", "mine", *options, status=1).stderr
    assert not (tmp_path / "mine").exists()


@pytest.fixture
def learner(tmp_path, monkeypatch):
    """An engine whose training gives what the test puts in `results`, and notes the images that it was given."""

    def train(start, eyes, report):
        engine.given.append({image for mates in eyes for image in mates})
        return engine.results.pop(0)()

    monkeypatch.setattr(workshop, "_train", train)
    monkeypatch.setattr(desk, "_GATHERING", timedelta())
    engine, _ = open_embedded(tmp_path / "store")
    engine.given, engine.results = [], []
    with irisdex.Gallery(engine, "default") as engine.opened:
        yield engine


def jobs(engine):
    return [job.rollout for job in engine.jobs.jobs("default", 0, 100).items]


def test_enough_new_samples_queue_one_job(learner):
    def queued():
        for learning in (False, True, True):
            learner.recipes.schedule(learning=learning)
        return len(jobs(learner))

    learner.set_policy("default", PolicyChange(retrain_after=20))
    learner.opened.enroll_many(crowd(3))
    assert queued() == 0
    learner.opened.enroll_many(crowd(4))
    learner.recipes.schedule(learning=False)
    assert (len(jobs(learner)), queued()) == (0, 1)
    assert learner.rollouts.run_next()
    assert (queued(), jobs(learner)[0].cause, jobs(learner)[0].promoted) == (1, "enrolments", False)
    learner.set_policy("default", PolicyChange(retrain_after=0))
    learner.opened.enroll_many(crowd(9))
    assert queued() == 1


def test_a_retraining_that_is_no_better_or_fails_leaves_nothing(learner):
    def diverged():
        raise TrainingFailed("the run diverged at step 3")

    gallery, learner.results = learner.opened, [lambda: twin("same"), diverged]
    gallery.enroll_many(crowd(PEOPLE))
    withheld = [f"p{eye}" for eye in range(2)]
    for subject in withheld:
        gallery.update(subject, trainable=False)
    reasons = [gallery.recipes.retrain().rollout.reason for _ in range(2)]
    assert ("within the noise" in reasons[0], "diverged" in reasons[1]) == (True, True)
    assert [info.id for info in gallery.recipes.list()] == [DEFAULT.id]
    assert len(learner.given[0]) == 5 * (PEOPLE - 12)
    assert not learner.given[0] & {image for subject, image, _ in crowd(PEOPLE) if subject in withheld}


def test_shuffled_labels_never_reach_training(learner):
    rows = [(subject, image, "unknown") for subject, image, _ in shuffled(crowd(PEOPLE, shots=2))]
    learner.opened.enroll_many(rows, allow_duplicate=True)
    assert "labels cannot be right" in learner.opened.recipes.retrain().rollout.reason
    assert (learner.given, learner.opened.info().recipe) == ([], DEFAULT.id)


def test_a_subject_who_is_erased_during_a_retraining_is_trained_out_again(learner, tmp_path):
    gallery, everybody = learner.opened, crowd(PEOPLE)

    def erasing():
        subject = next(subject for subject, image, _ in everybody if image in learner.given[0])
        assert gallery.erase(subject).retraining_at
        return twin("first")

    learner.results = [erasing, lambda: twin("second")]
    gallery.enroll_many(everybody)
    gallery.recipes.promote(saved(twin("theirs", subjects=("p0",)), tmp_path), force=True)
    learner.set_policy("default", PolicyChange(forget_after_minutes=0))
    gallery.erase("p0")
    for _ in range(3):
        learner.purge()
    assert [(each.cause, each.promoted) for each in jobs(learner)[1:]] == [("erasure", True)] * 2
    held = [(info.id, info.state, info.tuned_from, info.forget_at) for info in gallery.recipes.list()]
    assert held == [(DEFAULT.id, "previous", None, None), (twin("second").id, "active", DEFAULT.id, None)]
    assert learner.given[1] < learner.given[0]


@pytest.mark.parametrize("site", ["folder", "stack"], indirect=True)
def test_a_retraining_survives_a_kill_at_every_step(site, gallery, backend, request, tmp_path):
    gallery.enroll_many(crowd(PEOPLE))
    gallery.recipes.promote(saved(tainted := twin(gallery.name, subjects=("p0",)), tmp_path), force=True)
    backend.set_policy(gallery.name, PolicyChange(forget_after_minutes=0))
    environment = os.environ | {"IRISDEX_TRAINING_EFFORT": EFFORT}
    if site.key:
        stack = request.getfixturevalue("stack")
        stack.parts["trainer"].stop()
        request.addfinalizer(lambda: stack.parts["trainer"].running or stack.parts["trainer"].start())
        environment |= stack.settings
    gallery.erase("p0")
    if not site.key:
        backend.recipes.schedule(learning=False)

    def job():
        return backend.jobs.jobs(gallery.name, 0, 10).items[-1]

    for number, step in enumerate(Step):
        work = ["serve", "trainer"] if site.key else ["job", "show", job().id, "--wait", f"--store={site.location}"]
        command = [sys.executable, Path(__file__).with_name("dying.py"), step, *work]
        assert subprocess.run(command, env=environment, timeout=240).returncode == -signal.SIGKILL
        assert (job().rollout.step, job().finished_at) == (step, None)
        assert gallery.enroll(f"new {number}", small(100 + number, 0))
        assert gallery.erase(f"new {number - 1}") if number % 2 else gallery.verify("p1", small(1, 0))
        assert [gallery.identify(small(eye, 1)).subject for eye in (0, 2, 100 + number)] == [
            None,
            "p2",
            f"new {number}",
        ]
    if site.key:
        stack.parts["trainer"].start()
    *_, ended = backend.jobs.wait(job().id)
    assert (ended.rollout.promoted, ended.rollout.comparison.verdict) == (True, "same")
    assert [(info.id, info.state) for info in gallery.recipes.list()] == [
        (DEFAULT.id, "previous"),
        (ended.rollout.recipe, "active"),
    ]
    assert ended.rollout.recipe != tainted.id
    found = [gallery.identify(small(100 + number, 1)).subject for number in range(len(Step))]
    assert found == [None, "new 1", None, "new 3", None, "new 5", "new 6"]
    assert gallery.info().samples == 5 * (PEOPLE - 1) + 4
