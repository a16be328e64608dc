"""What the papers' recipes promise, on the dev lists in IRISDEX_DATA."""

import cv2
import numpy as np
import pytest

import irisdex
from eyes import FAULTS, usable_templates
from irisdex.evaluation.decisions import promises
from irisdex.evaluation.sample import labelled_templates
from irisdex.evaluation.trials import Population
from irisdex.recipes import find_recipe
from irisdex.wiring.stages import named_ingest
from research import entries
from test_papers import reproduced

pytestmark = [pytest.mark.usefixtures("research_data"), pytest.mark.timeout(1800)]
both_recipes = pytest.mark.parametrize("recipe", ["yolo-lbp", "keye"])


def test_the_yolo_paper(command, research_data, tmp_path):
    tables, _ = reproduced(command, "yolo-lbp", research_data, tmp_path)
    assert tables["authentication"]["recipe yolo-lbp"]["EER %"] <= 2.8
    assert tables["authentication"]["improved LBP, SHA-256 digests"]["EER %"] == pytest.approx(50, abs=3)


def test_the_keye_paper(command, research_data, tmp_path):
    tables, _ = reproduced(command, "keye", research_data, tmp_path, "--effort", 0.1)
    assert tables["segmentation"]["recipe keye"]["Dice"] >= 0.9
    assert tables["recognition-upol"]["split, then augmented"]["accuracy %"] >= 96
    gallery = tables["strangers"]["recipe keye, at FPIR 0.05"]
    assert gallery["identified"] >= 16
    assert gallery["strangers accepted"] <= 3


@both_recipes
@pytest.mark.parametrize("camera", ["thousand", "mmu1", "upol", "utiris"])
def test_the_promised_rate_holds(recipe, camera):
    images, _ = labelled_templates(entries(camera)[:450], named_ingest(recipe)[1])
    kept = promises(Population(images), find_recipe(recipe).calibration)
    assert kept
    assert [each for each in kept if each.admitted > max(2 * each.rate, 3 / each.strangers)] == []


@both_recipes
@pytest.mark.parametrize("fault", FAULTS)
def test_strangers_who_share_a_fault_do_not_match(recipe, fault):
    one_each = list({entry.subject: entry.path for entry in entries("thousand")}.values())[:50]
    spoilt = usable_templates((FAULTS[fault](cv2.imread(path, cv2.IMREAD_GRAYSCALE)) for path in one_each), recipe)
    strangers = irisdex.similarity(spoilt, spoilt)[np.triu_indices(len(spoilt), 1)]
    assert not (strangers > find_recipe(recipe).calibration.threshold(1e-6)).any()
