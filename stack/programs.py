"""Installs the real Postgres, Redis, MinIO, buf and Triton, once."""

import asyncio
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs
import rattler
from filelock import FileLock

_FROM_CONDA_FORGE = ("postgresql", "redis-server", "minio-server", "buf")
_TRITON_WHEEL = "nvidia-pytriton==0.7.0"
"""NVIDIA's only wheel with the whole server in it: release 2.51, as in the 24.10 container."""

# Postgres will not run as root, and the user that it runs as instead cannot enter root's home.
AS_ROOT = os.geteuid() == 0
_CACHE = (platformdirs.site_cache_path if AS_ROOT else platformdirs.user_cache_path)("irisdex-stack")


def program(name: str) -> Path:
    return _installed("conda", " ".join(_FROM_CONDA_FORGE), _install_from_conda_forge) / "bin" / name


def triton() -> Path:
    """The folder with the server's bin, lib and backends."""
    backend = Path(__file__).with_name("onnx_backend.py")
    version = f"{sys.version_info.major}.{sys.version_info.minor}"

    def install(folder: Path) -> None:
        # Its dependencies are those of a client library that is not used, and would hold NumPy back.
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", str(folder), _TRITON_WHEEL], check=True)
        server = folder / "pytriton/tritonserver"
        stub = server / "python_backend_stubs" / version / "triton_python_backend_stub"
        shutil.copy(stub, server / "backends/python")
        (server / "backends/onnxruntime").mkdir()
        shutil.copy(backend, server / "backends/onnxruntime/model.py")

    return _installed("triton", _TRITON_WHEEL + version + backend.read_text(), install) / "pytriton/tritonserver"


def _installed(kind: str, wanted: str, install: Callable[[Path], None]) -> Path:
    folder = _CACHE / f"{kind}-{hashlib.sha256(wanted.encode()).hexdigest()[:8]}"
    _CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (done := folder / ".installed").exists():
            print(f"Installing into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            done.touch()
    return folder


def _install_from_conda_forge(folder: Path) -> None:
    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], _FROM_CONDA_FORGE, virtual_packages=machine)
        await rattler.install(records, folder, cache_dir=_CACHE / "packages", show_progress=False)

    asyncio.run(install())
