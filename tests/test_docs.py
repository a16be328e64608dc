import json
import os
import re
import subprocess
import sys
from pathlib import Path

from irisdex.core.errors import error_kinds
from irisdex.core.reasons import Reason
from irisdex.recipes import find_recipe
from servers import ADMIN_KEY

ROOT = Path(__file__).parents[1]


def block(page, language, holding):
    (code,) = (
        code for code in re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S) if holding in code
    )
    return code


def test_the_examples_run(tmp_path, server):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "IRISDEX_API_KEY": ADMIN_KEY,
    }

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert "eyes/probes/ada.jpg: match ada" in run("bash", "-ec", block("README.md", "sh", "irisdex enroll"))
    assert run(sys.executable, "-c", block("README.md", "python", "irisdex.open")) == "match ada\n"
    assert "ada.jpg: match ada" in run("bash", "-ec", block("docs/recipes.md", "sh", "--gallery door"))
    calls = (
        block("docs/rest.md", "sh", "curl").replace("http://127.0.0.1:8000", server.url).replace("staff", "documented")
    )
    _, enrolled, found, erased = map(
        json.loads, run("bash", "-ec", calls.replace("curl", "curl -w '\\n'")).splitlines()
    )
    assert (enrolled["decision"], found["subject"], erased["samples"]) == ("enrolled", "ada", 1)


def test_every_code_is_explained():
    page = (ROOT / "docs/errors.md").read_text()
    assert [code for code in [*(kind.code for kind in error_kinds()), *Reason] if f"`{code}`" not in page] == []


def test_the_figures_are_those_of_the_shipped_recipe():
    recipe, page = find_recipe("default"), (ROOT / "docs/accuracy.md").read_text()
    assert f"`{recipe.id}`, whose threshold for FMR 1e-6 is {recipe.calibration.threshold(1e-6):.2f}." in page
    for name in ("yolo-lbp", "keye"):
        assert f"`{find_recipe(name).id}`" in (ROOT / "docs/papers.md").read_text()
