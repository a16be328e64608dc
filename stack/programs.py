"""Installs the real programs that the stack and the tests run, each when it is first needed."""

import asyncio
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import platformdirs
import rattler
from filelock import FileLock

_FROM_CONDA_FORGE = {
    "stack": ("postgresql=18", "redis-server=8", "minio-server=2025.01.20.14.49.07", "docker-compose", "curl", "buf"),
    "kubernetes": ("kubernetes-server", "kubernetes-client", "etcd"),
    "garage": ("garage",),
    "prometheus": ("prometheus",),
}
_TRITON_WHEEL = "nvidia-pytriton==0.7.0"
"""NVIDIA's only wheel with the whole server in it: release 2.51, as in the 24.10 container."""

# Postgres will not run as root, and the user that it runs as instead cannot enter root's home.
AS_ROOT = os.geteuid() == 0
_CACHE = (platformdirs.site_cache_path if AS_ROOT else platformdirs.user_cache_path)("irisdex-stack")


def programs(group: str = "stack") -> Path:
    """The folder that has them."""
    packages = _FROM_CONDA_FORGE[group]
    return _installed(group, " ".join(packages), partial(_install_from_conda_forge, packages)) / "bin"


def chromium() -> str:
    with _alone("chromium"):
        if not shutil.which("chromium") and AS_ROOT:
            for step in ("update", "install --yes --no-install-recommends chromium fonts-dejavu-core"):
                subprocess.run(["apt-get", "--quiet=2", *step.split()], check=True, stdout=subprocess.DEVNULL)
    if not (found := shutil.which("chromium")):
        raise RuntimeError("the browser tests need chromium on the PATH, as from `sudo apt-get install chromium`")
    return found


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
    with _alone(folder.name):
        if not (done := folder / ".installed").exists():
            print(f"Installing into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            done.touch()
    return folder


def _alone(name: str) -> FileLock:
    """The tests run in several processes."""
    _CACHE.mkdir(parents=True, exist_ok=True)
    return FileLock(_CACHE / f"{name}.lock")


def _install_from_conda_forge(packages: Sequence[str], folder: Path) -> None:
    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
        await rattler.install(records, folder, cache_dir=_CACHE / "packages", show_progress=False)

    asyncio.run(install())
