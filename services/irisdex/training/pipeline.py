"""From a folder of manifests to a recipe. Every step leaves its result in the work folder, and is not done twice."""

import hashlib
import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import torch

from irisdex.core.errors import InvalidArgument
from irisdex.core.methods import LEARNED
from irisdex.core.recipe import Recipe
from irisdex.encoding.strip import COLUMNS, ROWS
from irisdex.files import replace_file
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.segmentation.segmenter import VIEW
from irisdex.training.calibration import UNCALIBRATED, calibrate, held_out_templates
from irisdex.training.corpus import Photo
from irisdex.training.encoder import CodeNet, train_encoder
from irisdex.training.export import to_onnx
from irisdex.training.labelling import model_labelled
from irisdex.training.loop import Run
from irisdex.training.marks import marked_scene
from irisdex.training.scenes import Scene, rendered_scene
from irisdex.training.segmenter import UNet, train_segmenter
from irisdex.training.strips import located_eyes
from irisdex.training.workers import in_workers
from irisdex.wiring.stages import local_ingest

log = logging.getLogger(__name__)

_SEGMENTER_STEPS = (1000, 1250, 4500, 1600)
_ENCODER_STEPS = 6000
_BATCH = 96
_RENDERED = 2500
_SHUT = 150


@dataclass(frozen=True)
class Training:
    photos: Sequence[Photo]
    work: Path
    seed: int
    effort: float
    """Scales the work: the steps and the batches, each by its square root. The shipped recipe took 1."""

    def recipe(self, name: str) -> Recipe:
        self._claim_work_folder()
        draft = Recipe(name, LEARNED.name, {"segmenter": self.segmenter(), "encoder": self.encoder()}, UNCALIBRATED)
        return replace(draft, calibration=calibrate(held_out_templates(self.photos, local_ingest(draft))))

    def _claim_work_folder(self) -> None:
        rows = "".join(f"{photo.camera},{photo.entry.input},{photo.eye}\n" for photo in self.photos)
        run = f"seed {self.seed}, effort {self.effort:g}, images {hashlib.sha256(rows.encode()).hexdigest()[:16]}"
        self.work.mkdir(parents=True, exist_ok=True)
        if not (claim := self.work / "run.txt").exists():
            replace_file(claim, run.encode())
        if claim.read_text() != run:
            raise InvalidArgument(f"{self.work} holds another run ({claim.read_text()}); give this one its own folder")

    def segmenter(self, round_: int = len(_SEGMENTER_STEPS) - 1) -> bytes:
        """Round 0 learns from marked and rendered eyes. Each later one adds what the round before it has labelled."""
        result = self.work / f"segmenter-{round_}.onnx"
        if not result.exists():
            torch.manual_seed(self.seed)
            model, sources = UNet(), self._exact_scenes
            if round_:
                sources = [*sources, *self._labelled_by(self.segmenter(round_ - 1))]
                model.load_state_dict(torch.load(self.work / f"segmenter-{round_ - 1}.pt", "cpu")["model"])
            shut = list(
                in_workers(partial(rendered_scene, shut=True), range(_RENDERED, _RENDERED + self._scaled(_SHUT)))
            )
            run = self._run(result, _SEGMENTER_STEPS[round_], round_)
            train_segmenter(model, sources, shut, run, last=round_ == len(_SEGMENTER_STEPS) - 1)
            replace_file(result, to_onnx(model, (1, VIEW, VIEW)))
        return result.read_bytes()

    def encoder(self) -> bytes:
        result = self.work / "encoder.onnx"
        if not result.exists():
            photos = [photo for photo in self.photos if photo.entry.subject and not photo.held_out]
            cameras = located_eyes(photos, OnnxSession(self.segmenter()))
            torch.manual_seed(self.seed)
            model = CodeNet()
            train_encoder(model, cameras, self._run(result, _ENCODER_STEPS, len(_SEGMENTER_STEPS)))
            replace_file(result, to_onnx(model, (2, ROWS, COLUMNS)))
        return result.read_bytes()

    @cached_property
    def _exact_scenes(self) -> list[list[Scene]]:
        marked = [photo for photo in self.photos if photo.entry.mask]
        scenes = self._by_camera("marked", list(zip(marked, in_workers(marked_scene, marked), strict=True)))
        return [*scenes, list(in_workers(rendered_scene, range(self._scaled(_RENDERED))))]

    def _labelled_by(self, segmenter: bytes) -> list[list[Scene]]:
        unmarked = [photo for photo in self.photos if not photo.entry.mask]
        return self._by_camera("model-labelled", list(model_labelled(unmarked, OnnxSession(segmenter))))

    @staticmethod
    def _by_camera(kind: str, scenes: Sequence[tuple[Photo, Scene | None]]) -> list[list[Scene]]:
        cameras = defaultdict(list)
        for photo, scene in scenes:
            if scene:
                cameras[photo.camera].append(scene)
        log.info("%s scenes: %s", kind, {camera: len(kept) for camera, kept in cameras.items()})
        return list(cameras.values())

    def _run(self, result: Path, steps: int, number: int) -> Run:
        return Run(self._scaled(steps), self._scaled(_BATCH), (self.seed, number), result.with_suffix(".pt"))

    def _scaled(self, count: int) -> int:
        return max(2, round(count * math.sqrt(self.effort)))
