"""The optimisation loop, which can be stopped and resumed without changing its result."""

import io
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from irisdex.files import replace_file

log = logging.getLogger(__name__)

_CHECKPOINT_STEPS = 100
_WARM_UP = 0.04

Loss = Callable[[np.random.Generator, float], Tensor]
"""The loss of one random batch, given how far training has come, from 0 to 1."""


def optimise(model: nn.Module, loss: Loss, *, steps: int, rate: float, seed: list[int], checkpoint: Path) -> None:
    """Each step draws from its own generator, so the checkpoint needs no random state."""
    model.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    groups = [
        {
            "params": [weight for weight in model.parameters() if (weight.ndim > 1) == decays],
            "weight_decay": 0.05 * decays,
        }
        for decays in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
    losses, started = [], time.monotonic()
    for step in range(done, steps):
        progress = step / steps
        for group in optimiser.param_groups:
            group["lr"] = rate * min((step + 1) / (_WARM_UP * steps), (1 + math.cos(math.pi * progress)) / 2)
        value = loss(np.random.default_rng([*seed, step]), progress)
        optimiser.zero_grad()
        torch.autograd.backward(value)
        nn.utils.clip_grad_norm_(model.parameters(), 2.0, error_if_nonfinite=True)
        optimiser.step()
        losses.append(value.item())
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps:
            file = io.BytesIO()
            torch.save({"model": model.state_dict(), "optimiser": optimiser.state_dict(), "done": step + 1}, file)
            replace_file(checkpoint, file.getvalue())
            seconds = time.monotonic() - started
            log.info("%s: step %d of %d, loss %.4f, %.0f s", checkpoint.stem, step + 1, steps, np.mean(losses), seconds)
            losses.clear()
    model.eval()


def low_precision(wanted: bool = True) -> torch.autocast:
    """bfloat16 doubles the speed where the CPU has it, and is very slow where it does not."""
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and torch.cpu._is_avx512_bf16_supported())
