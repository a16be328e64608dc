import numpy as np
import pytest
import torch
from torch import nn

import irisdex
from eyes import encoded, random_template, save
from irisdex.core.capture import Capture
from irisdex.core.errors import InvalidArgument
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.manifest import Entry
from irisdex.recipes import find_recipe
from irisdex.rendering import Shot, render_eye
from irisdex.training import loop
from irisdex.training.calibration import calibrate
from irisdex.training.corpus import Photo, read_corpus
from irisdex.training.encoder import CodeNet, soft_scores
from irisdex.training.export import to_onnx
from irisdex.training.labelling import model_labelled
from irisdex.training.pipeline import Training
from irisdex.training.scenes import marked_scene
from irisdex.training.segmenter import UNet


def small_eye(eye, shot):
    return render_eye(eye, Shot(seed=shot, width=200, height=150, radius=52, blur=0.5, openness=0.95))


def photo(tmp_path, name, pixels, subject="ada", mask=None):
    mask = None if mask is None else save(tmp_path / f"{name}-mask.png", encoded(mask))
    return Photo("camera", Entry(name, save(tmp_path / f"{name}.png", encoded(pixels)), subject), mask)


def test_training_optimises_the_score_that_matching_computes():
    rng = np.random.default_rng(0)
    templates = [random_template(rng) for _ in range(5)]
    bits = torch.tensor(np.array([np.unpackbits(t.planes[:, None], axis=1) for t in templates]), dtype=torch.float32)
    exact, _ = soft_scores(2 * bits[:, :8] - 1, bits[:, 8:])
    np.testing.assert_allclose(exact, irisdex.similarity(templates, templates), rtol=1e-5)


@pytest.mark.parametrize(("network", "shape"), [(UNet, (1, 128, 128)), (CodeNet, (2, 48, 384))])
def test_an_exported_model_equals_the_network(network, shape):
    torch.manual_seed(0)
    model, batch = network().eval(), np.random.default_rng(0).integers(0, 256, (3, *shape), np.uint8)
    assert (OnnxSession(to_onnx(model, shape)).run(batch) != model(torch.from_numpy(batch)).numpy()).mean() < 1e-3


def test_a_resumed_run_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_STEPS", 3)

    def run(name, stop_at=2):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2))

        def loss(rng, progress):
            if progress >= stop_at:
                raise KeyboardInterrupt
            return (model(torch.from_numpy(rng.random((2, 1, 8, 8), np.float32))) - 1).abs().mean()

        loop.optimise(model, loss, steps=10, rate=0.1, seed=[0], checkpoint=tmp_path / name)
        return model.state_dict()

    with pytest.raises(KeyboardInterrupt):
        run("stopped", stop_at=0.7)
    torch.testing.assert_close(run("stopped"), run("whole"), rtol=0, atol=0)


def test_boundaries_are_fitted_to_a_mask(tmp_path):
    eye = small_eye(0, 0)
    fitted = marked_scene(photo(tmp_path, "a", eye.pixels, mask=eye.visible)).boundaries
    for found, truth in ((fitted.pupil, eye.boundaries.pupil), (fitted.iris, eye.boundaries.iris)):
        assert max(found.distance_to(truth), abs(found.radius - truth.radius)) < 0.6


def test_a_label_is_kept_only_if_it_matches_its_mates(tmp_path):
    photos = [photo(tmp_path, str(shot), small_eye(eye, shot).pixels) for shot, eye in enumerate((0, 0, 0, 1))]
    kept = model_labelled(photos, OnnxSession(find_recipe("default").models["segmenter"]))
    assert [labelled.entry.input for labelled, _ in kept] == ["0", "1", "2"]


def test_calibration_on_few_pairs_holds_on_many(tmp_path):
    rng = np.random.default_rng(0)

    class RandomCodes:
        def extract(self, file):
            return Capture(random_template(np.random.default_rng(list(file.data))))

    photos = [Photo("camera", Entry("", save(tmp_path / str(n), b"%d" % n), str(n)), None) for n in range(200)]
    calibration = calibrate(photos, RandomCodes())
    scores = irisdex.similarity(*([random_template(rng) for _ in range(1500)] for _ in range(2)))
    assert calibration.measured_to > 1e-4
    for rate in (1e-2, 1e-3, 1e-4, 1e-5):
        assert (scores > calibration.threshold(rate)).mean() <= rate
    assert (scores > calibration.threshold(1e-2)).mean() > 1e-3


def test_the_pipeline_repeats_itself_and_keeps_runs_apart(tmp_path):
    rows = ["path,subject"]
    for eye in range(42):
        for shot in range(2):
            rows.append(f"{save(tmp_path / f'{eye}-{shot}.png', encoded(small_eye(eye, shot).pixels)).name},{eye}")
    save(tmp_path / "rendered-train.csv", "\n".join(rows).encode())
    photos, models = read_corpus(tmp_path), []
    for name in ("first", "second"):
        (work := tmp_path / name).mkdir()
        training = Training(photos, work, seed=0, effort=3e-4)
        segmenter = training.segmenter(1)
        # Two steps teach nothing, so the encoder is given eyes that the shipped segmenter has found.
        save(work / "segmenter-2.onnx", find_recipe("default").models["segmenter"])
        models.append((segmenter, training.encoder()))
    assert models[0] == models[1]
    save(work / "run.txt", b"seed 1")
    with pytest.raises(InvalidArgument, match="another run"):
        training.recipe("custom")
