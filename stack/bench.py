"""`python -m stack.bench OPTION...` runs `irisdex bench` with them, on a stack that is thrown away afterwards."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from stack.stack import Stack

with tempfile.TemporaryDirectory(prefix="irisdex-stack-") as folder:
    Path(folder).chmod(0o711)  # Postgres may run as another user.
    with Stack(Path(folder)) as stack:
        environment = os.environ | stack.settings | {"IRISDEX_API_KEY": stack.secrets["admin"]}
        command = [sys.executable, "-m", "irisdex", "bench", *sys.argv[1:], f"--store={stack.url}"]
        sys.exit(subprocess.run(command, env=environment).returncode)
