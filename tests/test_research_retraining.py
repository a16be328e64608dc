"""A recipe that never saw Lamp learns it: from a manifest, and by itself on the stack. Each takes about ten minutes."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import pytest

import irisdex
from eyes import FAULTS, usable_templates
from irisdex.evaluation.decisions import promises
from irisdex.evaluation.sample import labelled_templates, whole_manifest
from irisdex.evaluation.trials import Population
from irisdex.wiring.stages import named_ingest
from research import entries
from servers import eventually, on_the_stack

pytestmark = [pytest.mark.usefixtures("research_data"), pytest.mark.timeout(3600)]

WITHOUT_LAMP = Path(__file__).parent / "recipes/without-lamp"


def missed(command, manifest, recipe):
    points = command("evaluate", manifest, "--recipe", recipe, "--json").rows[0]["fnmr_at_fmr"]
    return next(point["missed"] for point in points if point["rate"] == 1e-3)


def check_promises(folder):
    """On the camera that it has learnt, on others, and between strangers who share a fault."""
    recipe, ingest = named_ingest(folder)
    for camera in ("lamp", "interval", "mmu1"):
        kept = promises(Population(labelled_templates(entries(camera), ingest)[0]), recipe.calibration)
        assert [each for each in kept if each.rate * each.strangers >= 10 and each.admitted > 2 * each.rate] == []
    one_each = [cv2.imread(path, 0) for path in {entry.subject: entry.path for entry in entries("thousand")}.values()]
    for fault in FAULTS.values():
        scores = irisdex.similarity(spoilt := usable_templates(map(fault, one_each), folder), spoilt)
        assert (scores > recipe.calibration.threshold(1e-6)).sum() == len(spoilt)


def test_fine_tuning_cuts_the_misses_by_a_third(command, research_data, tmp_path):
    command("train", research_data / "lamp-train.csv", "--recipe", WITHOUT_LAMP, "--out", "tuned")
    before, after = (missed(command, research_data / "lamp-dev.csv", each) for each in (WITHOUT_LAMP, "tuned"))
    print(f"FNMR at FMR 1e-3: {before:.3%} -> {after:.3%}")
    assert after <= before * 2 / 3
    check_promises(tmp_path / "tuned")


@on_the_stack
@pytest.mark.parametrize("recipe", [WITHOUT_LAMP])
def test_enrolment_moves_a_gallery_while_a_client_works(gallery, backend, command, research_data, tmp_path):
    start, stop, requests, visitors = gallery.info().recipe, threading.Event(), itertools.count(), {}
    for entry in entries("lamp"):
        visitors.setdefault(entry.subject, []).append(entry)
    present = dict.fromkeys(visitors, False)

    def client():
        """Each visitor in turn is enrolled if absent and erased if present, and is looked for before and after."""
        for subject, (entry, *_) in itertools.cycle(visitors.items()):
            if stop.wait(0.5):
                return
            assert gallery.identify(entry.path).subject == (subject if present[subject] else None)
            assert gallery.erase(subject) if present[subject] else gallery.enroll(subject, entry.path)
            present[subject] = not present[subject]
            assert gallery.identify(entry.path).subject == (subject if present[subject] else None)
            next(requests)

    with ThreadPoolExecutor() as pool:
        working, begun = pool.submit(client), time.monotonic()
        try:
            rows = [
                (entry.subject, entry.path, entry.side) for entry in whole_manifest(research_data / "lamp-train.csv")
            ]
            added = sum(each.added for each in gallery.enroll_many(rows) if isinstance(each, irisdex.Enrolment))
            eventually(lambda: stop.wait(2) or working.done() or gallery.info().recipe != start, 2400)
            stop.wait(15)
        finally:
            stop.set()
        working.result()
    jobs = [job.rollout for job in backend.jobs.jobs(gallery.name, 0, 100).items if job.kind == "retrain"]
    print(f"{time.monotonic() - begun:.0f} s, {3 * next(requests)} requests, {added} samples:", *jobs, sep="\n")
    for job in backend.jobs.jobs(gallery.name, 0, 100).items:
        backend.jobs.cancel(job.id)
    assert {each.cause for each in jobs if each.promoted} == {"enrolments"}
    assert gallery.info().samples == added + sum(present.values())
    found = {subject: gallery.identify(own[0].path).subject == subject for subject, own in visitors.items()}
    assert found == present
    gallery.recipes.export(gallery.info().recipe, tmp_path / "learnt")
    print(f"FNMR at FMR 1e-3: {missed(command, research_data / 'lamp-dev.csv', 'learnt'):.3%}")
    check_promises(tmp_path / "learnt")
