"""The detector's examples, whose boxes the default recipe labels, and its training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from irisdex.core.arrays import Bytes, Floats
from irisdex.core.geometry import Boundaries, Window
from irisdex.evaluation.detection import mean_average_precision
from irisdex.imaging import cut
from irisdex.segmentation.segmenter import VIEW
from irisdex.training.corpus import Photo
from irisdex.training.labelling import labelled_by_default
from irisdex.training.loop import History, Run, low_precision, optimise
from irisdex.training.scenes import Scene, rendered_scene
from irisdex.training.views import draw_view
from irisdex.training.workers import in_workers
from irisdex.training.yolo.loss import detection_loss
from irisdex.training.yolo.network import CLASSES, Yolo

_REAL_TO_RENDERED = 5
"""The paper's ratio of Thousand's images to its own."""
_RATE = 3e-3


@dataclass(frozen=True, slots=True)
class Examples:
    scenes: Sequence[Scene]
    shut_eyes: Sequence[Scene]

    @classmethod
    def of(cls, photos: Sequence[Photo]) -> Self:
        real, count = labelled_scenes(photos), -(-len(photos) // _REAL_TO_RENDERED)
        shut = in_workers(partial(rendered_scene, shut=True), range(count, count + -(-count // 10)))
        return cls([*real, *in_workers(rendered_scene, range(count))], list(shut))

    def draw(self, count: int, rng: np.random.Generator) -> list[NDArray[Any]]:
        scenes, shut = rng.integers(len(self.scenes), size=count), rng.integers(len(self.shut_eyes), size=count)
        views = [draw_view(self.scenes[a], self.shut_eyes[b], rng) for a, b in zip(scenes, shut, strict=True)]
        return [np.stack([planes[:1] for planes, _ in views]), np.stack([_boxes(eye) for _, eye in views])]


@dataclass(frozen=True, slots=True)
class WholeFrames:
    """Pictures as they were taken, to measure on."""

    views: Bytes
    boxes: Floats

    @classmethod
    def of(cls, photos: Sequence[Photo]) -> Self:
        views, boxes = [], []
        for scene in labelled_scenes(photos):
            height, width = scene.pixels.shape
            window = Window.around((width - 1) / 2, (height - 1) / 2, max(height, width))
            views.append(cut(scene.pixels, window, VIEW)[None])
            boxes.append(_boxes(scene.boundaries.transformed(window.from_frame(VIEW))))
        return cls(np.stack(views), np.stack(boxes))

    def precision(self, model: nn.Module) -> dict[str, float]:
        device = next(model.parameters()).device
        with torch.inference_mode():
            outputs = [model(views.to(device)).cpu() for views in torch.split(torch.from_numpy(self.views), 32)]
        return mean_average_precision(torch.cat(outputs).numpy(), self.boxes)


def train_detector(model: Yolo, examples: Examples, validation: WholeFrames, run: Run) -> History:
    def loss(batch: Sequence[Tensor], _: float) -> Tensor:
        with low_precision(batch[0]):
            boxes, logits = model.boxes_and_logits(batch[0])
        return detection_loss(boxes, logits, batch[1], (VIEW, VIEW), focal=model.design.focal_eiou)

    return optimise(model, partial(examples.draw, run.batch), loss, _RATE, run, watch=validation.precision)


def labelled_scenes(photos: Sequence[Photo]) -> list[Scene]:
    return [scene for scene in labelled_by_default(photos, lambda _, eye: Scene.of(eye).compact()) if scene]


def _boxes(eye: Boundaries | None) -> Floats:
    return np.array([eye.iris.box, eye.pupil.box] if eye else np.zeros((CLASSES, 4)), np.float32)
