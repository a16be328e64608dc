"""The three places where a gallery can live: a folder, the one-process server, and the full stack."""

import re
import secrets
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

import irisdex
from garage import GarageStack
from irisdex.recipes import SHIPPED
from irisdex.wiring.location import open_backend
from stack.process import Process
from stack.stack import SHARDED, Stack, scratch_folder

INBOX = "inbox"
ADMIN_KEY = "an-admin-key-that-only-the-tests-use"


@dataclass
class Site:
    location: str | Path
    key: str | None = None


def eventually(check, seconds=60):
    """The first true value that `check` gives."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return value


@contextmanager
def one_process(folder, *options, **environment):
    log = folder / f"server-{secrets.token_hex(2)}.log"
    command = [sys.executable, "-m", "irisdex", "serve", "--port=0", f"--store={folder}/store", *options]
    process = Process(
        command, log, lambda: "listening" in log.read_text(), {"IRISDEX_MASTER_KEY": "m" * 32} | environment
    )
    with process.serving():
        process.url = re.search(r"listening on (\S+)", log.read_text())[1]
        yield process


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with one_process(tmp_path_factory.mktemp("server"), IRISDEX_ADMIN_KEY=ADMIN_KEY) as process:
        yield process


@pytest.fixture(scope="session")
def stack(pytestconfig):
    kind = GarageStack if pytestconfig.getoption("garage") else Stack
    files, replicas = (*SHARDED, "deploy/compose.keye.yml"), {"matching": 2, "matching-1": 2}
    with (
        scratch_folder() as folder,
        kind(folder, files, scale=replicas, variables={"IRISDEX_S3_INBOX": INBOX}) as running,
    ):
        running.s3().make_bucket(INBOX)
        yield running


@pytest.fixture(params=["folder", "server", "stack"])
def site(request, tmp_path):
    if request.param == "folder":
        return Site(tmp_path / "store")
    served = request.getfixturevalue(request.param)
    return Site(served.url, ADMIN_KEY if request.param == "server" else served.key)


over_rest = pytest.mark.parametrize("site", ["server", "stack"], indirect=True)
on_the_stack = pytest.mark.parametrize("site", ["stack"], indirect=True)


@pytest.fixture
def recipe():
    return "default"


def pytest_addoption(parser):
    parser.addoption("--garage", action="store_true", help="Run the stack with Garage in place of MinIO.")
    parser.addoption("--thorough", action="store_true", help="Run the papers' recipes on the one-process server too.")
    parser.addoption("--screenshots", metavar="FOLDER", help="Save each page of the browser tests, at both widths.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def given(item):
        return getattr(getattr(item, "callspec", None), "params", {})

    if not config.getoption("thorough"):  # That server is the folder's engine behind the stack's gateway.
        items[:] = [
            item
            for item in items
            if given(item).get("site") != "server" or given(item).get("recipe", "default") == "default"
        ]
    for item in items:
        if "stack" in item.fixturenames or given(item).get("site") == "stack":
            item.add_marker(pytest.mark.xdist_group("stack"))  # So that only one process starts it.


each_recipe = pytest.mark.parametrize("recipe", SHIPPED)


@pytest.fixture
def gallery(site, recipe):
    name = f"test-{secrets.token_hex(4)}"
    with irisdex.open(site.location, name, api_key=site.key, create=True, recipe=recipe) as opened:
        yield opened


def settled(gallery):
    """Wait until its classifier, if it has one, has learnt every sample."""
    eventually(lambda: gallery.info().classifier != "retraining")


@pytest.fixture
def backend(site):
    with closing(open_backend(site.location, site.key)) as opened:
        yield opened


@pytest.fixture
def http(site):
    with httpx.Client(base_url=site.location, headers=bearer(site.key), timeout=120) as client:
        yield client


@pytest.fixture
def key_with(http, gallery):
    """Makes a key for the test's gallery, and gives its header."""

    def make(*scopes, **fields):
        made = http.post("/v1/keys", json={"name": "test", "scopes": scopes, "galleries": [gallery.name]} | fields)
        assert made.status_code == 201, made.text
        return bearer(made.json()["key"])

    return make


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def problem(response):
    """The status and the code of a problem document."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    fields = response.json()
    assert (fields["status"], fields["request"]) == (response.status_code, response.headers["x-request-id"])
    assert all(fields[name] for name in ("type", "title", "detail"))
    return response.status_code, fields["code"]


def cluster_settings(stack, database, bucket=None):
    """Those of another store, in a new database of the stack's Postgres."""
    url = stack.settings["IRISDEX_DATABASE_URL"]
    with stack.postgres(autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {database}")
    return stack.settings | {
        "IRISDEX_DATABASE_URL": f"{url.rpartition('/')[0]}/{database}",
        "IRISDEX_S3_URL": re.sub(r"/irisdex(?!@)", f"/{bucket or database}", stack.settings["IRISDEX_S3_URL"]),
    }


@contextmanager
def down(stack, *names):
    for name in names:
        stack.parts[name].stop(kill=name != "postgres")
    try:
        yield
    finally:
        for name in names:
            stack.parts[name].start()
        for name in [*names, "gateway"]:
            stack.parts[name].wait_until_ready()
