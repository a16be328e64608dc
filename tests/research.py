"""The research sets in IRISDEX_DATA, each extracted once. Run this file for the tables of docs/accuracy.md."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from irisdex.evaluation.decisions import promises
from irisdex.evaluation.rates import share_above
from irisdex.evaluation.sample import labelled_templates, whole_manifest
from irisdex.evaluation.trials import Population
from irisdex.training.calibration import calibrate, held_out_templates
from irisdex.training.corpus import read_corpus
from irisdex.wiring.stages import named_ingest

DATA = Path(os.environ.get("IRISDEX_DATA", ""))
CAMERAS = ("thousand", "lamp", "interval", "iitd", "mmu1", "upol", "utiris")
RECIPE, INGEST = named_ingest("default")


@cache
def entries(camera):
    return whole_manifest(DATA / f"{camera}-dev.csv")


@cache
def images(camera):
    return labelled_templates(entries(camera), INGEST)[0]


@cache
def _held_out():
    return held_out_templates(read_corpus(sorted(DATA.glob("*-train.csv"))), INGEST)


@cache
def kept(camera, *, left_out=False):
    """What callers get, at the rates where ten false accepts or more are expected."""
    calibration = RECIPE.calibration
    if left_out and (manifest := str(DATA / f"{camera}-train.csv")) in _held_out():
        calibration = calibrate({name: own for name, own in _held_out().items() if name != manifest})
    return [each for each in promises(Population(images(camera)), calibration) if each.rate * each.strangers >= 10]


@cache
def tail_checks(people=20):
    """For each group of so many people of `thousand`: the rates that its curve gives on everybody else."""
    subjects, rows = list(dict.fromkeys(image.subject for image in images("thousand"))), []
    strangers = Population(images("thousand")).impostor_pairs()
    for first in range(0, len(subjects), people):
        group = set(subjects[first : first + people])
        fitted = calibrate({"few": [image for image in images("thousand") if image.subject in group]})
        others = strangers[(strangers.people // people != first // people).all(1)]
        rows.append([share_above(others, fitted.threshold(rate)) / rate for rate in (1e-3, 1e-4, 1e-5, 1e-6)])
    return np.array(rows)


if __name__ == "__main__":
    for left_out in (False, True):
        print("\nLeft out of calibration" if left_out else "As shipped")
        for camera in CAMERAS:
            for setting in ("gallery of 1", "gallery of 10", "gallery of all"):
                own = {each.rate: each for each in kept(camera, left_out=left_out) if each.setting == setting}
                cells = (
                    f"{each.admitted / rate:.2f}, {each.missed:.2%}" if (each := own.get(rate)) else ""
                    for rate in (1e-2, 1e-3, 1e-4, 1e-6)
                )
                if own:
                    print(f"| `{camera}` | {setting.split()[-1]} |", " | ".join(cells), "|")
    print("\nThe tail, fitted on 20 people: the most admitted, over the rate", tail_checks().max(0).round(2))
