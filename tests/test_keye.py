import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import irisdex
from eyes import jpeg, pixels, template
from irisdex.classifier import Head, training
from irisdex.core.capture import Purpose
from irisdex.core.errors import MissingDownload, TooLarge
from irisdex.core.results import Candidate, Decision, Result
from irisdex.core.template import FEATURES
from irisdex.encoding.crop import masked_crop
from irisdex.engine import admission, classifying
from irisdex.evaluation.confusion import Confusion
from irisdex.ingest.sources import read_image
from irisdex.matching.fusion import Bar
from irisdex.recipes import find_recipe
from irisdex.recipes.downloads import DENSENET
from irisdex.rendering.video import encode
from irisdex.training.keye.projections import unprojected
from irisdex.training.keye.unet import KeyeUNet
from irisdex.wiring.stages import named_ingest
from servers import eventually, on_the_stack, settled


@pytest.fixture
def recipe():
    return "keye"


def colour(eye, shot=0):
    """Like a slit lamp's pictures, which are what the classifier is good at."""
    return jpeg(eye, shot, colour=True, openness=1.2, dilation=0.35)


def probabilities(result):
    return {each.subject: each.probability for each in result.candidates}


def test_the_unet_is_the_paper_s():
    layers = [module for module in KeyeUNet().modules() if isinstance(module, nn.Conv2d | nn.ConvTranspose2d)]
    assert len(layers) == 23
    assert [layer.bias for layer in layers if layer.kernel_size == (3, 3)] == [None] * 18
    assert sum(each.numel() for each in KeyeUNet().parameters()) == 31_037_633
    for size in ((175, 175), (33, 50)):
        assert KeyeUNet(2).eval()(torch.zeros(1, 3, *size, dtype=torch.uint8)).shape == (1, 1, *size)


def test_the_graph_is_densenet_up_to_layer_24_of_its_fourth_block():
    data = DENSENET.read()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])

    def weights(name):
        fields = header[f"features.{name}"]
        first, last = fields["data_offsets"]
        return torch.frombuffer(bytearray(data[start + first : start + last]), dtype=torch.float32).reshape(
            fields["shape"]
        )

    def normal(x, name):
        return functional.batch_norm(
            x, *(weights(f"{name}.{part}") for part in ("running_mean", "running_var", "weight", "bias"))
        ).relu()

    image = np.ascontiguousarray(pixels(0, colour=True)[90:390, 170:470].transpose(2, 0, 1)[None])
    mean, deviation = (torch.tensor(each)[:, None, None] for each in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))
    x = functional.conv2d((torch.from_numpy(image) / 255 - mean) / deviation, weights("conv0.weight"), None, 2, 3)
    x = functional.max_pool2d(normal(x, "norm0"), 3, 2, 1)
    for block, layers in enumerate((6, 12, 48, 32 - (58 - 2) // 7), 1):
        for layer in (f"denseblock{block}.denselayer{number + 1}" for number in range(layers)):
            narrow = functional.conv2d(normal(x, f"{layer}.norm1"), weights(f"{layer}.conv1.weight"))
            x = torch.cat(
                [x, functional.conv2d(normal(narrow, f"{layer}.norm2"), weights(f"{layer}.conv2.weight"), padding=1)], 1
            )
        if block < 4:
            x = functional.avg_pool2d(
                functional.conv2d(normal(x, f"transition{block}.norm"), weights(f"transition{block}.conv.weight")), 2
            )
    assert x.shape == (1, 1664, 9, 9)
    np.testing.assert_allclose(unprojected().run(image), x.flatten(1), atol=2e-3)


def test_the_crop_is_the_masked_iris_in_colour_from_a_still_or_a_video():
    still = pixels(0, colour=True, openness=1.2)
    for image in (still, encode([still] * 2, 5)):
        capture, eye = named_ingest("keye")[1].eyes(read_image(image), Purpose.TRAINING)[0]
        crop = masked_crop(eye)
        assert (crop.shape, len(capture.template.features)) == ((300, 300, 3), 7 * 2 * FEATURES)
        assert (crop[:30, :30].max(), crop[140:160, 140:160].max()) == (0, 0)
        assert crop[150, 20:60].any(1).all()
        assert np.ptp(crop[150, 20:60].mean(0)) > 5


def test_a_template_keeps_its_features_and_refuses_damaged_ones():
    whole = template(0, 0, "keye")
    assert irisdex.Template.from_bytes(whole.to_bytes()) == whole != replace(whole, features=b"")
    for damaged in (whole.to_bytes()[:-2], whole.to_bytes()[:-2] + np.float16("nan").tobytes()):
        with pytest.raises(irisdex.InvalidArgument):
            irisdex.Template.from_bytes(damaged)


def test_the_head_is_a_dense_softmax_trained_by_adam():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(8, 20)).astype(np.float32), np.array([3, 9, 5, 3, 9, 5, 3, 9])
    layer = nn.Linear(20, 3)
    for each in layer.parameters():
        nn.init.zeros_(each)
    optimiser = torch.optim.Adam(layer.parameters(), 1e-3, eps=1e-7)
    for head, loss in islice(training(features, labels), 20):
        expected = functional.cross_entropy(layer(torch.from_numpy(features)), torch.tensor([0, 2, 1, 0, 2, 1, 0, 2]))
        optimiser.zero_grad()
        expected.backward()
        optimiser.step()
        assert loss == pytest.approx(expected.item(), rel=1e-4)
        np.testing.assert_allclose(head.weights, torch.cat([layer.weight, layer.bias[:, None]], 1).detach(), atol=1e-5)
    again = Head.from_bytes(head.to_bytes())
    assert again.classes.tolist() == [3, 5, 9]
    np.testing.assert_allclose(again.probabilities(features), head.probabilities(features), atol=1e-3)


def test_the_classifier_follows_enrolment_and_erasure(gallery):
    for eye, name in enumerate(("ada", "ben", "cleo")):
        gallery.enroll(name, colour(eye))
        assert gallery.identify(colour(eye, 1)).subject == name
    settled(gallery)
    found = probabilities(gallery.identify(colour(1, 1)))
    assert (max(found, key=found.get), sum(found.values())) == ("ben", pytest.approx(1))
    gallery.erase("ben")
    settled(gallery)
    stranger = gallery.identify(colour(1, 1))
    assert (stranger.decision, sum(probabilities(stranger).values())) == ("no_match", pytest.approx(1))
    for name in ("ada", "cleo"):
        gallery.erase(name)
    settled(gallery)
    assert gallery.identify(colour(0)).candidates == ()


@on_the_stack
def test_a_worker_retrains_and_nobody_waits_for_it(stack, gallery):
    stack.parts["worker"].stop(kill=True)
    try:
        gallery.enroll("ada", colour(0))
        result = gallery.identify(colour(0, 1))
        assert (result.subject, probabilities(result), gallery.info().classifier) == (
            "ada",
            {"ada": None},
            "retraining",
        )
    finally:
        stack.parts["worker"].start()
    eventually(lambda: probabilities(gallery.identify(colour(0, 1))) == {"ada": 1})


def test_a_head_that_has_learnt_an_erased_subject_is_never_kept(tmp_path, monkeypatch):
    def rows(table):
        with closing(sqlite3.connect(tmp_path / "irisdex.sqlite")) as connection:
            return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    with irisdex.open(tmp_path, "door", create=True, recipe="keye") as gallery:
        gallery.enroll("ada", colour(0))
        starts = []

        def interrupted(features, labels, start):
            starts.append((len(set(labels)), start is not None))
            if len(starts) == 1:
                assert rows("heads") == 1
                gallery.erase("ada")
                assert rows("heads") == 0
            return training(features, labels, start)

        monkeypatch.setattr(classifying, "training", interrupted)
        gallery.enroll("ben", colour(1))
        assert starts == [(2, True), (1, False)]
        assert probabilities(gallery.identify(colour(1, 1))) == {"ben": 1}


def test_a_retraining_that_is_cut_short_loses_nothing_and_is_taken_up_again(tmp_path):
    with irisdex.open(tmp_path, "door", create=True, recipe="keye") as gallery:
        gallery._backend.stopping.set()
        assert gallery.enroll("ada", colour(0)).decision == "enrolled"
        assert (gallery.info().classifier, gallery.identify(colour(0, 1)).subject) == ("retraining", "ada")
    with irisdex.open(tmp_path, "door") as gallery:
        gallery.enroll("ben", colour(1))
        assert probabilities(gallery.identify(colour(0, 1)))["ada"] > 0.5


def test_the_head_casts_doubt_on_a_weak_match_only():
    bar = Bar.at(find_recipe("keye").calibration, "fpir", 1e-3, 1, 1, 2)
    weights = np.zeros((2, FEATURES + 1), np.float32)
    weights[1, -1] = 3

    def opinion(subject, score):
        result = Result(Decision.MATCH, subject, score, bar.threshold, candidates=(Candidate(subject, score),))
        head = Head(np.array([1, 2]), weights)
        result = classifying.second_opinion(result, bar, head, [template(0, 0, "keye")], {1: "ada", 2: "ben"})
        return result.decision, result.subject

    assert opinion("ben", bar.threshold + 0.1) == ("match", "ben")
    assert opinion("ada", bar.threshold + 0.1) == ("review", None)
    assert opinion("ada", 2 * bar.threshold) == ("match", "ada")


def test_a_full_gallery_refuses_more(tmp_path, monkeypatch):
    monkeypatch.setattr(admission, "MAX_CLASSIFIED_SAMPLES", 1)
    with irisdex.open(tmp_path, "door", create=True, recipe="keye") as gallery:
        assert [type(each) for each in gallery.enroll_many([("ada", colour(0)), ("ben", colour(1))])] == [
            irisdex.Enrolment,
            TooLarge,
        ]
        with pytest.raises(TooLarge, match="limit of 1 samples"):
            gallery.enroll("cleo", b"not even read")


def test_the_weights_may_be_in_a_folder_and_a_fault_names_the_fix(tmp_path, monkeypatch, command):
    data = DENSENET.read()
    monkeypatch.setenv("IRISDEX_DENSENET", str(tmp_path))
    for content in (None, data[:-1]):
        if content:
            (tmp_path / DENSENET.file).write_bytes(content)
        with pytest.raises(
            MissingDownload, match=f"hf download {DENSENET.repository} .* --revision {DENSENET.revision}"
        ):
            irisdex.open(tmp_path / "store", "door", create=True, recipe="keye")
    (tmp_path / DENSENET.file).write_bytes(data)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    command("gallery", "create", "door", "--recipe", "keye", "--store", "store")
    monkeypatch.delenv("IRISDEX_DENSENET")
    (refused,) = command("gallery", "create", "gate", "--recipe", "keye", "--store", "store", "--json", status=1).rows
    assert refused["error"]["code"] == "missing_download"


def test_the_figures_of_a_confusion_matrix():
    confusion = Confusion.of(np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 1, 1]), 3)
    assert confusion.accuracy == pytest.approx(4 / 6)
    figures = confusion.precision, confusion.recall, confusion.specificity, confusion.f1
    np.testing.assert_allclose(figures, [[1, 1 / 2, 0], [2 / 3, 1, 0], [1, 1 / 2, 1], [4 / 5, 2 / 3, 0]])
