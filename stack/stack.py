"""The parts, their settings, and the order in which they start."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

import grpc
import httpx
import psycopg
from grpc_health.v1 import health_pb2, health_pb2_grpc
from minio import Minio

from irisdex.files import replace_file
from stack.process import Process
from stack.programs import AS_ROOT, program, triton

HOST = "127.0.0.1"
BUCKET, INBOX = "irisdex", "inbox"
_STAGES = ("segmentation", "localization", "encoding", "ingest")
_SECRETS = ("postgres", "redis", "minio", "master", "cluster", "admin")
_IRISDEX = (sys.executable, "-m", "irisdex")


class Stack:
    """Its data, secrets and logs are in `folder`, and it can be started there again."""

    def __init__(
        self, folder: Path, *, port: int | None = None, shards: int = 2, replicas: int = 1, workers: int = 1
    ) -> None:
        self.folder = folder
        self.parts: dict[str, Process] = {}
        self.port = cache(lambda name: port if name == "gateway" and port else _free_port())
        self._matchers = [[f"matching-{shard}-{replica}" for replica in range(replicas)] for shard in range(shards)]
        self._workers = [f"worker-{number}" for number in range(workers)]
        (folder / "logs").mkdir(parents=True, exist_ok=True)
        if not (file := folder / "secrets.json").exists():
            replace_file(file, json.dumps({name: secrets.token_hex(24) for name in _SECRETS}).encode())
        self.secrets: dict[str, str] = json.loads(file.read_text())
        self.url = f"http://{self.address('gateway')}"
        self.settings = {
            "IRISDEX_DATABASE_URL": f"postgresql://irisdex:{self.secrets['postgres']}@{self.address('postgres')}/postgres",
            "IRISDEX_S3_URL": f"http://irisdex:{self.secrets['minio']}@{self.address('minio')}/{BUCKET}",
            "IRISDEX_S3_INBOX": INBOX,
            "IRISDEX_REDIS_URL": f"redis://:{self.secrets['redis']}@{self.address('redis')}/0",
            "IRISDEX_TRITON": self.address("triton"),
            "IRISDEX_MATCHING": ";".join(",".join(map(self.address, shard)) for shard in self._matchers),
            "IRISDEX_MASTER_KEY": self.secrets["master"],
            "IRISDEX_CLUSTER_SECRET": self.secrets["cluster"],
            "IRISDEX_ADMIN_KEY": self.secrets["admin"],
        } | {f"IRISDEX_{stage.upper()}": self.address(stage) for stage in _STAGES}

    def address(self, name: str) -> str:
        return f"{HOST}:{self.port(name)}"

    def s3(self) -> Minio:
        return Minio(self.address("minio"), "irisdex", self.secrets["minio"], secure=False)

    def __enter__(self) -> Self:
        try:
            self._start({"postgres": self._postgres(), "redis": self._redis(), "minio": self._minio()})
            if not self.s3().bucket_exists(INBOX):
                self.s3().make_bucket(INBOX)
            matchers = {
                name: self._service(name, "matching", {"IRISDEX_SHARD": f"{number}/{len(self._matchers)}"})
                for number, shard in enumerate(self._matchers)
                for name in shard
            }
            stages = {stage: self._service(stage, stage, {}) for stage in _STAGES}
            workers = {
                name: self._irisdex(name, ["worker"], self._logged(name, "taking jobs")) for name in self._workers
            }
            gateway = self._irisdex(
                "gateway", ["gateway", f"--port={self.port('gateway')}"], lambda: _answers(f"{self.url}/readyz")
            )
            workers["trainer"] = self._irisdex("trainer", ["trainer"], self._logged("trainer", "taking jobs"))
            self._start({"triton-models": self._triton_models()})
            self._start({"triton": self._triton(), **stages, **matchers, **workers, "gateway": gateway})
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for part in reversed(self.parts.values()):
            part.stop()

    def _start(self, parts: Mapping[str, Process]) -> None:
        self.parts |= parts
        for part in parts.values():
            part.log.unlink(missing_ok=True)
            part.start()
        for part in parts.values():
            part.wait_until_ready()

    def _log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"

    def _logged(self, name: str, words: str) -> Callable[[], bool]:
        return lambda: words in self._log(name).read_text()

    def _postgres(self) -> Process:
        home, user = self.folder / "postgres", "nobody" if AS_ROOT else None
        if not (data := home / "data").exists():
            home.mkdir(mode=0o700, exist_ok=True)
            replace_file(password := home / "password", self.secrets["postgres"].encode())
            for path in (home, password) if user else ():
                shutil.chown(path, "nobody")
            options = [
                "--username=irisdex",
                f"--pwfile={password}",
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--no-locale",
            ]
            subprocess.run(
                [program("initdb"), data, *options], user=user, cwd="/", check=True, stdout=subprocess.DEVNULL
            )
            password.unlink()

        def is_ready() -> bool:
            try:
                psycopg.connect(self.settings["IRISDEX_DATABASE_URL"]).close()
            except psycopg.OperationalError:
                return False
            return True

        options = ["-h", HOST, "-p", str(self.port("postgres")), "-k", "", "-c", "max_connections=300"]
        return Process(
            [program("postgres"), "-D", data, *options],
            self._log("postgres"),
            is_ready,
            user=user,
            stop_signal=signal.SIGINT,
        )

    def _redis(self) -> Process:
        config = f'bind {HOST}\nport {self.port("redis")}\nrequirepass {self.secrets["redis"]}\nsave ""\n'
        replace_file(file := self.folder / "redis.conf", config.encode())
        return Process([program("redis-server"), file], self._log("redis"), lambda: _listens(self.port("redis")))

    def _minio(self) -> Process:
        (data := self.folder / "minio").mkdir(mode=0o700, exist_ok=True)
        environment = {
            "MINIO_ROOT_USER": "irisdex",
            "MINIO_ROOT_PASSWORD": self.secrets["minio"],
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        command: list[str | Path] = [program("minio"), "server", data, "--address", self.address("minio"), "--quiet"]
        ready = f"http://{self.address('minio')}/minio/health/cluster"
        return Process(command, self._log("minio"), lambda: _answers(ready), environment)

    def _triton_models(self) -> Process:
        command: list[str | Path] = [*_IRISDEX, "triton-models", self.folder / "models", "--recipe=keye", "--follow"]
        return Process(command, self._log("triton-models"), self._logged("triton-models", "following"), self.settings)

    def _triton(self) -> Process:
        server = triton()
        options = {
            "model-repository": self.folder / "models",
            "model-control-mode": "poll",
            "repository-poll-secs": 1,
            "backend-directory": server / "backends",
            "grpc-address": HOST,
            "grpc-port": self.port("triton"),
            "http-address": HOST,
            "http-port": self.port("triton-http"),
            "allow-metrics": "false",
            "exit-timeout-secs": 3,
        }
        environment = {
            # Its Python backend finds this environment's packages through PATH alone.
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{server / 'lib'}:{sysconfig.get_config_var('LIBDIR')}",
            "ORT_DISABLE_TELEMETRY": "1",
        }
        flags = ["--disable-auto-complete-config", *(f"--{name}={value}" for name, value in options.items())]
        ready = f"http://{self.address('triton-http')}/v2/health/ready"
        return Process([server / "bin/tritonserver", *flags], self._log("triton"), lambda: _answers(ready), environment)

    def _service(self, name: str, service: str, settings: Mapping[str, str]) -> Process:
        options = [service, f"--port={self.port(name)}", f"--health-port={self.port(name + '-health')}"]
        return self._irisdex(name, options, lambda: _serving(self.address(name + "-health")), settings)

    def _irisdex(
        self, name: str, options: list[str], is_ready: Callable[[], bool], settings: Mapping[str, str] = {}
    ) -> Process:
        return Process([*_IRISDEX, "serve", *options], self._log(name), is_ready, self.settings | dict(settings))


_taken: set[int] = set()


def _free_port() -> int:
    """Below the range that outgoing connections take, so that a part that restarts finds it still free."""
    while (port := 15000 + secrets.randbelow(15000)) in _taken or not _can_bind(port):
        pass
    _taken.add(port)
    return port


def _can_bind(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _answers(url: str) -> bool:
    try:
        return httpx.get(url, timeout=15, trust_env=False).is_success
    except httpx.HTTPError:
        return False


def _serving(address: str) -> bool:
    with grpc.insecure_channel(
        address, [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    ) as channel:
        stub: Any = health_pb2_grpc.HealthStub(channel)
        try:
            answer = stub.Check(health_pb2.HealthCheckRequest(), timeout=2)
        except grpc.RpcError:
            return False
        return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)
