"""`python -m stack.bench OPTION...` runs `irisdex bench` with them, on a stack that is thrown away afterwards."""

import os
import subprocess
import sys

from stack.stack import Stack, scratch_folder

with scratch_folder() as folder, Stack(folder) as stack:
    environment = os.environ | stack.settings | {"IRISDEX_API_KEY": stack.key}
    command = [sys.executable, "-m", "irisdex", "bench", *sys.argv[1:], f"--store={stack.url}"]
    sys.exit(subprocess.run(command, env=environment).returncode)
