import numpy as np
import pytest
import torch
from torch import nn

import irisdex
from eyes import encoded, random_template, save
from irisdex.core.errors import InvalidArgument
from irisdex.core.template import TWINS
from irisdex.imaging import outward
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.manifest import Entry
from irisdex.recipes import find_recipe
from irisdex.rendering import Shot, render_eye
from irisdex.training import lids, loop
from irisdex.training.corpus import Photo, read_corpus
from irisdex.training.encoder import CodeNet, soft_scores
from irisdex.training.export import to_onnx
from irisdex.training.labelling import model_labelled
from irisdex.training.marks import marked_scene
from irisdex.training.pipeline import Training
from irisdex.training.scenes import Scene
from irisdex.training.segmenter import UNet


def small_eye(eye, shot):
    return render_eye(eye, Shot(seed=shot, width=200, height=150, radius=52, blur=0.5, openness=0.95))


def photo(tmp_path, name, pixels, subject="ada", mask=None):
    mask = None if mask is None else save(tmp_path / f"{name}-mask.png", encoded(mask))
    return Photo("camera", Entry(name, save(tmp_path / f"{name}.png", encoded(pixels)), subject, mask=mask))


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


@pytest.mark.parametrize("steady", [False, True])
def test_a_resumed_run_ends_with_the_same_weights(tmp_path, steady):
    def run(name, stop_at=2):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2))

        def loss(batch, progress):
            if progress >= stop_at:
                raise KeyboardInterrupt
            return (model(batch[0]) - 1).abs().mean()

        def draw(rng):
            return [rng.random((2, 1, 8, 8), np.float32)]

        loop.optimise(model, draw, loss, 0.1, loop.Run(10, 2, (0,), tmp_path / name, every=3), steady=steady)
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
    kept = model_labelled([photos], OnnxSession(find_recipe("default").models["segmenter"]))
    assert [labelled.entry.input for labelled, _ in kept] == ["0", "1", "2"]


def test_tied_weights_give_the_mirrored_code():
    torch.manual_seed(0)
    model, strips = CodeNet(), torch.randint(0, 256, (4, 2, 48, 384), dtype=torch.uint8)
    with model.tied():
        model.logits(strips)
    codes, mirrored = model.eval()(strips), model(strips.flip(3))
    assert 0.2 < codes.float().mean() < 0.8
    assert (codes[:, list(TWINS)].flip(3) != mirrored).float().mean() < 1e-3


def test_a_mask_with_classes_gives_the_hidden_boundaries(tmp_path):
    eye = render_eye(0, Shot(width=200, height=150, radius=52, openness=0.7, gaze=(25, 0)))
    pupil, iris = (outward(each, eye.visible.shape) < 1 for each in (eye.boundaries.pupil, eye.boundaries.iris))
    between_lids = np.abs(np.arange(150)[:, None] - 80) < 34
    fitted = marked_scene(photo(tmp_path, "a", eye.pixels, mask=(1 + np.uint8(iris) + pupil) * between_lids))
    np.testing.assert_allclose(fitted.boundaries.iris.stretch, eye.boundaries.iris.stretch, atol=1.5)
    assert fitted.boundaries.pupil.distance_to(eye.boundaries.pupil) < 0.5


@pytest.mark.parametrize("change", [lids.squinting, lids.dilated, lids.painted])
def test_labels_follow_a_changed_eye(change):
    eye = render_eye(0, Shot(width=200, height=150, radius=52, openness=0.8))
    marker = np.where(eye.visible > 127, np.uint8(255), np.uint8(0))
    before = Scene(marker, eye.visible, eye.boundaries)
    after = change(before, np.random.default_rng(3))
    assert not np.array_equal(after.pixels, before.pixels)
    assert ((after.pixels > 230) != (after.visible > 127)).sum() < 0.12 * (eye.visible > 127).sum()


def test_the_pipeline_repeats_itself_and_keeps_runs_apart(tmp_path):
    rows = ["path,subject"]
    for eye in range(48):
        for shot in range(2):
            rows.append(f"{save(tmp_path / f'{eye}-{shot}.png', encoded(small_eye(eye, shot).pixels)).name},{eye}")
    save(tmp_path / "rendered-train.csv", "\n".join(rows).encode())
    photos, models = read_corpus([tmp_path / "rendered-train.csv"]), []
    for name in ("first", "second"):
        (work := tmp_path / name).mkdir()
        training = Training(photos, work, seed=0, effort=1e-7)
        segmenter = training.segmenter(1)
        # Two steps teach nothing, so the encoder is given eyes that the shipped segmenter has found.
        save(work / "segmenter-3.onnx", find_recipe("default").models["segmenter"])
        models.append((segmenter, training.encoder()))
    assert models[0] == models[1]
    save(work / "run.txt", b"seed 1")
    with pytest.raises(InvalidArgument, match="another run"):
        training._claim_work_folder()
