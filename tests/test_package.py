import json
import subprocess
import sys

from stack.compose import ROOT


def test_the_wheel_runs_the_demo_away_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    assert not [*tmp_path.glob("env/lib/*/site-packages/torch"), *tmp_path.glob("env/lib/*/site-packages/fastapi")]

    def run(*arguments):
        done = subprocess.run([tmp_path / "env/bin/irisdex", *arguments, "--json"], cwd=tmp_path, capture_output=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    assert [row["decision"] for row in run("demo")] == ["enrolled"] * 3 + ["match", "no_match", "retake"]
    assert run("bench", "search")[0]["error"]["code"] == "missing_extra"
    (refused,) = run("gallery", "create", "door", "--recipe", "keye")
    assert (refused["error"]["code"], "pip install '.[keye]'" in refused["error"]["message"]) == ("missing_extra", True)
    assert run("gallery", "create", "door", "--recipe", "yolo-lbp")[0]["name"] == "door"


def test_importing_loads_nothing_heavy():
    script = (
        "import sys, irisdex.cli; print(*{'numba', 'onnxruntime', 'sqlalchemy', 'cv2', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
