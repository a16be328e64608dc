"""Stands in for what each image does for its container."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from stack.compose import ROOT, Service
from stack.programs import AS_ROOT, programs, triton

_ENTRYPOINTS = {"irisdex": ["irisdex"], "irisdex-trainer": ["irisdex"], "irisdex-minio": ["minio"]}


def command_of(service: Service) -> list[str]:
    """This Triton has no GPU."""
    command = [*(service.entrypoint or _ENTRYPOINTS.get(service.image, [])), *service.command]
    command = [each for each in command if each != "--gpu"]
    if service.image == "postgres":
        return [*command, "-c", "unix_socket_directories="]
    return [*command, f"--backend-directory={triton() / 'backends'}"] if "tritonserver" in command else command


def environment_of(service: Service) -> dict[str, str]:
    # Triton's Python backend finds this environment's packages through PATH alone.
    folders = [Path(sys.executable).parent, ROOT / "deploy/bin", programs(), triton() / "bin", os.environ["PATH"]]
    environment = {"PATH": os.pathsep.join(map(str, folders))}
    if "tritonserver" in service.command:
        libraries = f"{triton() / 'lib'}:{sysconfig.get_config_var('LIBDIR')}"
        environment |= {"LD_LIBRARY_PATH": libraries, "ORT_DISABLE_TELEMETRY": "1"}
    return environment


def user_of(service: Service) -> str | None:
    return "nobody" if service.image == "postgres" and AS_ROOT else None


def prepare(service: Service, environment: Mapping[str, str], volumes: list[Path]) -> None:
    if service.image != "postgres" or (data := Path(environment["PGDATA"])).exists():
        return
    if user := user_of(service):
        for volume in volumes:
            shutil.chown(volume, user)
    login = [f"--username={environment['POSTGRES_USER']}", f"--pwfile={environment['POSTGRES_PASSWORD_FILE']}"]
    for program, arguments, given in (
        ("initdb", [*login, "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "-D", str(data)], ""),
        ("postgres", ["--single", "-D", str(data), "postgres"], f"CREATE DATABASE {environment['POSTGRES_DB']}"),
    ):
        command = [str(programs() / program), *arguments]
        if (
            done := subprocess.run(command, input=given, text=True, user=user, cwd="/", capture_output=True)
        ).returncode:
            raise RuntimeError(f"{program} failed: {done.stderr}")
