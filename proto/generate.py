"""Writes the Python stubs under a source root: `make proto`."""

import os
import subprocess
import sys
from pathlib import Path

root, out = Path(__file__).parent, sys.argv[1]
protoc = [sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={root}"]
outputs = [f"--{kind}_out={out}" for kind in ("python", "grpc_python", "mypy", "mypy_grpc")]
plugins = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
subprocess.run([*protoc, *outputs, *sorted(root.rglob("*.proto"))], env=os.environ | plugins, check=True)
for unused in Path(out).rglob("values_pb2_grpc.*"):
    unused.unlink()
