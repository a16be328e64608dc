"""The optimisation loop, which can be stopped and resumed without changing its result. A GPU is used if present."""

import copy
import io
import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from irisdex.core.errors import TrainingFailed
from irisdex.files import replace_file
from irisdex.training.workers import in_workers

log = logging.getLogger(__name__)

_LEAST_PULL = 0.005
_WARM_UP = 0.04
_GRACE = 0.05
"""Of the time limit: a slow start changes nothing."""

Draw = Callable[[np.random.Generator], Sequence[NDArray[Any]]]
"""One random batch."""
Loss = Callable[[Sequence[Tensor], float], Tensor]
"""The loss of a batch, given how far training has come, from 0 to 1."""
Watch = Callable[[nn.Module], Mapping[str, float]]
"""Figures for a learning curve, of a model that is not to be changed."""
History = list[dict[str, float]]
"""At each checkpoint: the step, the seconds of processor time so far, the mean loss, and what was watched."""


@dataclass(frozen=True, slots=True)
class Run:
    steps: int
    batch: int
    seed: tuple[int, ...]
    checkpoint: Path | None
    every: int = 250
    """Steps between checkpoints."""
    seconds: float = math.inf
    """A machine that would take longer goes through the same schedule in fewer steps."""
    report: Callable[[float], object] = lambda _: None


def scaled(count: int, effort: float) -> int:
    """Of steps, or of a batch. Both grow with the root of the effort, so the work grows with it."""
    return max(2, round(count * math.sqrt(effort)))


def optimise(
    model: nn.Module, draw: Draw, loss: Loss, rate: float, run: Run, *, steady: bool = False, watch: Watch | None = None
) -> History:
    """AdamW on a cosine or, if `steady`, plain Adam at a constant rate, whose result is a running mean of the weights.

    Each step draws from its own generator, so the checkpoint needs no random state.
    """
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    result = copy.deepcopy(model) if steady else model
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=True) if steady else _decaying(model)
    parts: dict[str, Any] = {"model": model, "result": result, "optimiser": optimiser}
    history: History = []
    if run.checkpoint and run.checkpoint.exists():
        saved = torch.load(run.checkpoint, "cpu")
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        history = saved["history"]
    done, seconds = (int(history[-1]["step"]), history[-1]["seconds"]) if history else (0, 0.0)

    def batch(step: int) -> list[Tensor]:
        return [torch.from_numpy(part) for part in draw(np.random.default_rng([*run.seed, step]))]

    losses, started = [], time.process_time() - seconds
    begun = time.monotonic()
    for step, tensors in enumerate(in_workers(batch, range(done, run.steps), spare=1), done):
        if (progress := max(step / run.steps, (time.monotonic() - begun) / run.seconds - _GRACE)) >= 1:
            break
        run.report(progress)
        for group in () if steady else optimiser.param_groups:
            group["lr"] = rate * min((step + 1) / (_WARM_UP * run.steps), (1 + math.cos(math.pi * progress)) / 2)
        value = loss([tensor.to(device) for tensor in tensors], progress)
        optimiser.zero_grad()
        torch.autograd.backward(value)
        if not nn.utils.clip_grad_norm_(model.parameters(), 2.0).isfinite():
            raise TrainingFailed(f"the run diverged at step {step + 1}")
        optimiser.step()
        losses.append(value.item())
        if steady:
            _follow(result, model, max(_LEAST_PULL, min(10 / (step + 1), 1)))
        if run.checkpoint and ((done := step + 1) % run.every == 0 or done == run.steps):
            figures = {"step": done, "seconds": time.process_time() - started, "loss": float(np.mean(losses))}
            with torch.inference_mode():
                history.append(figures | dict(watch(result.eval()) if watch else {}))
            model.train()
            file = io.BytesIO()
            torch.save({name: part.state_dict() for name, part in parts.items()} | {"history": history}, file)
            replace_file(run.checkpoint, file.getvalue())
            said = ", ".join(f"{name} {figure:.5g}" for name, figure in history[-1].items())
            log.info("%s, of %d steps: %s", run.checkpoint.stem, run.steps, said)
            losses.clear()
    model.load_state_dict(result.state_dict())
    model.cpu().eval()
    return history


def _decaying(model: nn.Module) -> torch.optim.Optimizer:
    groups = [
        {
            "params": [weight for weight in model.parameters() if (weight.ndim > 1) == decays],
            "weight_decay": 0.05 * decays,
        }
        for decays in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _follow(mean: nn.Module, model: nn.Module, pull: float) -> None:
    for kept, new in zip(mean.state_dict().values(), model.state_dict().values(), strict=True):
        if kept.is_floating_point():
            kept.lerp_(new, pull)


def low_precision(inputs: Tensor, wanted: bool = True) -> torch.autocast:
    """bfloat16 doubles the speed where the processor has it, and is very slow where it does not."""
    native = torch.cuda.is_bf16_supported(False) if inputs.is_cuda else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(inputs.device.type, torch.bfloat16, enabled=wanted and native)
