"""The accuracy that is promised, on the dev lists in IRISDEX_DATA."""

import csv
from collections import Counter

import cv2
import numpy as np
import pytest

import irisdex
import research
from eyes import FAULTS, usable_templates
from irisdex.evaluation.camera import calibrate_camera
from irisdex.evaluation.decisions import promises
from irisdex.evaluation.report import Evaluation
from irisdex.evaluation.trials import Population
from research import CAMERAS, RECIPE, entries, images

pytestmark = pytest.mark.usefixtures("research_data")


def test_thousand():
    report = Evaluation(images("thousand"), RECIPE).report()
    assert report.eer <= 0.002
    assert (report.fnmr_at_fmr[-1].rate, report.both_eyes.fnir_at_fpir[-1].rate) == (1e-6, 1e-3)
    assert report.fnmr_at_fmr[-1].missed <= 0.012
    assert report.both_eyes.fnir_at_fpir[-1].missed <= 0.002


@pytest.mark.parametrize(
    ("camera", "most"), [("lamp", 0.015), ("mmu1", 0.013), ("interval", 2 / 1740), ("iitd", 2 / 951)]
)
def test_other_infrared_cameras(camera, most):
    (point,) = (point for point in Evaluation(images(camera), RECIPE).report().fnmr_at_fmr if point.rate == 1e-4)
    assert point.missed <= most


@pytest.mark.parametrize(("camera", "most"), [("upol", 1), ("utiris", 4)])
def test_visible_light(camera, most):
    population = Population(images(camera))
    assert population.usable.all()
    assert (population.genuine_pairs().scores <= population.impostor_pairs().scores.max()).sum() <= most


@pytest.mark.parametrize(("camera", "least"), [("interval", 0.95), ("iitd", 0.945), ("mmu1", 0.89), ("oz", 0.81)])
def test_masks(command, research_data, camera, least):
    assert command("evaluate", research_data / f"{camera}-dev.csv", "--json").rows[0]["mask_iou"] >= least


@pytest.mark.parametrize("left_out", [False, True])
@pytest.mark.parametrize("camera", CAMERAS)
def test_the_promised_rate_holds(camera, left_out):
    kept = research.kept(camera, left_out=left_out)
    assert kept
    assert [each for each in kept if each.admitted > 2 * each.rate] == []


def test_a_tail_fitted_on_few_people_holds_on_the_rest():
    assert research.tail_checks().max() <= 2


@pytest.mark.parametrize("camera", ["thousand", "interval", "iitd", "mmu1"])
def test_a_calibration_on_twenty_people_holds_on_others(camera):
    few = set(list(dict.fromkeys(image.subject for image in images(camera)))[:20])
    report = calibrate_camera([image for image in images(camera) if image.subject in few], RECIPE.calibration)
    for each in promises(
        Population([image for image in images(camera) if image.subject not in few]), report.calibration
    ):
        assert each.rate * each.strangers < 10 or each.admitted <= 2 * each.rate


def test_a_real_gallery_identifies_its_people_and_keeps_its_promise(command, tmp_path):
    known = set(sorted({entry.subject for entry in entries("thousand")})[::2])
    first = {(entry.subject, entry.side): entry for entry in reversed(entries("thousand")) if entry.subject in known}
    with (tmp_path / "enrol.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "subject", "eye"), *((e.path, e.subject, e.side) for e in first.values())])
    enrolled = command("enroll", "--from", "enrol.csv", "--store", "store", "--json").rows
    assert [row["decision"] for row in enrolled] == ["enrolled"] * 200
    used, eyes = {entry.input for entry in first.values()}, {}
    for image in (image for image in images("thousand") if image.template and image.input not in used):
        eyes.setdefault(image.subject, {}).setdefault(image.side, []).append(image.template)
    one = [(subject, each) for subject, sides in eyes.items() for own in sides.values() for each in own]
    two = [(subject, pair) for subject, sides in eyes.items() for pair in zip(*sides.values(), strict=False)]
    with irisdex.open(tmp_path / "store") as gallery:
        for fpir in (1e-2, 1e-3):
            singly = zip(one, gallery.identify_many((each for _, each in one), fpir=fpir), strict=True)
            jointly = (((subject, pair), gallery.identify(*pair, fpir=fpir)) for subject, pair in two)
            for results, most_missed in ((list(singly), 0.01), (list(jointly), 0.002)):
                missed = np.mean([result.subject != subject for (subject, _), result in results if subject in known])
                admitted = np.mean([bool(result.matches) for (subject, _), result in results if subject not in known])
                print(f"FPIR {fpir}: {len(results)} searches, missed {missed:.2%}, admitted {admitted:.2%}")
                assert fpir > 1e-3 or missed <= most_missed  # A looser rate turns more matches into reviews.
                assert admitted <= 2 * fpir


@pytest.mark.parametrize("fault", FAULTS)
def test_the_rate_holds_between_strangers_who_share_a_fault(fault):
    one_each = {entry.subject: entry.path for entry in entries("thousand")}
    spoilt = usable_templates(FAULTS[fault](cv2.imread(path, cv2.IMREAD_GRAYSCALE)) for path in one_each.values())
    strangers = irisdex.similarity(spoilt, spoilt)[np.triu_indices(len(spoilt), 1)]
    assert (strangers > RECIPE.calibration.threshold(1e-3)).sum() <= 1e-3 * len(strangers)
    assert not (strangers > RECIPE.calibration.threshold(1e-6)).any()


def test_deduplication_finds_the_pairs_of_one_eye_with_the_labels_hidden():
    eye = {str(entry.path): (entry.subject, entry.side) for entry in entries("thousand")}
    found = irisdex.dedupe(list(eye))
    right = sum(eye[pair.first] == eye[pair.second] for pair in found.pairs)
    wanted = sum(count * (count - 1) // 2 for count in Counter(eye.values()).values())
    mixed = [cluster for cluster in found.clusters if len({eye[member] for member in cluster}) > 1]
    print(f"{right} of {wanted} pairs, {len(found.pairs) - right} false, {len(found.clusters)} clusters")
    assert right >= 0.98 * wanted
    assert len(found.pairs) - right <= 10
    assert not mixed
