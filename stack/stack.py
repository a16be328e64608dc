"""Runs compose files without a container engine: each service's own command, environment and health check.

A volume becomes a folder, and a port a free one on loopback. A service is told only of the volumes that it mounts, and
of the services that it shares a network with.
"""

import re
import secrets
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Self

import click
import psycopg
from minio import Minio

from stack import compose, images
from stack.compose import Service
from stack.process import Process

HOST = "127.0.0.1"
BUCKET = "irisdex"
SHARDED = ("docker-compose.yml", "deploy/compose.shards.yml")
files_option = click.option(
    "--file", "-f", "files", multiple=True, default=SHARDED, show_default=True, help="Compose files."
)


class Stack:
    """Its data, secrets and logs are in `folder`, and it can be started there again."""

    def __init__(
        self,
        folder: Path,
        files: Sequence[str] = SHARDED,
        *,
        port: int | None = None,
        scale: Mapping[str, int] = {},
        variables: Mapping[str, str] = {},
    ) -> None:
        """The second copy of a service that is scaled is the part NAME.2."""
        self.folder, self.services = folder, compose.services(files, variables)
        self._copies = {
            name: [name, *(f"{name}.{copy + 1}" for copy in range(1, scale.get(name, 1)))] for name in self.services
        }
        self._port = cache(lambda part, inner: port if port and (part, inner) == ("gateway", "8000") else free_port())
        self.parts: dict[str, Process] = {}
        self.url = f"http://{self.address('gateway')}"

    def address(self, part: str, port: str | None = None) -> str:
        return f"{HOST}:{self._port(part, port or self.services[part.partition('.')[0]].ports[0])}"

    def secret(self, volume: str) -> str:
        return (self.folder / "volumes" / volume / "value").read_text()

    @property
    def key(self) -> str:
        return self.secret("admin-key")

    @property
    def settings(self) -> dict[str, str]:
        """The gateway's."""
        return self._environment("gateway", self.services["gateway"])

    def postgres(self, *, autocommit: bool = False) -> psycopg.Connection:
        url = self.settings["IRISDEX_DATABASE_URL"]
        return psycopg.connect(url, password=self.secret("postgres-secret"), autocommit=autocommit)

    def s3(self) -> Minio:
        return Minio(self.address("minio"), "irisdex", self.secret("minio-secret"), secure=False)

    def __enter__(self) -> Self:
        (self.folder / "logs").mkdir(parents=True, exist_ok=True)
        waiting, ready = dict(self.services), set[str]()
        try:
            while waiting:
                wave = [waiting.pop(name) for name in list(waiting) if ready >= set(waiting[name].after)]
                started = {part: self._process(part, each) for each in wave for part in self._copies[each.name]}
                self.parts |= {part: process for part, process in started.items() if not process.runs_once}
                for process in started.values():
                    process.log.unlink(missing_ok=True)
                    process.start()
                needed = {name for each in waiting.values() for name in each.after}
                for name in needed & {each.name for each in wave}:
                    started[name].wait_until_ready()
                ready |= {each.name for each in wave}
            for process in self.parts.values():
                process.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        """The stores go last, since the others finish their work in them."""
        users = [part for name, part in self.parts.items() if name not in ("postgres", "minio", "redis", "triton")]
        for part in users:
            part.signal(signal.SIGTERM)
        for part in [*users, *self.parts.values()]:
            part.stop(told=part in users)

    def revive(self) -> list[str]:
        """Start the parts that have died, as a restart policy does. Gives their names."""
        dead = [name for name, part in self.parts.items() if not part.running]
        for name in dead:
            self.parts[name].start()
        return dead

    def _process(self, part: str, service: Service) -> Process:
        volumes = [self.folder / "volumes" / name for name in service.volumes.values()]
        for volume in volumes:
            volume.mkdir(mode=0o700, parents=True, exist_ok=True)
        environment = images.environment_of(service) | self._environment(part, service)
        images.prepare(service, environment, volumes)
        command, check = (
            [self._local(part, service, word) for word in words]
            for words in (images.command_of(service), service.healthcheck or ())
        )

        def is_ready() -> bool:
            return subprocess.run(check, env=environment, capture_output=True).returncode == 0

        log, stop = self.folder / "logs" / f"{part}.log", signal.Signals[service.stop_signal]
        return Process(command, log, is_ready if check else None, environment, images.user_of(service), stop)

    def _environment(self, part: str, service: Service) -> dict[str, str]:
        return {name: self._local(part, service, value) for name, value in service.environment.items()}

    def _local(self, part: str, service: Service, text: str) -> str:
        def replaced(found: re.Match[str]) -> str:
            if found["volume"]:
                return str(self.folder / "volumes" / service.volumes[found["volume"]])
            if found["port"]:
                return str(self._port(part, found["port"]))
            if not found["peer"]:
                return HOST
            peer = self.services[found["peer"]]
            if not (peer.networks & service.networks and found["its"] in peer.ports):
                raise RuntimeError(f"{service.name} cannot reach {found[0]}")
            return ",".join(self.address(copy, found["its"]) for copy in self._copies[peer.name])

        volumes, ports, peers = ("|".join(each) or "(?!)" for each in (service.volumes, service.ports, self.services))
        pattern = (
            rf"(?<![\w/])(?P<volume>{volumes})\b|\b(?P<peer>{peers}):(?P<its>\d+)|\b(?P<port>{ports})\b|0\.0\.0\.0"
        )
        return text if "backend-directory" in text else re.sub(pattern, replaced, text)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """One that Postgres can enter, if it runs as another user."""
    folder = Path(mkdtemp(prefix="irisdex-stack-"))
    folder.chmod(0o711)
    try:
        yield folder
    finally:
        rmtree(folder)


_taken: set[int] = set()


def free_port() -> int:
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
