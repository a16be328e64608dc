"""The papers' experiments, on a few rendered eyes that stand in for the research sets."""

import json
from dataclasses import replace

import numpy as np
import pytest

import irisdex
from eyes import encoded, jpeg, save
from irisdex.papers.detectors import Detectors
from irisdex.papers.study import Study
from irisdex.papers.unets import POLISHED, UNets
from irisdex.recipes import find_recipe, save_recipe
from irisdex.rendering import Shot, render_eye
from irisdex.training.keye.projections import code_model, features_model


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    rows = {"thousand": [], "upol": [], "oz": []}
    for eye in range(3):
        for shot in range(4):
            rows["thousand"].append(f"{save(folder / f'{eye}-{shot}.jpg', jpeg(eye, shot))},{eye},")
        for shot in range(3):
            image = jpeg(eye, shot, colour=True, openness=1.2, dilation=0.35)
            rows["upol"].append(f"{save(folder / f'c{eye}-{shot}.jpg', image)},{eye},")
        drawn = render_eye(eye, Shot.typical(eye, colour=True))
        image, mask = (
            save(folder / f"r{eye}{end}.png", encoded(each)) for end, each in (("", drawn.pixels), ("m", drawn.visible))
        )
        rows["oz"].append(f"{image},,{mask}")
    for camera in ("thousand", "upol", "oz", "lamp", "interval", "iitd"):
        for split in ("train", "dev"):
            (folder / f"{camera}-{split}.csv").write_text(
                "\n".join(["path,subject,mask", *rows.get(camera, rows["thousand"])])
            )
    return folder


def reproduced(command, paper, data, out, *options):
    printed = command("reproduce", paper, "--data", data, "--out", out, "--no-training", "--json", *options).rows
    assert printed == json.loads((out / "tables.json").read_text())
    assert all(table["title"] in (out / "tables.md").read_text() for table in printed)
    tables = {table["name"]: {next(iter(row.values())): row for row in table["rows"]} for table in printed}
    return tables, {path.stem for path in out.glob("*.png") if path.stat().st_size > 5000}


def test_the_yolo_paper(command, data, tmp_path):
    tables, plots = reproduced(command, "yolo-lbp", data, tmp_path / "out", "--effort", 0.02)
    assert plots == {"distances", "far-frr", "roc", "confusion"}
    assert tables["detection"]["plain"]["GFLOPs at 640"] == pytest.approx(13, abs=0.3)
    assert tables["detection"]["the recipe's"]["mAP@0.5 %"] > 95
    errors = {name: row["EER %"] for name, row in tables["authentication"].items()}
    assert (
        errors["recipe yolo-lbp"] == errors["improved LBP, mask and rotation"] == 0 < errors["improved LBP, as written"]
    )
    assert errors["improved LBP, SHA-256 digests"] > 30
    assert tables["identification"]["recipe yolo-lbp"]["correct %"] == 100
    assert set(tables["time"]) == {"yolo-lbp", "default"}


def test_the_keye_paper(command, data, tmp_path, own_home):
    tables, plots = reproduced(command, "keye", data, tmp_path / "out", "--effort", 0.02)
    assert plots == {"scores", "far-frr", "roc"} | {
        f"{plot}-{camera}" for plot in ("head-curves", "confusion") for camera in ("upol", "thousand")
    }
    assert tables["segmentation"]["recipe keye"]["Dice"] > 0.9
    assert tables["recognition-upol"]["split, then augmented"]["accuracy %"] > 85
    strangers = tables["strangers"]
    assert strangers["the softmax, as in the paper"]["strangers accepted %"] == 100
    assert (
        strangers["recipe keye, at FPIR 0.05"]["identified"],
        strangers["recipe keye, at FPIR 0.05"]["strangers accepted"],
    ) == (2, 0)
    assert not list(own_home.rglob("*.key"))


def test_their_training_runs_and_is_not_done_twice(data, tmp_path):
    study = Study(data, tmp_path, effort=1e-6)
    for train in (lambda: Detectors(study).finished(), lambda: UNets(study, 2).trained(POLISHED)):
        (model, history), (again, same) = train(), train()
        assert history == same
        assert all(np.isfinite(list(point.values())).all() for point in history)
        assert all(
            (a == b).all() for a, b in zip(model.state_dict().values(), again.state_dict().values(), strict=True)
        )


def test_projections_fitted_afresh_tell_eyes_apart(data, tmp_path):
    photos, shipped = Study(data, tmp_path).photos("thousand", "train"), find_recipe("keye")
    models = {"densenet-maps": code_model(photos), "densenet": features_model(photos[:3])}
    save_recipe(replace(shipped, models={**shipped.models, **models}), tmp_path)
    probe, mate, stranger = (irisdex.extract(jpeg(*each), recipe=tmp_path) for each in ((5, 0), (5, 1), (6, 0)))
    same, other = irisdex.similarity([probe], [mate, stranger])[0]
    assert (same > 2 * other, len(probe.features)) == (True, len(irisdex.extract(jpeg(5), recipe="keye").features))
