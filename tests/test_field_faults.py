"""Faults that have been reported against similar systems. docs/development.md names the tests of the others."""

import re
import resource
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from starlette.testclient import TestClient

import irisdex
from eyes import jpeg, save
from irisdex.core.template import CODE_SHAPE
from irisdex.gateway.app import create_app
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.wiring.embedded import open_embedded, open_folder
from servers import ADMIN_KEY, one_process
from stack.compose import ROOT
from stack.load import Load
from stack.soak import is_flat, memory_by_quarter


def test_each_fault_in_the_table_names_a_test():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/development.md").read_text().partition("Reported in")[2]))
    written = {
        name for path in ROOT.glob("tests/*.py") for name in re.findall(r"^def (test_\w+)", path.read_text(), re.M)
    }
    assert (named - written, len(named) >= 20) == (set(), True)


def test_a_large_gallery_starts_cold_under_a_memory_cap(tmp_path):
    """The cap is what a gallery of one needs, and a kilobyte and a half for each further eye."""
    eyes, probe = 200_000, save(tmp_path / "probe.jpg", jpeg(0, 1))
    script = """if True:
        import os, resource, sys
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
        import irisdex, psutil
        print(irisdex.open(sys.argv[2]).identify(sys.argv[3]).subject, psutil.Process().memory_info().data)
    """

    def cold(cap):
        subject, used = subprocess.check_output(
            [sys.executable, "-c", script, str(cap), tmp_path / "store", probe]
        ).split()
        return subject.decode(), int(used)

    with irisdex.open(tmp_path / "store") as gallery:
        gallery.enroll("ada", jpeg(0))
    _, alone = cold(resource.RLIM_INFINITY)
    with closing(open_folder(tmp_path / "store")) as store:
        for batch in range(10):
            store.fill(
                store.gallery("default"),
                np.random.default_rng(batch).integers(0, 256, (eyes // 10, *CODE_SHAPE), np.uint8),
            )
    assert cold(alone + 1536 * eyes)[0] == "ada"


def test_memory_is_flat_over_5000_requests_of_mixed_sizes(tmp_path):
    with one_process(tmp_path, IRISDEX_ADMIN_KEY=ADMIN_KEY) as server:
        memory = memory_by_quarter(Load(server.url, ADMIN_KEY, "soak"), {"server": server.pid}, 5000)
    assert is_flat(memory["server"]), memory


def test_a_batch_with_one_bad_file_in_twenty_accounts_for_every_input(command, tmp_path):
    bad = {7: b"", 27: jpeg(0)[:300], 47: b"text", 67: jpeg(0)[::-1], 87: b"\x89PNG\r\n\x1a\n"}
    names = [save(tmp_path / f"{number}.jpg", bad.get(number, jpeg(number % 2, 1))).name for number in range(100)]
    command("enroll", "ada", save(tmp_path / "ada.jpg", jpeg(0)))
    rows = command("identify", *names, "--json", status=1).rows
    assert ([row["input"] for row in rows], {number for number, row in enumerate(rows) if "error" in row}) == (
        names,
        set(bad),
    )
    assert [row["subject"] for row in rows[::2]] == ["ada"] * 50


@pytest.mark.parametrize(("answer", "status"), [("its own", 200), ("one for all", 503), ("noise", 503)])
def test_readiness_needs_a_known_match_and_a_known_non_match(tmp_path, monkeypatch, answer, status):
    run, first = OnnxSession.run, []

    def faulty(session, batch):
        output = run(session, batch)
        if output.shape[-2:] == (8, 128):
            first.append(output)
            if answer == "noise":
                output[:, :8] = np.random.default_rng(len(first)).integers(0, 2, output[:, :8].shape)
        return first[0] if first and answer == "one for all" and output.shape == first[0].shape else output

    monkeypatch.setattr(OnnxSession, "run", faulty)
    with closing(open_embedded(tmp_path / "store")[0]) as engine:
        assert TestClient(create_app(engine)).get("/readyz").status_code == status
        assert status == 200 or "known non-match" in engine.readiness.fault()
