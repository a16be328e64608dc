"""What rollouts use. Training has a process of its own, so that a server never loads torch or waits behind it."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec

from irisdex.core.errors import IrisdexError, MissingExtra, TrainingFailed
from irisdex.core.recipe import Recipe
from irisdex.engine.rollouts.learning import Workshop
from irisdex.recipes import DEFAULT_RECIPE
from irisdex.wiring import settings
from irisdex.wiring.stages import local_ingest


def workshop(find: Callable[[str], Recipe]) -> Workshop:
    return Workshop(find, local_ingest, _train, DEFAULT_RECIPE)


def _train(start: Recipe, eyes: Sequence[Sequence[bytes]], report: Callable[[float], None]) -> Recipe:
    """Images and weights pass through pipes, and never touch a disk."""
    if not (find_spec("torch") and find_spec("onnx")):
        raise MissingExtra.named("train")
    command = [sys.executable, "-P", "-m", "irisdex.training.apart"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("IRISDEX_")}
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
    assert child.stdin
    assert child.stdout
    try:
        child.stdin.write(pickle.dumps((start, eyes, settings.training_effort())))
        child.stdin.flush()
        while isinstance(message := pickle.load(child.stdout), float):
            report(message)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        raise TrainingFailed(f"the training process ended with the status {child.wait()}") from None
    finally:
        child.kill()
        with suppress(BrokenPipeError):
            child.__exit__(None, None, None)
    if isinstance(message, IrisdexError):
        raise message
    assert isinstance(message, Recipe)
    return message
