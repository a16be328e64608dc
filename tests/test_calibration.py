"""The promised rate: cohorts, fusion, the tail, and a user's own camera."""

import csv
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import irisdex
from eyes import jpeg, random_template, save, template
from irisdex.core.errors import InvalidManifest
from irisdex.core.packing import pack_probes, stack
from irisdex.evaluation.camera import calibrate_camera
from irisdex.evaluation.decisions import promises
from irisdex.evaluation.trials import Labelled, Population
from irisdex.matching.cohort import LEAST_COHORT_EYES, Cohort, scale
from irisdex.matching.fusion import Bar, different_eyes
from irisdex.recipes import find_recipe
from irisdex.training.calibration import calibrate

SHIPPED = find_recipe("default").calibration


def synthetic(rng, smear=6, shared=0.0):
    """A code whose bits run in stretches, as real ones do. `shared` of it is a pattern that its camera lays on all."""
    bits = np.repeat(rng.integers(0, 256, (9, 128 // smear + 1), np.uint8), smear, 1)[:, :128]
    pattern = np.repeat(np.random.default_rng(99).integers(0, 256, (9, 32), np.uint8), 4, 1)
    code = np.where(rng.random(128) < shared, pattern, np.roll(bits, rng.integers(smear), 1))
    code[-1] = random_template(rng).planes[-1]
    return irisdex.Template("0" * 16, code.tobytes())


def strangers(count, seed=0, **camera):
    rng = np.random.default_rng(seed)
    return [Labelled(str(number), "left", synthetic(rng, **camera), str(number)) for number in range(count)]


@cache
def plain():
    return calibrate({"plain": strangers(400, smear=12)})


def test_a_tail_fitted_on_few_pairs_holds_on_many():
    calibration = calibrate({"camera": strangers(200, smear=12)})
    scores = irisdex.similarity(*([each.template for each in strangers(1500, seed, smear=12)] for seed in (1, 2)))
    assert calibration.measured_to > 1e-4
    for rate in (1e-2, 1e-3, 1e-4, 1e-5):
        assert (scores > calibration.threshold(rate)).mean() <= rate
    assert (scores > calibration.threshold(1e-2)).mean() > 1e-3


def test_a_cohort_keeps_the_promise_on_a_camera_that_breaks_the_margin():
    odd = Population(strangers(700, 3, smear=12, shared=0.3))
    admitted = {(each.setting, each.rate): each.admitted for each in promises(odd, plain())}
    assert admitted["gallery of 1", 1e-2] > 0.05
    assert admitted["gallery of all", 1e-2] <= 0.02


def test_a_recipe_calibrated_on_fewer_eyes_than_a_cohort_is_safe_in_a_large_gallery():
    few = [replace(image, subject=str(number // 8)) for number, image in enumerate(strangers(160, smear=12))]
    for promise in promises(Population(strangers(300, 1, smear=12)), calibrate({"camera": few})):
        assert promise.admitted <= 2 * max(promise.rate, 10 / promise.strangers)


def test_a_mate_in_the_cohort_does_not_count_against_a_probe():
    codes = stack([each.template for each in strangers(41, smear=12)])
    with_mate, without = (Cohort(part).probe_spreads(pack_probes(codes[:1]))[0] for part in (codes, codes[1:]))
    assert with_mate == pytest.approx(without)


def test_pictures_unlike_the_cohort_gain_no_more_than_the_margin():
    factors = scale(
        SHIPPED, np.float32([0.1, np.nan, 2 * SHIPPED.spread]), np.float32([0.1, np.nan, 2 * SHIPPED.spread])
    )
    assert factors == pytest.approx([SHIPPED.spread / SHIPPED.least_spread, 1, 0.5])
    assert factors[0] < 1.2


def test_a_gallery_normalises_once_it_has_enough_eyes_and_forgets_the_erased(gallery):
    def scores():
        found, checked = gallery.identify(template(0, 1)), gallery.verify("0", template(0, 1))
        assert (found.subject, found.score) == (checked.subject, checked.score)
        return found.score

    raw = irisdex.similarity([template(0, 1)], [template(0)])[0, 0]
    gallery.enroll_many((str(eye), jpeg(eye)) for eye in range(LEAST_COHORT_EYES - 1))
    assert scores() == pytest.approx(raw, abs=0.1)
    gallery.enroll("last", jpeg(99))
    cohort = Cohort(stack([template(eye) for eye in (*range(LEAST_COHORT_EYES - 1), 99)]))
    spreads = cohort.probe_spreads(pack_probes(stack([template(0, 1), template(0)])))
    assert scores() == pytest.approx(raw * scale(SHIPPED, *spreads[:, None])[0], rel=0.01)
    assert scores() != pytest.approx(raw, abs=0.1)
    gallery.erase("last")
    assert scores() == pytest.approx(raw, abs=0.1)


def weakened(original, reference, score):
    """`original` with bits flipped until it scores just under `score`."""
    code, rng = original.planes.copy(), np.random.default_rng(list(original.code))
    while irisdex.similarity([weak := irisdex.Template(original.recipe, code.tobytes())], [reference])[0, 0] > score:
        code[rng.integers(8), rng.integers(128)] = rng.integers(256)
    return weak


def test_two_weak_eyes_match_together_and_one_eye_twice_does_not(gallery):
    gallery.enroll("ada", left=jpeg(0), right=jpeg(1))
    short = gallery.verify("ada", template(0)).threshold - 0.3
    left, right = (weakened(template(eye, 1), template(eye), short) for eye in (0, 1))
    assert [gallery.verify("ada", eye).decision for eye in (left, right)] == ["no_match"] * 2
    assert gallery.verify("ada", left, right).decision == "match"
    assert gallery.identify(left, right, fpir=1e-6).decision == "match"
    again = weakened(template(0, 2), template(0), short)
    assert gallery.verify("ada", left=left, right=left).decision == "no_match"
    assert different_eyes([template(0), template(0, 1), template(0).mirrored(), again, right], SHIPPED) == [
        (first, 4) for first in range(4)
    ]


@pytest.mark.parametrize("samples", [2, 8])
def test_fusion_keeps_the_promise_when_a_stranger_s_two_scores_go_together(samples):
    rng, rate, trials = np.random.default_rng(0), 1e-2, 20_000
    exponents = np.arange(1, 24) / 4
    curve = np.quantile(rng.normal(6, 2, 10**7), 1 - 10**-exponents)
    calibration = replace(SHIPPED, exponents=tuple(exponents), thresholds=tuple(curve))
    common, own = rng.normal(0, 0.3**0.5, (trials, 1, 1)), rng.normal(0, 0.7**0.5, (trials, 2, samples))
    bar = Bar.at(calibration, "fmr", rate, 1, 2, samples, [(0, 1)])
    best = (6 + 2 * (common + own)).max(2)
    fused = np.array([bar.fused([{0: first}, {0: second}], {0: samples})[0] for first, second in best.tolist()])
    assert rate / 4 < (fused > bar.threshold).mean() <= rate
    assert (fused > best.max(1)).any()


@pytest.mark.parametrize("shared", [0, 0.3])
def test_a_camera_s_own_calibration_holds_on_other_people(shared):
    report = calibrate_camera(strangers(120, 1, smear=12, shared=shared), plain())
    assert (report.suspects, report.people) == ([], 120)
    assert 1e-3 < report.supported_rate < 1e-2
    for promise in promises(Population(strangers(600, 2, smear=12, shared=shared)), report.calibration):
        assert promise.rate * promise.strangers < 10 or promise.admitted <= 2 * promise.rate


def manifest(folder, rows):
    with (folder / "camera.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "subject", "eye")])
        for subject, side, eye, shot in rows:
            csv.writer(file).writerow((save(folder / f"{eye}-{shot}.jpg", jpeg(eye, shot)).name, subject, side))
    return folder / "camera.csv"


ROWS = [(f"p{eye}", "left", eye, shot) for eye in range(20) for shot in range(3)]


def test_calibration_is_applied_to_a_gallery_and_undone(gallery, tmp_path):
    gallery.enroll("ada", jpeg(0))
    before, listed = gallery.verify("ada", jpeg(0, 1)).threshold, manifest(tmp_path, ROWS)
    assert gallery.calibrate(listed, apply=False).suspects == []
    assert gallery.info().calibrated_on == "recipe"
    report = gallery.calibrate(listed)
    result = gallery.verify("ada", jpeg(0, 1))
    assert (result.decision, gallery.info().calibrated_on) == ("match", "camera")
    assert before != result.threshold == pytest.approx(report.calibration.threshold(1e-6), rel=0.02)
    assert gallery.verify("ada", jpeg(0, 1), fmr=1e-3).rate.basis == "extrapolated"
    assert gallery.reset_calibration().calibrated_on == "recipe"
    assert gallery.verify("ada", jpeg(0, 1)).threshold == before


def test_a_wrong_calibration_is_refused(gallery, backend):
    recipe = gallery.info().recipe
    with pytest.raises(irisdex.RecipeMismatch):
        backend.set_calibration(gallery.name, "f" * 16, SHIPPED)
    for change in ({"thresholds": SHIPPED.thresholds[::-1]}, {"thresholds": ()}, {"spread": 0}, {"exponents": (1,)}):
        with pytest.raises(irisdex.InvalidArgument):
            backend.set_calibration(gallery.name, recipe, replace(SHIPPED, **change))


def test_label_errors_are_named_and_do_not_raise_the_thresholds(command, tmp_path):
    (clean,) = command("calibrate", manifest(tmp_path, ROWS), "--dry-run", "--json").rows
    wrong = [("copy", "left", 0, 3), ("p1", "right", 1, 3), ("p2", "left", 50, 0)]
    (report,) = command("calibrate", manifest(tmp_path, ROWS + wrong), "--json").rows
    found = {suspect["input"]: suspect["kind"] for suspect in report["suspects"]}
    assert (found["0-3.jpg"], found["1-3.jpg"], found["50-0.jpg"]) == ("two_subjects", "other_eye", "no_mate")
    assert {name[:2] for name in found} == {"0-", "1-", "50"}
    assert report["calibration"]["thresholds"] == pytest.approx(clean["calibration"]["thresholds"], rel=0.04)
    assert (clean["applied"], report["applied"]) == (False, True)
    assert "calibrated on its camera" in command("gallery", "show").stdout
    assert "support a false match rate down to" in command("calibrate", "camera.csv").stdout


def test_a_sample_that_cannot_be_trusted_changes_nothing(tmp_path):
    with irisdex.open(tmp_path / "store") as gallery:
        for rows, cause in [
            (ROWS[:12], "4 people"),
            (ROWS[::3], "190 pairs"),
            ([(f"{subject}-{shot}", side, eye, shot) for subject, side, eye, shot in ROWS], "two subjects"),
        ]:
            with pytest.raises(InvalidManifest, match=cause):
                gallery.calibrate(manifest(tmp_path, rows))
        assert gallery.info().calibrated_on == "recipe"
