import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import irisdex
from eyes import FAULTS, blink, jpeg, pixels, template, usable_templates, with_mask
from irisdex.core.capture import Frame
from irisdex.core.geometry import Ellipse, Window
from irisdex.imaging import blobs, cut
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.localization.localizer import MomentLocalizer
from irisdex.recipes import find_recipe
from irisdex.rendering import Shot, render_eye
from irisdex.segmentation.segmenter import UNetSegmenter
from servers import each_recipe


def discs(noise=0, radius=110):
    picture = np.full((480, 640), 200, np.uint8)
    cv2.circle(picture, (320, 240), radius, 110, -1, cv2.LINE_AA)
    cv2.circle(picture, (320, 240), radius // 3, 15, -1, cv2.LINE_AA)
    return (picture + np.random.default_rng(0).normal(0, noise, picture.shape)).clip(0, 255).astype(np.uint8)


NOT_EYES = {
    "black": np.zeros((480, 640), np.uint8),
    "white": np.full((480, 640), 255, np.uint8),
    "noise": np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8),
    "stripes": np.tile((np.arange(640) // 16 % 2 * 255).astype(np.uint8), (480, 1)),
    "gradient": np.tile(np.linspace(0, 255, 640).astype(np.uint8), (480, 1)),
    "discs": discs(),
    "small discs": discs(radius=60),
    "grainy discs": discs(noise=6),
    "blink": blink(),
    "one pixel": np.zeros((1, 1), np.uint8),
    "one row": np.zeros((1, 50_000), np.uint8),
    "far away": cv2.resize(pixels(0), (80, 60), interpolation=cv2.INTER_AREA),
    "out of focus": cv2.GaussianBlur(pixels(0), (0, 0), 14),
}


@pytest.mark.parametrize("name", NOT_EYES)
def test_what_is_no_usable_eye_gives_retake(name):
    with pytest.raises(irisdex.UnusableCapture) as raised:
        irisdex.extract(NOT_EYES[name])
    assert pickle.loads(pickle.dumps(raised.value)).reasons == raised.value.reasons != ()
    for other in (NOT_EYES[name], jpeg(0)):
        result = irisdex.compare(NOT_EYES[name], other)
        assert (result.decision, result.reasons, bool(result)) == ("retake", raised.value.reasons, False)


@pytest.mark.parametrize(
    "changes",
    [
        {"rotation": 15},
        {"dilation": 0.6},
        {"blur": 2.0},
        {"openness": 0.62},
        {"gaze": (22, 0)},
        {"glasses": True},
        {"colour": True},
    ],
    ids=str,
)
def test_an_eye_is_recognised_through_changes(changes):
    assert irisdex.compare(pixels(1, 1, **changes), pixels(1, 0, rotation=0)).decision == "match"
    assert irisdex.compare(pixels(1, 1, **changes), pixels(2, 1, **changes)).decision == "no_match"


@each_recipe
@pytest.mark.parametrize("fault", FAULTS)
def test_strangers_who_share_a_fault_do_not_match(fault, recipe):
    spoilt = usable_templates((FAULTS[fault](pixels(eye)) for eye in range(16)), recipe)
    strangers = irisdex.similarity(spoilt, spoilt)[~np.eye(len(spoilt), dtype=bool)]
    assert not (strangers > find_recipe(recipe).calibration.threshold(1e-4)).any()


@pytest.mark.parametrize("zoom", [0.4, 0.7, 2, 3.5])
def test_any_scale_matches(zoom):
    resized = cv2.resize(
        pixels(3, 1), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )
    assert irisdex.compare(resized, jpeg(3)).decision == "match"


@pytest.mark.parametrize(("height", "width"), [(1080, 1920), (3000, 4000), (500, 5000)])
def test_a_small_eye_in_a_large_frame_is_found(height, width):
    canvas = np.full((height, width), pixels(3, 1).mean(), np.uint8)
    canvas[-490:-10, -700:-60] = pixels(3, 1)
    assert irisdex.compare(canvas, jpeg(3)).decision == "match"


@pytest.mark.parametrize("offset", [(-1, 0), (1, 0), (0, -1), (0, 1), (1, 1)], ids=str)
def test_an_iris_over_the_edge_matches_or_asks_for_a_retake(offset):
    for inside, allowed in ((80, {"match"}), (20, {"match", "retake"}), (-60, {"retake"})):
        shifted = pixels(4, 1, radius=100, offset=(offset[0] * (320 - inside), offset[1] * (240 - inside)))
        assert irisdex.compare(shifted, jpeg(4)).decision in allowed


def test_boundaries_are_found_closely():
    segmenter = UNetSegmenter(OnnxSession(find_recipe("default").models["segmenter"]))
    errors = []
    for seed in range(8):
        eye = render_eye(seed, Shot.typical(seed))
        found, truth = MomentLocalizer().localize(segmenter.segment(Frame(eye.pixels))[0]), eye.boundaries
        pairs = ((found.pupil, truth.pupil), (found.iris, truth.iris))
        errors.append([(a.distance_to(b), abs(a.radius - b.radius)) for a, b in pairs])
    assert (np.mean(errors, 0) < [[0.6, 0.8], [2.0, 1.5]]).all()


@given(st.floats(40, 80), st.floats(40, 80), st.floats(12, 30), st.floats(-3, 3), st.floats(12, 30))
def test_moments_recover_an_ellipse_between_pixels(x, y, xx, xy, yy):
    truth = Ellipse(x, y, xx, xy, yy)
    grid = np.stack(np.meshgrid(np.arange(128) - x, np.arange(128) - y), -1)
    inward = (1 - np.linalg.norm(grid @ np.linalg.inv(truth.stretch), axis=-1)) * truth.radius
    (found,) = blobs(np.rint(255 * np.clip(inward + 0.5, 0, 1)).astype(np.uint8))
    assert found.distance_to(truth) < 0.05
    np.testing.assert_allclose(found.stretch, truth.stretch, atol=0.1)


@given(st.integers(-300, 300), st.integers(-300, 300), st.integers(8, 900))
def test_a_cut_shows_what_its_window_says(left, top, side):
    window, ramp = Window(left, top, side), np.tile(np.arange(250, dtype=np.uint8), (200, 1))
    x = window.to_frame(64)[0] @ [np.arange(64), np.zeros(64), np.ones(64)]
    inside = (x > max(left, 0) + side / 64) & (x < min(left + side, 250) - 2 * side / 64 - 1)
    np.testing.assert_allclose(cut(ramp, window, 64)[0][inside], x[inside], atol=1.01)


def test_the_renderer_repeats_itself():
    shot = replace(Shot.typical(5), colour=True, glasses=True)
    np.testing.assert_array_equal(render_eye(5, shot).pixels, render_eye(5, shot).pixels)


def test_compare_is_symmetric_and_says_which_rate_applied():
    one, other = irisdex.compare(jpeg(0), template(0, 1)), irisdex.compare(template(0, 1), jpeg(0))
    assert one == other
    assert (one.decision, one.subject, one.liveness) == ("match", None, "not_checked")
    assert (one.rate.kind, one.rate.value, one.rate.basis) == ("fmr", 1e-6, "extrapolated")
    loose = irisdex.compare(jpeg(0), jpeg(0, 1), fmr=1e-3)
    assert loose.threshold < one.threshold
    assert loose.rate.basis == "measured"


@pytest.mark.parametrize("rate", [0, 1, -1e-3, 1e-30, float("nan"), "1e-3", True])
def test_a_wrong_rate_is_refused(rate):
    with pytest.raises(irisdex.InvalidArgument, match="fmr"):
        irisdex.compare(jpeg(0), jpeg(0), fmr=rate)


def test_halves_that_do_not_overlap_give_retake():
    result = irisdex.compare(with_mask(template(0), np.arange(10, 54)), with_mask(template(0), np.arange(74, 118)))
    assert (result.decision, result.reasons) == ("retake", ("too_little_overlap",))


def test_another_recipes_template_is_never_compared():
    foreign = replace(template(0), recipe="f" * 16)
    for other in (foreign, template(0), jpeg(0)):
        with pytest.raises(irisdex.RecipeMismatch):
            irisdex.compare(foreign, other)


def test_a_template_survives_as_bytes_and_hides_its_code():
    data = template(0).to_bytes()
    assert irisdex.Template.from_bytes(data) == template(0)
    assert len(repr(template(0))) < 50
    for damaged in (data[:-1], data + b"x", b"x" + data[1:], b""):
        with pytest.raises(irisdex.InvalidArgument):
            irisdex.Template.from_bytes(damaged)
