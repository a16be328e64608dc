"""What the images and the Jetson need, without a container engine or a board."""

import json
import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from documents import clean_clone
from eyes import blink, jpeg
from irisdex.core.capture import ImageFile, Purpose
from irisdex.engine.deciding import compare
from irisdex.engine.presenting import present
from irisdex.inference.repository import version_of, write_repository
from irisdex.recipes import SHIPPED, find_recipe
from irisdex.recipes.downloads import files_beside
from irisdex.wiring.stages import local_ingest
from stack.compose import ROOT
from stack.programs import AS_ROOT

pytestmark = pytest.mark.xdist_group("image")
UV = ROOT / ".tools/uv/bin/uv"
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")


def steps(stage):
    (body,) = re.findall(rf"^FROM \S+ AS {stage}\n(.*?)(?=^FROM|\Z)", DOCKERFILE, re.S | re.M)
    return re.findall(r"^([A-Z]+) (.*)", body, re.M)


def test_the_dockerfiles_steps_give_an_install_that_runs_offline_and_read_only(tmp_path):
    """Its paths are moved into a folder. Of the caller's variables, only those about package sources stay."""
    context, root = clean_clone(tmp_path / "context"), tmp_path / "root"
    allowed = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    mirrors = {
        name: value for name, value in os.environ.items() if re.search("^(PIP|UV|SSL)_|PROXY|CA_BUNDLE", name, re.I)
    }
    environment = mirrors | {"PATH": f"{Path(sys.base_prefix, 'bin')}:/usr/bin:/bin:/usr/sbin", "HOME": str(tmp_path)}
    for instruction, text in steps("build") + steps("build-trainer") + steps("runtime"):
        text = re.sub(r"(?<![\w.])/(opt|src|tmp|downloads|ledger)\b", rf"{root}/\1", text)
        if instruction == "ENV":
            environment |= dict(each.split("=", 1) for each in shlex.split(text.replace("$PATH", environment["PATH"])))
        elif instruction == "WORKDIR":
            (folder := Path(text)).mkdir(parents=True)
        elif instruction == "COPY":
            *sources, target = text.split()
            assert set(sources) <= set(allowed)
            for source in sources:
                (shutil.copytree if (context / source).is_dir() else shutil.copy)(context / source, folder / target)
        elif instruction == "RUN":
            only_resolved = " --dry-run" * ("--extra train" in text)  # torch is several gigabytes.
            subprocess.run(
                text + only_resolved, shell=True, cwd=folder, env=environment, check=True, capture_output=True
            )
    for gone in (context, root / "src", root / "opt/uv"):
        shutil.rmtree(gone)

    def run(*arguments):
        sealed = [
            "unshare",
            "--net",
            "--mount",
            "sh",
            "-ec",
            f'mount --bind -o ro {root}/opt {root}/opt; exec "$@"',
            "-",
        ]
        return subprocess.run(
            [*sealed * AS_ROOT, "irisdex", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    decisions = [json.loads(line)["decision"] for line in run("demo", "--json").stdout.splitlines()]
    assert decisions == ["enrolled"] * 3 + ["match", "no_match", "retake"]
    assert "extras: server, cluster, keye\n" in run("doctor").stdout
    for service in ("gateway", "ingest", "matching", "worker"):
        assert "set IRISDEX_" in run("serve", service).stderr
    (package,) = root.glob("opt/irisdex/lib/*/site-packages/irisdex")
    assert all((package / name).is_file() for name in ("gateway/static/pages/keys.js", "pages/templates/page.html"))


@pytest.mark.parametrize("platform", ["aarch64-manylinux_2_31", "x86_64-manylinux_2_36"])
def test_every_locked_package_has_a_wheel(platform, tmp_path):
    """The first is JetPack 5, whose glibc is older than the image's."""
    (python,) = re.findall(r"FROM python:(\d+\.\d+)", DOCKERFILE)
    (*_, (_, command)) = (step for step in steps("build") if "--no-build" in step[1])
    options = [*command.split()[1:], "--dry-run", f"--python-platform={platform}", f"--python={sys.executable}"]
    done = subprocess.run(
        [UV, *options],
        cwd=ROOT,
        env=os.environ | {"UV_PROJECT_ENVIRONMENT": str(tmp_path / "new")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "+ onnxruntime==" in done.stderr, python) == (0, True, "3.11"), done.stderr


OLD_RUNTIME = """
import pickle, sys, numpy, onnxruntime
assert onnxruntime.__version__.startswith("1.15.")
session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
while sys.stdin.buffer.peek():
    data, shape = pickle.load(sys.stdin.buffer)
    (output,) = session.run(None, {"input": numpy.frombuffer(data, "uint8").reshape(shape)})
    pickle.dump((output.tobytes(), output.dtype.name, output.shape), sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""


class OldSession:
    def __init__(self, process):
        self.process, self.runs = process, 0

    def run(self, batch):
        pickle.dump((batch.tobytes(), batch.shape), self.process.stdin)
        self.process.stdin.flush()
        data, kind, shape = pickle.load(self.process.stdout)
        self.runs += 1
        return np.frombuffer(data, kind).reshape(shape)


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    if sys.version_info[:2] != (3, 11):
        pytest.skip("ONNX Runtime 1.15 has no wheel for a later Python")
    folder = tmp_path_factory.mktemp("onnxruntime")
    subprocess.run([UV, "venv", "--quiet", f"--python={sys.executable}", folder], check=True)
    subprocess.run(
        [UV, "pip", "install", "--quiet", "--no-config", f"--python={folder}", "onnxruntime==1.15.1", "numpy<2"],
        check=True,
    )
    return folder / "bin/python"


@pytest.mark.parametrize("name", SHIPPED)
def test_the_xaviers_onnx_runtime_gives_the_same_decisions(old_python, tmp_path, name):
    recipe, sessions = find_recipe(name), {}
    write_repository(tmp_path, [recipe], files_beside, gpu=True)
    files = [ImageFile("eye", data) for data in [*(jpeg(eye, shot) for eye in range(4) for shot in range(2)), blink()]]
    with ExitStack() as running:
        for role in recipe.models:
            command = [old_python, "-I", "-c", OLD_RUNTIME, tmp_path / role / version_of(recipe.id) / "model.onnx"]
            sessions[role] = OldSession(
                running.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            )
        new, old = (
            [present([file], ingest, recipe.id, recipe.calibration, Purpose.SEARCH) for file in files]
            for ingest in (local_ingest(recipe), local_ingest(recipe, lambda role, _: sessions[role]))
        )
    assert all(session.runs for session in sessions.values())
    decisions = set()
    for first, second in combinations(range(len(files)), 2):
        here, there, across = (
            compare(a[first], b[second], recipe.calibration, 1e-6) for a, b in ((new, new), (old, old), (new, old))
        )
        assert here.decision == there.decision == across.decision
        assert (there.score or 0) == pytest.approx(here.score or 0, abs=1)
        decisions.add(here.decision)
    assert decisions == {"match", "no_match", "retake"}
    features = [np.frombuffer(each[0].templates[0].features, "<f2") for each in (new, old)]
    np.testing.assert_allclose(*features, atol=0.2)
