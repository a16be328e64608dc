"""The one-process server as a process, and the command as its client."""

import csv
import re

import httpx
import pytest

import irisdex
from eyes import jpeg, repeated, save
from irisdex.core.errors import Unauthenticated
from irisdex.core.jobs import JobKind, JobOrder
from servers import ADMIN_KEY, bearer, eventually, one_process


def test_the_first_admin_key_is_printed_once_and_the_server_stops_cleanly(tmp_path):
    with one_process(tmp_path) as first:
        (key,) = re.findall(r"idx_\S+", first.log.read_text())
        assert first.url.startswith("http://127.0.0.1:")
        with irisdex.open(first.url, api_key=key) as gallery:
            gallery.enroll("Ada Lovelace", jpeg(0))
            gallery.verify("Ada Lovelace", jpeg(0, 1))
        assert first.stop() == 0
    with one_process(tmp_path) as second, irisdex.open(second.url, api_key=key) as gallery:
        assert gallery.identify(jpeg(0, 1)).subject == "Ada Lovelace"
    assert "idx_" not in second.log.read_text()
    assert "Lovelace" not in first.log.read_text() + second.log.read_text()
    with pytest.raises(irisdex.Unavailable):
        irisdex.open(second.url, api_key=key)


def test_a_new_admin_key_in_the_environment_replaces_the_old(tmp_path):
    for key in ("a" * 32, "b" * 32):
        with one_process(tmp_path, IRISDEX_ADMIN_KEY=key) as server:
            statuses = {k: httpx.get(f"{server.url}/v1/keys", headers=bearer(k * 32)).status_code for k in "ab"}
    assert statuses == {"a": 401, "b": 200}
    with pytest.raises(RuntimeError, match="32 ASCII"), one_process(tmp_path, IRISDEX_ADMIN_KEY="short"):
        pass


def test_a_job_resumes_after_the_server_is_killed(tmp_path):
    with (
        one_process(tmp_path, IRISDEX_ADMIN_KEY=ADMIN_KEY) as server,
        irisdex.open(server.url, api_key=ADMIN_KEY) as gallery,
    ):
        gallery.enroll("ada", jpeg(0))
        jobs = gallery._backend.jobs
        job = jobs.submit("default", JobOrder(JobKind.IDENTIFY), repeated(600))
        assert eventually(lambda: jobs.job(job.id).done) < 600
        server.stop(kill=True)
    with one_process(tmp_path) as server, irisdex.open(server.url, api_key=ADMIN_KEY) as gallery:
        jobs = gallery._backend.jobs
        eventually(lambda: jobs.job(job.id).state == "done")
        assert [result.subject for result in jobs.results(job.id)] == ["ada", None] * 300


def test_a_wrong_key_or_address_is_named(server):
    for key in (None, "wrong", "é"):
        with pytest.raises(Unauthenticated):
            irisdex.open(server.url, api_key=key)
    with pytest.raises(irisdex.GalleryNotFound):
        irisdex.open(server.url, "absent", api_key=ADMIN_KEY)
    with pytest.raises(irisdex.InvalidArgument):
        irisdex.open("ftp://127.0.0.1", api_key=ADMIN_KEY)


@pytest.mark.parametrize("site", ["folder", "server"], indirect=True)
def test_the_command_works_on_a_folder_and_a_url_alike(command, site, tmp_path, monkeypatch):
    monkeypatch.setenv("IRISDEX_STORE", str(site.location))
    monkeypatch.setenv("IRISDEX_API_KEY", site.key or "")
    save(tmp_path / "ada.jpg", jpeg(0))
    save(tmp_path / "probes.zip", repeated(3).read())
    here = ["--gallery", "commanded"]
    command("gallery", "create", "commanded", "--require-consent")
    assert "consent_required" in command("enroll", "ada", "ada.jpg", *here, status=1).stderr
    command("enroll", "ada", "ada.jpg", "--consent", "form 1", "--expires", "2999-01-01", *here)
    (job,) = command("job", "submit", "identify", "probes.zip", "--wait", "--json", *here).rows
    assert [row["subject"] for row in csv.DictReader(command("job", "results", job["id"]).stdout.splitlines())] == [
        "ada",
        "",
        "ada",
    ]
    assert command("job", "list", "--json", *here).rows == [job]
    assert [row["outcome"] for row in command("audit", "--subject", "ada", "--json", *here).rows][-2:] == ["match"] * 2

    (door,) = command("key", "create", "door", "--scope", "identify", "--json", *here).rows
    assert door["info"]["galleries"] == ["commanded"]
    assert command("identify", "ada.jpg", "--api-key", door["key"], *here).stdout.startswith("ada.jpg: match ada")
    assert command("key", "revoke", door["info"]["id"]).stdout.endswith("revoked\n")
    assert command("purge", "--json").rows == [{"erased": 0}]


@pytest.mark.parametrize(
    ("service", "setting"), [("gateway", "REDIS_URL"), ("ingest", "CLUSTER_SECRET"), ("worker", "REDIS_URL")]
)
def test_a_service_names_the_setting_that_it_lacks(command, service, setting):
    assert f"set IRISDEX_{setting}" in command("serve", service, status=1).stderr
