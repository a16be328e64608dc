import cv2
import numpy as np
import pytest

import irisdex
from eyes import blink, jpeg, pixels, save


def glaring():
    picture = pixels(0, offset=(0, 0), radius=100).copy()
    return cv2.circle(picture, (380, 270), 55, 255, -1)


def test_the_measures_follow_the_picture():
    def measures(**changes):
        return (
            irisdex.quality(pixels(0, **{"offset": (0, 0), "radius": 100, "gaze": (0, 0)} | changes)).eyes[0].measures
        )

    clear = measures(dilation=0.4, openness=1.3)
    assert (clear.iris_radius, clear.pupil_dilation) == pytest.approx((100, 40), abs=2)
    assert min(clear.usable_iris_area, clear.pupil_boundary_circularity, clear.iris_pupil_concentricity) > 90
    assert (clear.margin_adequacy, clear.grey_scale_utilisation > 5) == (100, True)
    assert clear.iris_sclera_contrast > 5
    assert clear.iris_pupil_contrast > 30
    assert measures(openness=0.55).usable_iris_area < 70
    assert measures(offset=(190, 0)).margin_adequacy == pytest.approx(50, abs=5)
    assert measures(blur=5).sharpness < clear.sharpness / 2
    assert measures(gaze=(35, 0)).pupil_boundary_circularity < clear.pupil_boundary_circularity - 3


@pytest.mark.parametrize(
    ("picture", "reason", "advice"),
    [
        (lambda: pixels(0, radius=34, width=240, height=180, offset=(0, 0), blur=0.5), "iris_too_small", "move closer"),
        (lambda: pixels(0, openness=0.36), "iris_hidden", "open the eye"),
        (lambda: pixels(0, blur=5), "blurred", "hold still"),
        (glaring, "glare", "avoid glare"),
        (
            lambda: np.uint8(pixels(0) / 20 + np.random.default_rng(0).uniform(0, 4, (480, 640))),
            "too_dark",
            "add light",
        ),
        (lambda: pixels(0, offset=(265, 0), radius=100), "off_centre", "centre the eye"),
        (lambda: pixels(0, gaze=(45, 0)), "looking_away", "look into"),
    ],
)
def test_a_fault_lowers_the_score_and_gets_its_advice(picture, reason, advice):
    good, faulty = irisdex.quality(pixels(0)), irisdex.quality(picture())
    assert (good.decision, good.fit_to_enrol, good.advice) == ("usable", True, ())
    assert reason in faulty.reasons
    assert advice in " ".join(faulty.advice)
    assert 0 <= faulty.score < good.score <= 100


def test_the_gate_for_enrolment_is_stricter_than_for_a_probe(tmp_path):
    series = (pixels(0, 1, blur=blur) for blur in np.arange(2, 9, 0.1))
    weak = next(picture for picture in series if not irisdex.quality(picture).fit_to_enrol)
    assert irisdex.quality(weak).decision == "usable"
    with irisdex.open(tmp_path) as gallery:
        assert gallery.enroll("ada", weak).reasons == ("blurred",)
        assert gallery.identify(weak).decision == "no_match"


def test_the_command_reports_each_input(command, tmp_path):
    for name, data in (("good.jpg", jpeg(0)), ("blink.jpg", blink()), ("bad.jpg", b"junk")):
        save(tmp_path / name, data)
    good, shut, bad = command("quality", "good.jpg", "blink.jpg", "bad.jpg", "--json", status=1).rows
    assert (good["input"], good["decision"], good["score"]) == ("good.jpg", "usable", irisdex.quality(jpeg(0)).score)
    assert (shut["decision"], shut["score"], bad["error"]["code"]) == ("retake", 0, "invalid_image")
    assert "iris radius" in command("quality", "good.jpg", "--measures").stdout
