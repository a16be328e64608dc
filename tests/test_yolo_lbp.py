from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from torch import nn

import irisdex
from eyes import jpeg, pixels
from irisdex.boxes import detections
from irisdex.core.capture import Frame, Purpose
from irisdex.core.geometry import Window
from irisdex.encoding import lbp
from irisdex.evaluation.detection import mean_average_precision
from irisdex.imaging import cut, outward
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.ingest.sources import read_image
from irisdex.rendering import Shot, render_eye
from irisdex.segmentation.occlusion import unoccluded
from irisdex.training.export import halved, to_onnx
from irisdex.training.yolo.blocks import Aifi, Elan, GsConv, Shuffle, Sppcspc, VovGscsp
from irisdex.training.yolo.loss import ciou, detection_loss, focal_eiou
from irisdex.training.yolo.network import IMPROVED, PLAIN, Yolo
from irisdex.wiring.stages import named_ingest


@given(arrays(np.float32, (3, 3), elements=st.integers(0, 5)), st.booleans())
def test_the_patterns_are_the_paper_s(cell, improved):
    (nw, north, ne), (west, centre, east), (sw, south, se) = cell
    corners = [(ne, north, east), (se, south, east), (sw, south, west), (nw, north, west)]
    expected = [edge >= centre for edge in (north, east, south, west)]
    expected += [corner >= ((a + b) / 2 if improved else centre) for corner, a, b in corners]
    assert lbp.patterns(lambda row, column: cell[1 + row, 1 + column], improved=improved).tolist() == expected


def test_the_bit_that_a_code_leaves_out_is_in_the_next_ring():
    strip = np.stack(
        [np.random.default_rng(0).integers(0, 256, (48, 384), np.uint8), np.full((48, 384), 255, np.uint8)]
    )
    bits, seen = lbp.strip_patterns(strip, improved=True, level=True)
    assert seen.all()
    assert (bits[lbp.INNER, 1:] == ~bits[lbp.OUTER, :-1]).all()


@pytest.mark.parametrize("recipe", ["yolo-lbp", "keye"])
def test_the_template_of_a_mirror_image_is_near_the_mirrored_template(recipe):
    direct, original = (irisdex.extract(image, recipe=recipe) for image in (pixels(0)[:, ::-1], pixels(0)))
    itself, mirrored, unmirrored = irisdex.similarity([direct], [direct, original.mirrored(), original])[0]
    assert mirrored > 0.55 * itself > 2 * unmirrored


@pytest.mark.parametrize("recipe", ["yolo-lbp", "keye"])
def test_the_boundaries_are_found(recipe):
    for number in range(6):
        eye = render_eye(number, Shot.typical(number, colour=number % 2 == 1))
        found = named_ingest(recipe)[1].eyes(read_image(eye.pixels), Purpose.PROBE)[0][1].boundaries
        for ours, true in ((found.iris, eye.boundaries.iris), (found.pupil, eye.boundaries.pupil)):
            assert max(ours.distance_to(true), abs(ours.radius - true.radius)) < 0.07 * eye.boundaries.iris.radius


@pytest.mark.parametrize("recipe", ["yolo-lbp", "keye"])
def test_what_is_no_open_eye_gives_a_retake(recipe):
    rng = np.random.default_rng(0)
    for image in (
        jpeg(0, openness=0),
        np.zeros((480, 640), np.uint8),
        rng.integers(0, 256, (480, 640, 3), np.uint8),
        np.ones((1, 1), np.uint8),
        np.ones((2, 3000), np.uint8),
    ):
        assert irisdex.compare(image, image, recipe=recipe).decision == "retake"


def test_a_grain_refuses_a_capture_only_if_it_is_in_both_halves():
    eye = named_ingest("yolo-lbp")[1].eyes(read_image(jpeg(0, openness=1.2)), Purpose.PROBE)[0][1]
    streaks = np.random.default_rng(0).normal(1, 0.25, eye.frame.pixels.shape[1] // 4).repeat(4)

    def streaked(rows):
        picture = eye.frame.pixels.copy()
        picture[:rows] = (picture[:rows] * streaks).clip(0, 255)
        return lbp.LbpEncoder("0" * 16).encode(replace(eye, frame=Frame(picture)))

    assert streaked(round(eye.boundaries.iris.y)).usable > 0.5
    with pytest.raises(irisdex.UnusableCapture):
        streaked(None)


@pytest.mark.parametrize("openness", [0.6, 0.8, 1.2])
def test_the_rules_mask_the_lids(openness):
    eye = render_eye(3, Shot(openness=openness))
    iris = eye.boundaries.iris
    window = Window.around(iris.x, iris.y, iris.radius * 128 / 44)
    near = eye.boundaries.transformed(window.from_frame(128))
    found, true = unoccluded(cut(eye.pixels, window, 128), near), cut(eye.visible, window, 128) > 127
    assert (found & true).sum() / (found | true).sum() > 0.8
    assert not found[outward(near.pupil, found.shape) < 1].any()


def test_the_detectors_have_the_paper_s_blocks_and_sizes():
    kinds = {design: {type(module) for module in Yolo(design).modules()} for design in (PLAIN, IMPROVED)}
    assert kinds[PLAIN] - kinds[IMPROVED] == {Elan, Sppcspc}
    assert kinds[IMPROVED] - kinds[PLAIN] > {Shuffle, nn.PReLU, GsConv, nn.SiLU, VovGscsp, Aifi}
    plain, improved = (sum(each.numel() for each in Yolo(design).parameters()) / 1e6 for design in (PLAIN, IMPROVED))
    assert plain == pytest.approx(6.0, abs=0.05)
    assert plain - improved == pytest.approx(2.3, abs=0.4)


def test_the_box_losses():
    truth = torch.tensor([[0.0, 0, 4, 2]] * 3)
    boxes = torch.tensor([[0.0, 0, 4, 2], [0, 0, 2, 1], [2, 0, 4, 2]])
    overlap, plain = ciou(boxes, truth)
    np.testing.assert_allclose(overlap, [1, 1 / 4, 1 / 3], atol=1e-6)
    # Of two boxes with the same proportions, CIoU sees only the overlap. EIoU also sees each side's error.
    np.testing.assert_allclose(plain, [0, 3 / 4, 2 / 3 + 4 / 40], atol=1e-6)
    np.testing.assert_allclose(
        focal_eiou(boxes, truth)[1], [0, 0.5 * (3 / 4 + 1 / 2), 3**-0.5 * (2 / 3 + 4 / 40)], atol=1e-6
    )


@pytest.mark.parametrize("design", [PLAIN, IMPROVED], ids=["plain", "improved"])
def test_a_detector_learns_and_is_exported_in_half_the_space(design):
    torch.manual_seed(0)
    model, batch = Yolo(design), np.random.default_rng(0).integers(0, 256, (2, 1, 64, 64), np.uint8)
    truth = torch.tensor([[[30.0, 34, 40, 40], [31, 33, 14, 14]], [[0] * 4] * 2])
    optimiser, losses = torch.optim.Adam(model.parameters(), 1e-3), []
    for _ in range(12):
        loss = detection_loss(
            *model.boxes_and_logits(torch.from_numpy(batch)), truth, (64, 64), focal=design.focal_eiou
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < 0.7 * losses[0]
    small = halved(whole := to_onnx(model, (1, 64, 64)))
    assert len(small) < 0.52 * len(whole)
    np.testing.assert_allclose(
        OnnxSession(small).run(batch), model(torch.from_numpy(batch)).detach(), rtol=0.02, atol=0.05
    )


def test_boxes_that_agree_are_one_detection():
    anchors = np.float32(
        [[10, 10, 20, 20, 0.8, 0], [11, 10, 20, 20, 0.8, 0], [14, 10, 20, 20, 0.7, 0], [60, 10, 8, 8, 0.5, 0.9]]
    )
    assert [each.box.tolist() for each in detections(anchors, 0, 0.3, 5)] == [[10.5, 10, 20, 20], [60, 10, 8, 8]]
    assert [len(detections(anchors, kind, 0.85, 5)) for kind in (0, 1)] == [0, 1]


def test_mean_average_precision():
    truth = np.float32([[[0, 0, 10, 10]]] * 2)
    outputs = np.float32([[[0, 0, 10, 10, 0.9], [50, 0, 10, 10, 0.8]], [[0, 0, 10, 7.2, 0.7], [0, 0, 1, 1, 0]]])
    # Right, wrong, and right up to an overlap of 0.7.
    both, one = (51 + 50 * 2 / 3) / 101, 51 / 101
    assert mean_average_precision(outputs, truth) == pytest.approx({"map_50": both, "map_50_95": (both + one) / 2})
    assert mean_average_precision(0 * outputs, truth) == {"map_50": 0, "map_50_95": 0}
