"""`python dying.py STEP ARGUMENT...` runs irisdex, and kills it just before it would commit the end of that step."""

import os
import signal
import sys
from contextlib import contextmanager
from datetime import timedelta

from irisdex.cli import main
from irisdex.engine.rollouts import runner
from irisdex.store.moves import Move

step, saving = sys.argv.pop(1), Move._saving


@contextmanager
def dying(move, state):
    with saving(move, state) as transaction:
        yield transaction
        if move.state.step == step and (state.step != step or step == "forget"):
            os.kill(os.getpid(), signal.SIGKILL)


Move._saving, runner.LEASE = dying, timedelta(seconds=3)
main()
