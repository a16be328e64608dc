import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from documents import blocks, clean_clone
from irisdex.core.errors import error_kinds
from irisdex.core.reasons import Reason
from irisdex.recipes import find_recipe
from servers import ADMIN_KEY
from stack.compose import ROOT
from stack.stack import free_port

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")]
ADDRESS = "http://127.0.0.1:8000"


def typed(fenced):
    return "".join({"sh": code, "python": f"python -c {shlex.quote(code)}\n"}[language] for language, code in fenced)


def shell(script, folder, **environment):
    """What one terminal prints. Whatever it leaves running is stopped."""
    with (folder / "terminal.log").open("w") as log:
        running = subprocess.Popen(
            ["bash", "-ec", script], cwd=folder, env=os.environ | environment, stdout=log, start_new_session=True
        )
    try:
        assert running.wait(900) == 0, (folder / "terminal.log").read_text()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(running.pid, signal.SIGKILL)
    return (folder / "terminal.log").read_text()


@pytest.fixture
def reader(tmp_path, command):
    """Somebody who has installed it, and has the demo's eyes."""
    command("demo", "--save", "eyes")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return lambda script, **more: shell(script, tmp_path, PATH=path, IRISDEX_API_KEY=ADMIN_KEY, **more)


def test_the_readme_and_the_quick_start_run_in_a_clean_clone(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    *install, (_, tests) = blocks("README.md")
    assert (ROOT / ".ci/run").read_text().endswith(tests)  # This is running.
    port = free_port()
    script = typed([*install, *blocks("docs/quick-start.md")]).replace(":8000", f":{port}")
    lines = shell(script.replace("irisdex serve", f"irisdex serve --port {port}"), clean_clone(tmp_path)).splitlines()
    said = [line.partition(" (")[0].partition(",")[0] for line in lines if line.startswith("eyes/")]
    assert said[3:] == [
        "eyes/probes/ada.jpg: match ada",
        "eyes/probes/blink.jpg: retake",
        "eyes/probes/stranger.jpg: no_match",
        "eyes/probes/ada.jpg: no_match",
        "eyes/people/ada/1.jpg eyes/probes/ada.jpg: match",
    ]
    assert "match ada" in lines
    assert json.loads(lines[-2])["subject"] == "ada"
    assert lines[-1] == "cleo: erased, with 1 sample"
    assert (tmp_path / "ada.html").read_text().count("<img") == 5


def test_an_app_can_be_written_from_its_page(reader, server):
    script = typed(blocks("docs/from-an-app.md")).replace(ADDRESS, server.url).replace("staff", "documented")
    enrolled, found, blink, erased = map(json.loads, reader(script).splitlines()[-4:])
    assert [each["decision"] for each in (enrolled, found, blink)] == ["enrolled", "match", "retake"]
    assert blink["advice"]
    assert erased["samples"] == 1


def test_the_curl_example_runs(reader, server):
    answers = reader(shlex.quote(str(ROOT / "examples/curl.sh")), IRISDEX_URL=server.url).splitlines()
    assert [json.loads(line)["decision"] for line in answers[1:4]] == ["enrolled", "match", "no_match"]


def test_the_python_example_runs(reader):
    door = shlex.quote(str(ROOT / "examples/door.py"))
    said = reader(f"irisdex enroll --store s --from eyes/people >&2; python {door} s eyes/probes/* absent.jpg")
    assert [line.partition(": ")[0] for line in said.splitlines()] == ["Welcome, ada", "Again, please", *["Closed"] * 2]


def test_a_recipe_can_be_chosen_from_its_page(reader):
    assert "ada.jpg: match ada" in reader(typed(blocks("docs/recipes.md")[:1]))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', page.read_text()):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, link))
    assert broken == []


def test_the_architecture_page_has_the_layers_that_are_enforced():
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]["layers"]
    table = (ROOT / "docs/architecture.md").read_text().partition("| Package |")[2].partition("\n\n")[0]
    assert [" | ".join(re.findall(r"`(\w+)`", row.split("|")[1])) for row in table.splitlines()[2:]] == layers


def test_every_code_is_explained():
    page = (ROOT / "docs/errors.md").read_text()
    assert [code for code in [*(kind.code for kind in error_kinds()), *Reason] if f"`{code}`" not in page] == []


def test_the_figures_are_those_of_the_shipped_recipe():
    recipe, page = find_recipe("default"), (ROOT / "docs/accuracy.md").read_text()
    assert f"`{recipe.id}`, whose threshold for FMR 1e-6 is {recipe.calibration.threshold(1e-6):.2f}." in page
    for name in ("yolo-lbp", "keye"):
        assert f"`{find_recipe(name).id}`" in (ROOT / "docs/papers.md").read_text()
