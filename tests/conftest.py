import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["servers", "browsers"]

DOWNLOADS = os.environ.get("HF_HOME") or str(Path.home() / ".cache/huggingface")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's keys or stores."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HF_HOME", DOWNLOADS)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    for name in [name for name in os.environ if name.startswith("IRISDEX_") and name != "IRISDEX_DATA"]:
        monkeypatch.delenv(name)
    return home


@pytest.fixture(scope="session")
def research_data():
    if not os.environ.get("IRISDEX_DATA"):
        pytest.skip("IRISDEX_DATA is not set")
    return Path(os.environ["IRISDEX_DATA"])


@pytest.fixture
def command(tmp_path):
    """Runs irisdex in a process of its own, in the test's folder. `rows` holds its JSON lines."""

    def run(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "irisdex", *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr
        assert done.returncode == status, done.stderr
        if "--json" in arguments:
            done.rows = [json.loads(line) for line in done.stdout.splitlines()]
        return done

    return run
