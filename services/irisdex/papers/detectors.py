"""The YOLO paper's detectors: each of its changes in turn, and the one that the recipe takes."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch

from irisdex.papers.study import Study
from irisdex.training.loop import History
from irisdex.training.yolo.fitting import Examples, WholeFrames, labelled_scenes, train_detector
from irisdex.training.yolo.network import IMPROVED, PLAIN, Yolo

ABLATIONS = {
    "plain": PLAIN,
    "backbone": replace(PLAIN, shuffle_backbone=True),
    "neck": replace(PLAIN, shuffle_backbone=True, slim_neck=True),
    "aifi": replace(IMPROVED, focal_eiou=False),
    "focal-eiou": IMPROVED,
}
"""Each keeps the changes before it."""

_STEPS, _BATCH = 1500, 32
_IMAGES, _VALIDATION_IMAGES = 5000, 1200
_OTHER_CAMERAS, _OTHER_IMAGES = ("lamp", "interval", "iitd", "upol"), 228


@dataclass(frozen=True)
class Detectors:
    study: Study

    def ablation(self, name: str) -> tuple[Yolo, History]:
        """All see the same batches."""
        torch.manual_seed(0)
        model = Yolo(ABLATIONS[name])
        return model, train_detector(model, *self._examples, self.study.run(name, _STEPS, _BATCH))

    def finished(self) -> tuple[Yolo, History]:
        """The last ablation, trained on. Other cameras join in, or it takes a wide pupil of theirs for an iris."""
        model, (examples, validation) = self.ablation("focal-eiou")[0], self._examples
        others = [photo for camera in _OTHER_CAMERAS for photo in self.study.photos(camera, "train", _OTHER_IMAGES)]
        examples = replace(examples, scenes=[*examples.scenes, *labelled_scenes(others) * 2])
        return model, train_detector(model, examples, validation, self.study.run("finished", _STEPS, _BATCH, 1))

    @cached_property
    def _examples(self) -> tuple[Examples, WholeFrames]:
        learnt = [photo for photo in self.study.photos("thousand", "train", _IMAGES) if not photo.held_out]
        held_out = [photo for photo in self.study.photos("thousand", "train", _VALIDATION_IMAGES) if photo.held_out]
        return Examples.of(learnt), WholeFrames.of(held_out or learnt)
