"""The KEYE paper's U-Net, at both of its input sizes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np
import torch
from torch import nn

from irisdex.core.arrays import Bytes, Flags
from irisdex.evaluation.confusion import Confusion
from irisdex.papers.study import Study
from irisdex.segmentation.whole_frame import SIZE, mask_of
from irisdex.training.keye import pictures
from irisdex.training.keye.unet import KeyeUNet, train_unet
from irisdex.training.loop import History

SMALL, LARGE = SIZE, (300, 350)
WIDTH = 16

_BATCH = 16


@dataclass(frozen=True, slots=True)
class Round:
    name: str
    size: tuple[int, int]
    steps: int
    crop: int
    after: "Round | None" = None
    plain: float = 0.15
    gamma: float = 1.0


FIRST = Round("160x240", SMALL, 3600, 96)
ENLARGED = Round("300x350", LARGE, 1400, 128, FIRST)
POLISHED = Round("160x240-polished", SMALL, 2380, 112, FIRST, plain=0.55, gamma=0.5)
"""The recipe's. The pupils of dark eyes are faint, and show better with more gain and less augmentation."""


@dataclass(frozen=True)
class UNets:
    study: Study
    width: int = WIDTH

    def trained(self, round_: Round) -> tuple[KeyeUNet, History]:
        torch.manual_seed(0)
        model, size = KeyeUNet(self.width, round_.gamma), round_.size
        if round_.after:
            model.load_state_dict(self.trained(round_.after)[0].state_dict())
        run = self.study.run(f"unet-{self.width}-{round_.name}", round_.steps, _BATCH, size[0] + (round_ is POLISHED))
        crops = pictures.Crops.at(size, self._sources, round_.crop, round_.plain)

        def watch(watched: nn.Module) -> dict[str, float]:
            def run(batch: Bytes) -> Bytes:
                return np.asarray(watched(torch.from_numpy(batch).to(next(watched.parameters()).device)).cpu())

            counts = pixel_counts(partial(predicted, run, size), self.dev)
            return {"accuracy": counts.accuracy, "dice": float(counts.f1[1])}

        return model, train_unet(model, partial(crops.draw, run.batch), run, watch)

    @cached_property
    def dev(self) -> list[Bytes]:
        return list(map(pictures.marked, self.study.photos("oz", "dev")))

    @cached_property
    def _sources(self) -> list[tuple[list[Bytes], float]]:
        study = self.study
        oz = study.photos("oz", "train")
        real = [photo for photo in oz if photo.entry.path.name.startswith("r")]
        infrared = [
            photo for camera in ("thousand", "interval", "iitd") for photo in study.photos(camera, "train", 150)
        ]
        return [
            (list(map(pictures.marked, real)), 0.55),
            ([pictures.marked(photo) for photo in oz if photo not in real], 0.08),
            (pictures.model_labelled(study.photos("upol", "train", 228)), 0.1),
            (pictures.model_labelled(infrared), 0.09),
            (pictures.rendered(study.scaled(600)), 0.18),
        ]


def predicted(run: Callable[[Bytes], Bytes], size: tuple[int, int], pixels: Bytes) -> Flags:
    """The mask that a network gives at `size`, put back at the picture's own."""
    return cv2.resize(mask_of(run, pixels, size), pixels.shape[1::-1]) > 127


def pixel_counts(mask: Callable[[Bytes], Flags], examples: Sequence[Bytes]) -> Confusion:
    """Over all pixels of all pictures. Class 1 is iris."""
    each = [Confusion.of(example[..., 3] > 127, mask(example[..., :3].copy()), 2).counts for example in examples]
    return Confusion(np.sum(each, 0))
