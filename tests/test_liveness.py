from dataclasses import replace
from datetime import timedelta
from random import Random

import numpy as np
import pytest

import irisdex
from eyes import jpeg, pixels, template
from irisdex.bench.liveness import pass_rates, rendered_answer
from irisdex.core import challenge as challenges
from irisdex.core.challenge import Challenge
from irisdex.core.errors import InvalidChallenge, TooManyFailures
from irisdex.core.records import PolicyChange
from irisdex.liveness.reflex import constrictions, in_step
from irisdex.rendering import Shot
from irisdex.rendering.video import encode, film, pupil_sizes
from servers import over_rest

SECONDS = np.arange(0, 15, 1 / 30)


def trace(flashes, seed):
    rng = np.random.default_rng(seed)
    return pupil_sizes(SECONDS, flashes, 0.5, rng) * rng.normal(1, 0.004, len(SECONDS))


def test_a_trace_passes_its_own_challenge_and_hardly_any_other():
    flashes = [Challenge.new(Random(seed)).flashes for seed in range(60)]
    traces = [trace(own, seed) for seed, own in enumerate(flashes)]
    passed = np.array([[in_step(SECONDS, sizes, each) for each in flashes] for sizes in traces])
    assert passed.diagonal().mean() >= 0.95
    assert passed[~np.eye(60, dtype=bool)].mean() <= 0.003


def test_a_pupil_that_never_rests_or_that_jumps_does_not_pass():
    for seed in range(200):
        flashes = Challenge.new(Random(seed)).flashes
        assert not in_step(SECONDS, 0.4 + 0.04 * np.sin(SECONDS * (4 + seed / 20)), flashes)
        lit = (np.abs(SECONDS[:, None] - np.array(flashes) - 0.7) < 0.35).any(1)
        assert not in_step(SECONDS, 0.5 - 0.1 * lit, flashes)


def test_a_constriction_is_found_with_its_time_and_depth():
    (found,) = constrictions(SECONDS, 0.5 - 0.15 * np.clip((SECONDS - 6) / 0.8, 0, 1))
    assert (found.seconds, found.depth) == pytest.approx((6.13, 0.3), abs=0.03)


def test_rendered_videos_pass_and_stills_loops_and_replays_do_not():
    rates = pass_rates(range(4))
    assert rates.live == 1
    assert max(rates.stills, rates.loops, rates.replays) <= 0.01


def test_a_gallery_can_require_liveness(gallery, backend):
    gallery.enroll("ada", jpeg(0))
    assert backend.set_policy(gallery.name, PolicyChange(require_liveness=True)).policy.require_liveness
    for result in (gallery.identify(jpeg(0)), gallery.verify("ada", template(0)), *gallery.identify_many([jpeg(0)])):
        assert (result.decision, result.liveness, result.reasons) == ("retake", "not_checked", ("liveness_required",))

    challenge = gallery.challenge()
    video = rendered_answer(0, challenge)
    result = gallery.verify("ada", video, challenge=challenge)
    assert (result.decision, result.liveness) == ("match", "passed")
    with pytest.raises(InvalidChallenge):
        gallery.identify(video, challenge=challenge.id)

    fresh = gallery.challenge()
    late = rendered_answer(0, replace(fresh, flashes=[flash + 0.8 for flash in fresh.flashes]))
    for result in (gallery.identify(late, challenge=fresh), gallery.identify(jpeg(0), challenge=gallery.challenge())):
        assert (result.decision, result.subject, result.score, result.liveness) == ("retake", None, None, "failed")
        assert result.reasons == ("not_live",)
    with pytest.raises(irisdex.InvalidArgument, match="one video"):
        gallery.identify(video, jpeg(0), challenge=gallery.challenge())


def test_a_challenge_expires_and_belongs_to_its_gallery(tmp_path, monkeypatch):
    with irisdex.open(tmp_path) as gallery, irisdex.open(tmp_path, "other", create=True) as other:
        wrong = [other.challenge(), "", "\0", "é"]
        monkeypatch.setattr(challenges, "LIFETIME", timedelta(seconds=-1))
        for challenge in (*wrong, gallery.challenge()):
            with pytest.raises(InvalidChallenge):
                gallery.identify(jpeg(0), challenge=challenge)


@pytest.mark.parametrize("trick", ["spliced in", "side by side"])
def test_a_photograph_gains_nothing_from_somebody_else_s_living_eye(tmp_path, trick):
    shot = Shot(width=240, height=180, radius=62, blur=0.7)
    with irisdex.open(tmp_path) as gallery:
        gallery.enroll("ada", jpeg(0))
        challenge = gallery.challenge()
        times = np.arange(0, challenge.seconds, 1 / 15)
        living = list(film(1, shot, times, pupil_sizes(times, challenge.flashes, 0.5, np.random.default_rng(0))))
        photograph = pixels(0, 1, width=240, height=180, radius=62, offset=(0, 0), blur=0.5, openness=1.2)
        frames = (
            [photograph] * 5 + living[5:] if trick == "spliced in" else [np.hstack([f, photograph]) for f in living]
        )
        result = gallery.identify(encode(frames, 15), challenge=challenge)
    assert (result.decision, result.liveness) == (
        ("retake", "failed") if trick == "spliced in" else ("no_match", "passed")
    )


@over_rest
def test_failed_challenges_lock_a_subject(gallery, backend):
    gallery.enroll("ada", jpeg(0))
    backend.set_policy(gallery.name, PolicyChange(max_failures=2))
    for _ in range(2):
        assert gallery.verify("ada", jpeg(0), challenge=gallery.challenge()).liveness == "failed"
    with pytest.raises(TooManyFailures):
        gallery.verify("ada", jpeg(0), challenge=gallery.challenge())
