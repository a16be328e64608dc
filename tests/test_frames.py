"""Eyes anywhere in a picture: small, in pairs, in a portrait, and in a mirror."""

from functools import cache

import cv2
import numpy as np
import pytest

import irisdex
from eyes import blink, encoded, jpeg, pixels
from irisdex.rendering import Shot, render_eye


def both(right, left, shot=0):
    return np.hstack([pixels(right, shot), pixels(left, shot)])


@cache
def portrait(*eyes, radius=42, shot=0):
    """Twelve megapixels: a face, with hair, nostrils and a mouth, before a cluttered wall."""
    rng = np.random.default_rng(shot)
    picture = cv2.resize(rng.integers(40, 220, (40, 30), np.uint8), (3000, 4000), interpolation=cv2.INTER_NEAREST)
    for index, eye in enumerate(eyes):
        x, y = 900 + 11 * radius * index, 1700
        if index % 2 == 0:
            middle = x + round(5.5 * radius)
            cv2.ellipse(picture, (middle, y), (13 * radius, 19 * radius), 0, 0, 360, 25, -1)
            cv2.ellipse(picture, (middle, y + 2 * radius), (11 * radius, 16 * radius), 0, 0, 360, 165, -1)
            cv2.ellipse(picture, (middle, y + 12 * radius), (4 * radius, radius), 0, 0, 360, 90, -1)
            for side in (-1, 1):
                cv2.circle(picture, (middle + round(1.5 * side * radius), y + 7 * radius), radius // 2, 30, -1)
        patch = render_eye(eye, Shot(seed=shot, width=7 * radius, height=6 * radius, radius=radius, blur=0.5)).pixels
        picture[y - 3 * radius :, x - 7 * radius // 2 :][: 6 * radius, : 7 * radius] = patch
    return encoded(picture, "JPEG", quality=92)


@pytest.mark.parametrize("frame", [lambda: both(0, 1), lambda: portrait(0, 1)], ids=["scanner", "portrait"])
def test_both_eyes_of_one_frame_are_enrolled_with_their_sides(gallery, frame):
    assert gallery.enroll("ada", frame()).added == 2
    assert gallery.subject("ada").samples == {"left": 1, "right": 1}
    for side, eye in (("right", 0), ("left", 1)):
        result = gallery.identify(**{side: jpeg(eye, 1)})
        assert (result.subject, result.swapped, result.mirrored) == ("ada", False, False)
    assert gallery.enroll("ada", frame()).added == 0
    assert gallery.identify(both(2, 3)).decision == "no_match"


def test_a_side_picks_one_eye_of_two():
    assert irisdex.compare(irisdex.extract(both(0, 1), eye="right"), jpeg(0, 1))
    assert irisdex.compare(irisdex.extract(both(0, 1), eye="left"), jpeg(1, 1))
    assert [eye.side for eye in irisdex.quality(np.hstack([pixels(0), pixels(1, openness=0)])).eyes] == ["unknown"]


def test_a_small_iris_is_read_from_the_file_s_own_pixels():
    radii = [eye.measures.iris_radius for eye in irisdex.quality(portrait(0, 1)).eyes]
    assert radii == pytest.approx([42, 42], abs=2)
    assert irisdex.compare(portrait(0, 1), portrait(0, 1, shot=1)).decision == "match"
    assert irisdex.compare(portrait(0, 1), portrait(2, 3)).decision == "no_match"


def test_an_iris_may_fill_the_picture():
    tight = pixels(0, 1, width=1000, height=1000, radius=490, offset=(0, 0), blur=3)
    assert irisdex.compare(tight, jpeg(0)).decision == "match"


def test_two_people_in_one_picture_are_never_enrolled_as_one(gallery):
    for crowd in (portrait(0, 1, 2, 3), np.hstack([pixels(0), np.full((480, 2000), 150, np.uint8), pixels(2)])):
        assert gallery.enroll("ada", crowd).reasons == ("several_people",)
        assert gallery.identify(crowd).decision == "retake"


def test_a_mirrored_selfie_is_recognised_as_one(gallery):
    gallery.enroll("ada", right=jpeg(0), left=jpeg(1))
    for selfie in (pixels(0, 1)[:, ::-1], both(0, 1, 1)[:, ::-1]):
        for result in (gallery.identify(selfie), gallery.verify("ada", selfie), irisdex.compare(selfie, jpeg(0))):
            assert (result.decision, result.mirrored) == ("match", True)
            assert result.score > result.threshold
    stranger = gallery.identify(pixels(2)[:, ::-1])
    assert (stranger.decision, stranger.mirrored) == ("no_match", False)
    with pytest.raises(irisdex.ConflictingEye, match="mirror image"):
        gallery.enroll("ada", pixels(1, 2)[:, ::-1])


def test_swapped_sides_are_recognised_as_such(gallery):
    gallery.enroll("ada", right=jpeg(0), left=jpeg(1))
    for result in (gallery.identify(left=jpeg(0, 1), right=blink()), gallery.verify("ada", right=jpeg(1, 1))):
        assert (result.subject, result.swapped) == ("ada", True)
    with pytest.raises(irisdex.ConflictingEye, match="swapped"):
        gallery.enroll("ada", left=jpeg(0, 1), right=jpeg(1, 1))
    with pytest.raises(irisdex.DuplicateEye):
        gallery.enroll("eve", left=jpeg(0, 1), right=jpeg(1, 1))


def test_the_template_of_a_mirror_image_is_the_mirrored_template():
    direct, derived = irisdex.extract(pixels(0)[:, ::-1]), irisdex.extract(pixels(0)).mirrored()
    assert irisdex.similarity([direct], [derived])[0, 0] > 0.8 * irisdex.similarity([direct], [direct])[0, 0]
    assert derived.mirrored() == irisdex.extract(pixels(0))
