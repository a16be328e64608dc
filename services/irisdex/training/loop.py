"""The optimisation loop, which can be stopped and resumed without changing its result. A GPU is used if present."""

import io
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from irisdex.files import replace_file
from irisdex.training.workers import in_workers

log = logging.getLogger(__name__)

_CHECKPOINT_STEPS = 250
_WARM_UP = 0.04

Draw = Callable[[np.random.Generator], Sequence[NDArray[Any]]]
"""One random batch."""
Loss = Callable[[Sequence[Tensor], float], Tensor]
"""The loss of a batch, given how far training has come, from 0 to 1."""


@dataclass(frozen=True, slots=True)
class Run:
    steps: int
    batch: int
    seed: tuple[int, ...]
    checkpoint: Path


def optimise(model: nn.Module, draw: Draw, loss: Loss, rate: float, run: Run) -> None:
    """Each step draws from its own generator, so the checkpoint needs no random state."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    groups = [
        {
            "params": [weight for weight in model.parameters() if (weight.ndim > 1) == decays],
            "weight_decay": 0.05 * decays,
        }
        for decays in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    done = 0
    if run.checkpoint.exists():
        saved = torch.load(run.checkpoint, "cpu")
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]

    def batch(step: int) -> list[Tensor]:
        return [torch.from_numpy(part) for part in draw(np.random.default_rng([*run.seed, step]))]

    losses, started = [], time.monotonic()
    for step, parts in enumerate(in_workers(batch, range(done, run.steps), spare=1), done):
        progress = step / run.steps
        for group in optimiser.param_groups:
            group["lr"] = rate * min((step + 1) / (_WARM_UP * run.steps), (1 + math.cos(math.pi * progress)) / 2)
        value = loss([part.to(device) for part in parts], progress)
        optimiser.zero_grad()
        torch.autograd.backward(value)
        nn.utils.clip_grad_norm_(model.parameters(), 2.0, error_if_nonfinite=True)
        optimiser.step()
        losses.append(value.item())
        if (done := step + 1) % _CHECKPOINT_STEPS == 0 or done == run.steps:
            file = io.BytesIO()
            torch.save({"model": model.state_dict(), "optimiser": optimiser.state_dict(), "done": done}, file)
            replace_file(run.checkpoint, file.getvalue())
            seconds = time.monotonic() - started
            log.info(
                "%s: step %d of %d, loss %.4f, %.0f s", run.checkpoint.stem, done, run.steps, np.mean(losses), seconds
            )
            losses.clear()
    model.cpu().eval()


def low_precision(inputs: Tensor, wanted: bool = True) -> torch.autocast:
    """bfloat16 doubles the speed where the processor has it, and is very slow where it does not."""
    native = torch.cuda.is_bf16_supported(False) if inputs.is_cuda else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(inputs.device.type, torch.bfloat16, enabled=wanted and native)
