"""The manifests: a real API server takes them, and they say what the compose files say."""

import os
import re
import subprocess
from contextlib import ExitStack

import pytest
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from documents import clean_clone
from irisdex.core.stages import Shard
from irisdex.wiring import settings
from stack import compose
from stack.compose import ROOT
from stack.process import Process
from stack.programs import programs
from stack.stack import free_port

pytestmark = pytest.mark.xdist_group("kubernetes")
FOLDERS = ["k8s/base", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("k8s/overlays/*"))]
TOPOLOGY = {"IRISDEX_MATCHING", "IRISDEX_MATCHERS", "IRISDEX_SHARD", "IRISDEX_SHARDS", "NUMBER"}


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """Against etcd and an API server of its own, in a clean clone. The cluster has no nodes."""
    folder, tools = clean_clone(tmp_path_factory.mktemp("clone")), programs("kubernetes")
    etcd, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    (folder / "tokens").write_text("token,admin,admin,system:masters\n")
    (folder / "accounts.pem").write_bytes(
        ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
    )
    login = [
        f"--server=https://127.0.0.1:{port}",
        f"--certificate-authority={folder}/certificates/apiserver.crt",
        "--token=token",
    ]
    environment = {"PATH": f"{tools}:{os.environ['PATH']}", "KUBECONFIG": os.devnull, "HOME": str(folder)}

    def run(*arguments, program="kubectl", input=None):
        return subprocess.run(
            [program, *login, *arguments], cwd=folder, env=environment, input=input, capture_output=True, text=True
        )

    store = [
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls={etcd}",
        f"--advertise-client-urls={etcd}",
        f"--listen-peer-urls={peers}",
    ]
    server = [
        f"--etcd-servers={etcd}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={port}",
        "--endpoint-reconciler-type=none",
        f"--cert-dir={folder}/certificates",
        f"--token-auth-file={folder}/tokens",
        "--authorization-mode=RBAC",
        f"--service-account-key-file={folder}/accounts.pem",
        f"--service-account-signing-key-file={folder}/accounts.pem",
        "--service-account-issuer=tests",
        "--service-cluster-ip-range=10.96.0.0/24",
    ]
    with ExitStack() as running:
        for name, flags in (("etcd", store), ("kube-apiserver", server)):
            process = Process(
                [tools / name, *flags], folder / f"{name}.log", lambda: run("get", "--raw=/readyz").stdout == "ok"
            )
            process.start()
            running.callback(process.stop, kill=True)
        process.wait_until_ready()
        run("apply", "--filename=k8s/common/namespace.yaml").check_returncode()
        yield run


def manifests(folder):
    text = subprocess.check_output([programs("kubernetes") / "kubectl", "kustomize", folder], cwd=ROOT, text=True)
    return list(yaml.safe_load_all(text.replace("$$", "$")))


def pods(items):
    return {each["metadata"]["name"]: each["spec"]["template"] for each in items if "template" in each.get("spec", ())}


def containers(items):
    """Each with its whole environment, by the name that compose gives it."""
    maps = {each["metadata"]["name"]: each["data"] for each in items if each["kind"] == "ConfigMap"}
    found = {}
    for name, pod in pods(items).items():
        for each in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]:
            shared = [maps[source["configMapRef"]["name"]] for source in each.get("envFrom", ())]
            own = {variable["name"]: variable.get("value") for variable in each.get("env", ())}
            found[name if each["name"] == "main" else each["name"]] = each | {"env": dict(*shared, **own), "pod": pod}
    return found


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_api_server_accepts_it_without_a_warning(kubectl, folder):
    done = kubectl("apply", "--dry-run=server", "--validate=strict", f"--kustomize={folder}")
    assert (done.returncode, done.stderr, len(done.stdout.splitlines())) == (0, "", len(manifests(folder)))


def test_that_server_would_object_to_a_privileged_pod(kubectl):
    (gateway,) = (
        each for each in manifests("k8s/base") if (each["kind"], each["metadata"]["name"]) == ("Deployment", "gateway")
    )
    gateway["spec"]["template"]["spec"]["securityContext"]["runAsNonRoot"] = False
    assert "PodSecurity" in kubectl("apply", "--dry-run=server", "--filename=-", input=yaml.dump(gateway)).stderr


def test_make_secrets_makes_those_that_are_mounted_once(kubectl):
    def made():
        kubectl(program="k8s/make-secrets").check_returncode()
        listed = yaml.safe_load(kubectl("get", "secrets", "--namespace=irisdex", "--output=yaml").stdout)["items"]
        return {each["metadata"]["name"]: each["data"]["value"] for each in listed}

    volumes = [each for pod in pods(manifests("k8s/base")).values() for each in pod["spec"]["volumes"]]
    first = made()
    assert (first.keys(), made()) == ({each["secret"]["secretName"] for each in volumes if "secret" in each}, first)
    assert len(set(first.values())) == len(first)


@pytest.mark.parametrize(
    ("folder", "files"),
    [
        ("k8s/base", ["docker-compose.yml"]),
        ("k8s/overlays/gpu", ["docker-compose.yml", "deploy/compose.gpu.yml"]),
        ("k8s/overlays/jetson", ["deploy/jetson/compose.yml"]),
    ],
)
def test_it_has_the_images_commands_settings_and_secrets_of_compose(folder, files):
    def plain(value):
        """On a Jetson the containers share a pod, and so one address."""
        return (
            re.sub(r"(0\.0\.0\.0|127\.0\.0\.1|triton(?=:))|(?<=-port=)(910|800)\d", "", str(value))
            if "jetson" in folder
            else value
        )

    theirs, ours = compose.rendered(files)["services"], containers(manifests(folder))
    assert theirs.keys() - {"secrets"} == ours.keys() - {"tools"}
    for name in theirs.keys() - {"secrets"}:
        service, container = compose.Service.of(name, theirs[name]), ours[name]
        assert (container["image"], container.get("command"), plain(container.get("args", []))) == (
            theirs[name]["image"],
            service.entrypoint,
            plain(service.command),
        )
        for variable in service.environment.keys() - TOPOLOGY:
            assert plain(container["env"][variable]) == plain(service.environment[variable]), (name, variable)
        mounts = {each["mountPath"] for each in container["volumeMounts"]}
        assert {each for each in mounts if each.startswith("/secrets")} <= service.volumes.keys() <= mounts, name
    known = {variable for each in theirs.values() for variable in each.get("environment", ())}
    assert {variable for each in ours.values() for variable in each["env"]} - TOPOLOGY == known - TOPOLOGY


def test_every_shard_has_two_matchers_that_know_their_place(monkeypatch):
    items = manifests("k8s/base")
    environment = containers(items)["matching"]["env"]
    (matchers,) = (
        each["spec"] for each in items if (each["kind"], each["metadata"]["name"]) == ("StatefulSet", "matching")
    )
    for name in ("IRISDEX_MATCHING", "IRISDEX_MATCHERS", "IRISDEX_SHARDS"):
        monkeypatch.setenv(name, environment[name])
    places = {}
    for number in range(matchers["replicas"]):
        shard = (
            environment["IRISDEX_SHARD"]
            .replace("$(NUMBER)", str(number))
            .replace("$(IRISDEX_SHARDS)", environment["IRISDEX_SHARDS"])
        )
        monkeypatch.setenv("IRISDEX_SHARD", shard)
        places.setdefault(settings.own_shard(), []).append(f"matching-{number}.{matchers['serviceName']}:50055")
    assert places == {Shard(number, 2): listed for number, listed in enumerate(settings.shards())}
    assert list(map(len, places.values())) == [2, 2]


def test_the_network_policies_let_through_what_compose_calls_and_keep_the_stages_out():
    items = manifests("k8s/base")
    labels = {name: each["pod"]["metadata"]["labels"] for name, each in containers(items).items()}

    def selects(selector, name):
        listed = all(labels[name].get(rule["key"]) in rule["values"] for rule in selector.get("matchExpressions", ()))
        return listed and selector.get("matchLabels", {}).items() <= labels[name].items()

    def allowed(caller, name, port):
        policies = [
            each["spec"]
            for each in items
            if each["kind"] == "NetworkPolicy" and selects(each["spec"]["podSelector"], name)
        ]
        rules = [rule for policy in policies for rule in policy["ingress"] if {"port": port} in rule["ports"]]
        return any(selects(peer["podSelector"], caller) for rule in rules for peer in rule["from"])

    calls = [
        (caller, name, int(port))
        for caller, service in compose.services(["docker-compose.yml"]).items()
        for name, port in re.findall(r"(\w+):(\d+)", " ".join(service.environment.values()))
    ]
    services = {
        (each["spec"]["selector"]["app"], each["spec"]["ports"][0]["port"])
        for each in items
        if each["kind"] == "Service"
    }
    assert {call[1:] for call in calls} | {("gateway", 8000)} == services
    assert [call for call in calls if not allowed(*call)] == []
    forbidden = [("postgres", 5432), ("minio", 9000), ("redis", 6379), ("matching", 50055), ("triton", 8001)]
    assert [target for target in forbidden if allowed("ingest", *target)] == []


def test_external_stores_leave_none_of_their_own():
    items = manifests("k8s/overlays/external-stores")
    assert not {"postgres", "minio"} & {each["metadata"]["name"] for each in items}
    assert containers(items)["models"]["env"]["IRISDEX_S3_URL"].startswith("https://")
