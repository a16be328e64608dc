"""The services of compose files, as Docker Compose itself reads them."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stack.programs import programs

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Service:
    name: str
    image: str
    """Without its registry and its tag."""
    entrypoint: list[str] | None
    command: list[str]
    environment: dict[str, str]
    ports: list[str]
    """That it listens on. The first is the one that its callers use."""
    volumes: dict[str, str]
    """Their names, by where they are mounted."""
    networks: set[str]
    after: list[str]
    healthcheck: list[str] | None
    """Nothing for one that runs once."""
    stop_signal: str

    @classmethod
    def of(cls, name: str, fields: Mapping[str, Any]) -> "Service":
        kind, *test = fields.get("healthcheck", {}).get("test", [None])
        return cls(
            name,
            fields["image"].rpartition("/")[2].partition(":")[0],
            fields.get("entrypoint"),
            fields.get("command") or [],
            fields.get("environment", {}),
            fields.get("expose", []),
            {volume["target"]: volume["source"] for volume in fields.get("volumes", ())},
            set(fields.get("networks", ())),
            list(fields.get("depends_on", ())),
            {"CMD": test, "CMD-SHELL": ["sh", "-c", *test]}.get(kind),
            fields.get("stop_signal", "SIGTERM"),
        )


def rendered(files: Sequence[str], variables: Mapping[str, str] = {}, root: Path = ROOT) -> dict[str, Any]:
    """Neither the caller's variables nor a .env file has any say."""
    command = [str(programs() / "docker-compose"), f"--env-file={os.devnull}", *(f"--file={each}" for each in files)]
    done = subprocess.run(
        [*command, "config", "--format=json"], cwd=root, env=variables, capture_output=True, text=True
    )
    if done.returncode or done.stderr:
        raise RuntimeError(f"compose refuses {', '.join(files)}: {done.stderr}")
    project: dict[str, Any] = json.loads(done.stdout.replace("$$", "$"))
    return project


def services(files: Sequence[str], variables: Mapping[str, str] = {}) -> dict[str, Service]:
    return {name: Service.of(name, fields) for name, fields in rendered(files, variables)["services"].items()}
