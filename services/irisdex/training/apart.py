"""Fine-tuning as a child process. It is given its work on stdin, and ends when that is closed."""

import os
import pickle
import signal
import sys
import threading

from irisdex.core.errors import IrisdexError

_NICENESS = 5
_PATIENCE = 3
"""On a busy machine it is better to take longer than to learn less."""


def main() -> None:
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must stay out of the pipe.

    def say(message: object) -> None:
        pickle.dump(message, out)
        out.flush()

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    start, eyes, effort = pickle.load(sys.stdin.buffer)
    threading.Thread(target=lambda: os.read(0, 1) or os._exit(1), daemon=True).start()
    if os.name == "posix":
        os.nice(_NICENESS)
    from irisdex.training.tuning import fine_tuned

    try:
        say(fine_tuned(start, eyes, lambda done: say(float(done)), effort, patience=_PATIENCE))
    except IrisdexError as error:
        say(error)


if __name__ == "__main__":
    main()
