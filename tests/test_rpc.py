import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from eyes import random_template
from irisdex.core.capture import Capture, ImageFile, Purpose
from irisdex.core.context import request_id, seconds_left, serving
from irisdex.core.errors import Unavailable, UnusableCapture, error_kinds
from irisdex.core.quality import Measures
from irisdex.core.reasons import Reason
from irisdex.core.recipe import RecipeKey
from irisdex.core.sides import Side
from irisdex.inference.repository import write_repository
from irisdex.ingest.remote import IngestService, RemoteIngest
from irisdex.recipes import SELF_CONTAINED, find_recipe
from irisdex.recipes.downloads import files_beside
from irisdex.rpc.calling import Replicas, channel
from irisdex.rpc.server import Server
from irisdex.rpc.trust import PEER_NAME, Trust
from irisdex.rpc.v1.ingest_pb2 import ExtractRequest
from irisdex.rpc.v1.ingest_pb2_grpc import IngestServiceStub, add_IngestServiceServicer_to_server
from servers import eventually
from stack.compose import ROOT
from stack.programs import programs

SECRET, FILE = "s" * 32, ImageFile("eye.jpg", b"x")
CAPTURES = [
    Capture(random_template(np.random.default_rng(0)), 70, (), Side.LEFT, 0.0, 0.4, Measures(*range(10)), b"png"),
    Capture(None, reasons=(Reason.GLARE, Reason.BLURRED)),
]


def files(folder, pattern):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob(pattern)
        if path.is_file() and path.suffix != ".pyc"
    }


def test_the_protos_pass_buf_lint():
    subprocess.run([programs() / "buf", "lint"], cwd=ROOT / "proto", check=True)


def test_the_stubs_are_those_of_the_protos(tmp_path):
    """To mend: make proto"""
    subprocess.run([sys.executable, ROOT / "proto/generate.py", tmp_path], check=True, capture_output=True)
    assert files(tmp_path, "*_pb2*") == files(ROOT / "services", "*_pb2*") != {}


@pytest.mark.parametrize(("folder", "gpu"), [("triton_models", False), ("deploy/jetson/triton_models", True)])
def test_triton_models_holds_the_shipped_recipes(tmp_path, folder, gpu):
    """To mend: make triton-models"""
    write_repository(tmp_path, map(find_recipe, SELF_CONTAINED), files_beside, gpu=gpu)
    assert files(tmp_path, "*") == files(ROOT / folder, "*")


@contextmanager
def service(extract, check=lambda: None, threads=None):
    stage = type("Stage", (), {"extract": lambda _, file, purpose: extract() or CAPTURES})()
    server = Server("127.0.0.1:0", Trust(SECRET), check, threads=threads)
    add_IngestServiceServicer_to_server(IngestService(lambda _: stage), server.grpc)
    with server:
        yield f"127.0.0.1:{server.port}"


def client(*addresses, secret=SECRET):
    return RemoteIngest(Replicas("ingest", addresses, Trust(secret), IngestServiceStub), RecipeKey("0", "m"))


def test_only_holders_of_the_secret_are_heard_or_believed():
    calls = []
    with service(lambda: calls.append(1)) as address:
        with pytest.raises(Unavailable):
            client(address, secret="t" * 32).extract(FILE, Purpose.PROBE)
        ours, theirs = Trust(SECRET), Trust("t" * 32)
        named = [("grpc.ssl_target_name_override", PEER_NAME), ("grpc.enable_http_proxy", 0)]
        for stranger in (
            grpc.insecure_channel(address, named[1:]),
            grpc.secure_channel(address, grpc.ssl_channel_credentials(ours._root), named),
            grpc.secure_channel(address, grpc.ssl_channel_credentials(ours._root, theirs._key, theirs._chain), named),
        ):
            with pytest.raises(grpc.RpcError):
                IngestServiceStub(stranger).Extract(ExtractRequest(), timeout=5)
        assert (client(address).extract(FILE, Purpose.PROBE), calls) == (CAPTURES, [1])


def test_every_error_arrives_as_it_was_raised():
    errors = [UnusableCapture(Reason.NO_IRIS) if kind is UnusableCapture else kind("é " * 9) for kind in error_kinds()]

    def fail():
        raise raised

    with service(fail) as address:
        for raised in errors:
            with pytest.raises(type(raised)) as arrived:
                client(address).extract(FILE, Purpose.PROBE)
            assert (arrived.type, str(arrived.value), arrived.value.details) == (
                type(raised),
                str(raised),
                raised.details,
            )
        raised = KeyError("a bug")
        with pytest.raises(Unavailable):
            client(address).extract(FILE, Purpose.PROBE)


def test_the_request_id_and_the_deadline_travel():
    seen, stuck = [], threading.Event()
    with service(lambda: seen.append((request_id(), seconds_left()))) as address, serving("abc", 20):
        client(address).extract(FILE, Purpose.PROBE)
    assert [(request, 0 < left <= 20.5) for request, left in seen] == [("abc", True)]
    with service(stuck.wait) as address:
        with serving("abc", 0.3), pytest.raises(Unavailable, match="DEADLINE_EXCEEDED"):
            client(address).extract(FILE, Purpose.PROBE)
        stuck.set()


def test_a_full_service_sheds_load_to_another_replica():
    release = threading.Event()
    with (
        service(lambda: release.wait() and None, threads=1) as full,
        service(lambda: None) as free,
        ThreadPoolExecutor(12) as pool,
    ):
        calls = [pool.submit(client(full).extract, FILE, Purpose.PROBE) for _ in range(12)]
        eventually(lambda: sum(call.done() for call in calls) == 4)
        assert client(full, free).extract(FILE, Purpose.PROBE) == CAPTURES
        release.set()
    assert sorted("RESOURCE_EXHAUSTED" in str(call.exception()) for call in calls) == [False] * 8 + [True] * 4


def test_a_stopping_service_finishes_its_calls():
    entered, release = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool, service(lambda: entered.set() or (release.wait() and None)) as address:
        call = pool.submit(client(address).extract, FILE, Purpose.PROBE)
        entered.wait()
        threading.Timer(0.5, release.set).start()
    assert call.result() == CAPTURES


def test_health_follows_the_check():
    faults = ["starting"]

    def check():
        if faults:
            raise Unavailable(faults[0])

    with service(lambda: None, check) as address:
        health = health_pb2_grpc.HealthStub(channel(address, Trust(SECRET)))

        def status():
            return health_pb2.HealthCheckResponse.ServingStatus.Name(
                health.Check(health_pb2.HealthCheckRequest()).status
            )

        assert status() == "NOT_SERVING"
        faults.clear()
        eventually(lambda: status() == "SERVING")
