"""The accuracy that is promised, on the dev lists in IRISDEX_DATA."""

import csv

import cv2
import numpy as np
import pytest

import irisdex
from eyes import FAULTS, usable_templates
from irisdex.manifest import read_entries
from irisdex.recipes import find_recipe


@pytest.mark.parametrize(
    ("camera", "most_eer"), [("thousand", 0.005), ("lamp", 0.005), ("interval", 0.001), ("iitd", 0.001), ("mmu1", 0.01)]
)
def test_error_rates(command, research_data, camera, most_eer):
    (report,) = command("evaluate", research_data / f"{camera}-dev.csv", "--json").rows
    points = {point["rate"]: point for point in report["fnmr_at_fmr"]}
    assert report["eer"] <= most_eer
    assert all(points[rate]["default_admitted"] <= rate for rate in (1e-2, 1e-3, 1e-4))
    if camera == "thousand":
        assert points[1e-6]["missed"] <= 0.04


def test_two_hundred_eyes_are_identified_and_strangers_are_not(command, research_data, tmp_path):
    entries = read_entries(research_data / "thousand-dev.csv", labelled=True)
    known = set(sorted({entry.subject for entry in entries})[::2])
    first = {(entry.subject, entry.side): entry for entry in reversed(entries) if entry.subject in known}
    probes = [entry for entry in entries if entry is not first.get((entry.subject, entry.side))]
    for name, listed in (("enrol", first.values()), ("probes", probes)):
        with (tmp_path / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("path", "subject", "eye"), *((e.path, e.subject, e.side) for e in listed)])
    assert [row["decision"] for row in command("enroll", "--from", "enrol.csv", "--json").rows] == ["enrolled"] * 200
    results = list(zip(probes, command("identify", "--from", "probes.csv", "--json").rows, strict=True))
    mates = [row["subject"] == entry.subject for entry, row in results if entry.subject in known]
    strangers = [row["decision"] in ("match", "review") for entry, row in results if entry.subject not in known]
    assert sum(mates) >= 0.94 * len(mates)
    assert sum(strangers) <= 0.003 * len(strangers)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_rate_holds_between_strangers_who_share_a_fault(research_data, fault):
    one_each = {entry.subject: entry.path for entry in read_entries(research_data / "thousand-dev.csv", labelled=True)}
    spoilt = usable_templates(FAULTS[fault](cv2.imread(path, cv2.IMREAD_GRAYSCALE)) for path in one_each.values())
    strangers = irisdex.similarity(spoilt, spoilt)[np.triu_indices(len(spoilt), 1)]
    threshold = find_recipe("default").calibration.threshold
    assert (strangers > threshold(1e-3)).sum() <= 1e-3 * len(strangers)
    assert not (strangers > threshold(1e-6)).any()
