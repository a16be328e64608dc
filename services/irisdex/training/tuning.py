"""Adapts a recipe to a camera, from identity labels alone."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import torch

from irisdex.core.capture import Frame, ImageFile
from irisdex.core.errors import TrainingFailed
from irisdex.core.recipe import Recipe
from irisdex.evaluation.adapting import LEAST_EYES
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.ingest.decoding import decode
from irisdex.parallel import cores
from irisdex.segmentation.segmenter import VIEW
from irisdex.strip import COLUMNS, ROWS
from irisdex.training.encoder import CodeNet, train_encoder
from irisdex.training.export import from_onnx, to_onnx
from irisdex.training.labelling import model_labelled
from irisdex.training.loop import Run
from irisdex.training.scenes import rendered_scene
from irisdex.training.segmenter import UNet, train_segmenter
from irisdex.training.strips import located_eyes
from irisdex.training.workers import in_workers

T = TypeVar("T")

_SEGMENTER = Run(600, 48, (0,), None, seconds=150)
_ENCODER = Run(600, 96, (1,), None, seconds=480)
_SEGMENTER_RATE = 3e-4
_ENCODER_RATE = 4e-4
_EVEN_AT = 250
"""Images at which the result lies half-way between the old weights and the new. Few images teach noise too."""
_RENDERED, _SHUT = 300, 30
"""Eyes of other kinds, so that the segmenter does not forget them."""
_SEGMENTER_SHARE = 0.35
"""Of the time."""


@dataclass(frozen=True, slots=True)
class _Still:
    data: bytes = field(repr=False)

    def frame(self) -> Frame:
        return decode(ImageFile("an image", self.data))


def fine_tuned(
    start: Recipe,
    eyes: Sequence[Sequence[bytes]],
    report: Callable[[float], object],
    effort: float = 1,
    seed: int = 0,
    patience: float = 1,
) -> Recipe:
    """A `Trainer`. The segmenter learns from its own outlines that mates bear out, and the encoder from the mates.

    `effort` scales the steps, and `patience` the time after which a slow machine starts to leave some out.
    """
    torch.manual_seed(seed)
    torch.set_num_threads(max(cores() // 2, 1))  # The other cores draw the examples.
    stills = [list(map(_Still, mates)) for mates in eyes]

    def run(full: Run, first: float, last: float) -> Run:
        return replace(
            full,
            steps=math.ceil(full.steps * effort),
            seed=(seed, *full.seed),
            seconds=full.seconds * max(effort, 1) * patience,
            report=lambda done: report(first + done * (last - first)),
        )

    segmenter = _segmenter(start.models["segmenter"], stills, run(_SEGMENTER, 0, _SEGMENTER_SHARE), effort)
    encoder = _encoder(start.models["encoder"], segmenter, stills, run(_ENCODER, _SEGMENTER_SHARE, 1))
    return replace(start, models={"segmenter": segmenter, "encoder": encoder})


def _segmenter(start: bytes, eyes: Sequence[Sequence[_Still]], run: Run, effort: float) -> bytes:
    shape = (1, VIEW, VIEW)
    model = from_onnx(UNet(), start, shape)
    if not (own := [scene for _, scene in _stoppable(model_labelled(eyes, OnnxSession(start)), run)]):
        return start
    rendered, shut = (
        list(_stoppable(in_workers(partial(rendered_scene, shut=shut), range(math.ceil(count * min(effort, 1)))), run))
        for count, shut in ((_RENDERED, False), (_SHUT, True))
    )
    train_segmenter(model, [own, rendered], shut, run, _SEGMENTER_RATE, plain=False)
    return to_onnx(model, shape)


def _encoder(start: bytes, segmenter: bytes, eyes: Sequence[Sequence[_Still]], run: Run) -> bytes:
    shape = (2, ROWS, COLUMNS)
    model = from_onnx(CodeNet(), start, shape)
    if len(located := located_eyes(eyes, OnnxSession(segmenter))) < LEAST_EYES:
        raise TrainingFailed(f"too few to train on: {len(located)} eyes with two usable images, of {LEAST_EYES}")
    before, images = copy.deepcopy(model), sum(map(len, located))
    train_encoder(model, [located], run, _ENCODER_RATE, tuning=True)
    for name, weights in model.state_dict().items():
        weights.lerp_(before.state_dict()[name], _EVEN_AT / (_EVEN_AT + images))
    return to_onnx(model, shape)


def _stoppable(items: Iterable[T], run: Run) -> Iterator[T]:
    for item in items:
        run.report(0)
        yield item
