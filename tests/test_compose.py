"""The compose files. That their commands and settings work is shown by every test on the stack."""

import re
import subprocess

import pytest

from documents import clean_clone
from stack.compose import ROOT, rendered

OVERRIDES = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("deploy/compose.*.yml"))
JETSON = ["deploy/jetson/compose.yml"]
PROJECTS = [
    ["docker-compose.yml"],
    *(["docker-compose.yml", each] for each in OVERRIDES),
    ["docker-compose.yml", *OVERRIDES],
    JETSON,
    [*JETSON, "deploy/jetson/compose.orin.yml"],
]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return clean_clone(tmp_path_factory.mktemp("clone"))


@pytest.mark.parametrize("files", PROJECTS, ids=lambda files: "+".join(files[-2:]))
def test_it_renders_in_a_clean_clone_and_is_safe(clone, files):
    services = rendered(files, {"COMPOSE_PROFILES": "tools"}, clone)["services"]
    built = {each["image"] for each in services.values() if "build" in each}
    awaited = {name for each in services.values() for name in each.get("depends_on", ())}
    for name, service in services.items():
        assert re.search(r":v?\d+\.\d+", service["image"]), name
        assert (service["image"] in built) == (service.get("pull_policy") == "never"), name
        assert (service["cap_drop"], service["security_opt"]) == (["ALL"], ["no-new-privileges:true"]), name
        assert not [each for each in service.get("environment", ()) if re.search("(PASSWORD|SECRET|KEY)$", each)]
        assert service["restart"] != "no" or name in awaited | {"tools"}
        if build := service.get("build"):
            assert (clone / build["context"] / build["dockerfile"]).is_file()
        for port in service.get("ports", ()):
            tls = any(word.startswith("--tls-certificate") for word in service.get("command") or ())
            assert (name in ("gateway", "grafana"), port.get("host_ip") == "127.0.0.1" or tls) == (True, True)


def test_the_services_are_the_designs_and_a_stage_cannot_reach_the_store():
    project = rendered(["docker-compose.yml"])
    services, stages = project["services"], {"ingest", "segmentation", "localization", "encoding"}
    assert services.keys() >= stages | {"gateway", "matching", "worker", "triton", "postgres", "redis", "minio"}
    assert [name for name, each in services.items() if "ports" in each] == ["gateway"]
    assert [name for name, each in project["networks"].items() if not each.get("internal")] == ["edge"]
    for name in stages:
        assert [volume["source"] for volume in services[name]["volumes"]] == ["cluster-secret"]
        assert not services[name]["networks"].keys() & {"edge", *services["postgres"]["networks"]}
    assert all("test" in each["healthcheck"] for each in services.values() if each["restart"] != "no")


def test_secrets_are_random_and_made_once(tmp_path):
    def made(*names):
        subprocess.run([ROOT / "deploy/bin/make-secrets", *names], cwd=tmp_path, check=True)
        return [(tmp_path / name / "value").read_text() for name in names]

    for name in "ab":
        (tmp_path / name).mkdir()
    (first,) = made("a")
    again, second = made("a", "b")
    assert (again, first != second, bool(re.fullmatch("[0-9a-f]{64}", second))) == (first, True, True)
