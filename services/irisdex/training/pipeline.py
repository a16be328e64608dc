"""From manifests to a recipe. Every step leaves its result in the work folder, and is not done twice."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import torch

from irisdex.core.errors import InvalidArgument, InvalidRecipe, TrainingFailed
from irisdex.core.methods import LEARNED
from irisdex.core.recipe import Recipe
from irisdex.core.sides import Side
from irisdex.engine.readiness import check_recipe
from irisdex.evaluation.adapting import seen_by
from irisdex.evaluation.labels import eye_labels
from irisdex.evaluation.sample import Example
from irisdex.files import replace_file
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.recipes import DEFAULT_RECIPE
from irisdex.segmentation.segmenter import VIEW
from irisdex.strip import COLUMNS, ROWS
from irisdex.training.calibration import UNCALIBRATED, calibrate, check_enough, held_out_templates
from irisdex.training.corpus import Photo, by_eye, held_out_people
from irisdex.training.encoder import CodeNet, train_encoder
from irisdex.training.export import to_onnx
from irisdex.training.labelling import model_labelled
from irisdex.training.loop import Run, scaled
from irisdex.training.marks import marked_scene
from irisdex.training.scenes import Scene, rendered_scene
from irisdex.training.segmenter import UNet, train_segmenter
from irisdex.training.strips import FULL_BATCH_EYES, located_eyes
from irisdex.training.workers import in_workers
from irisdex.wiring.stages import local_ingest, named_ingest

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
        torch.set_num_threads(1)  # More would change the rounding.
        check_enough(self.photos)
        taught = sorted({photo.entry.subject for photo in self._checked} - {""})
        self._claim_work_folder()
        models = {"segmenter": self.segmenter(), "encoder": self.encoder()}
        draft = Recipe(name, LEARNED.name, models, UNCALIBRATED, tuple(taught))
        recipe = replace(draft, calibration=calibrate(held_out_templates(self.photos, local_ingest(draft))))
        try:
            check_recipe(recipe, local_ingest)
        except InvalidRecipe as error:
            raise TrainingFailed(f"{error}; it needs more images, or more --effort") from error
        return recipe

    @cached_property
    def _checked(self) -> list[Photo]:
        """The shipped recipe looks over each camera's labels, and tells apart the eyes whose side is not given."""
        photos, (shipped, ingest), most = list(self.photos), named_ingest(DEFAULT_RECIPE), 0
        for camera in dict.fromkeys(photo.camera for photo in photos):
            places = [place for place, photo in enumerate(photos) if photo.camera == camera and photo.entry.subject]
            examples = [Example.of(photos[place].entry) for place in places]
            for place, label in zip(
                places, eye_labels(seen_by(shipped, ingest, examples)) if places else [], strict=True
            ):
                if photos[place].entry.side is Side.UNKNOWN:
                    photos[place] = replace(photos[place], linked=label or f"image {place}")
            most = max(most, sum(len(mates) > 1 for mates in by_eye(self._for_encoder(photos, camera))))
        if most < FULL_BATCH_EYES:
            raise _too_few_eyes()
        return photos

    @staticmethod
    def _for_encoder(photos: Sequence[Photo], camera: str) -> list[Photo]:
        others = held_out_people(photos) | {""}
        return [photo for photo in photos if photo.camera == camera and photo.entry.subject not in others]

    def _claim_work_folder(self) -> None:
        rows = "".join(f"{photo.entry.input},{photo.eye[1:]}\n" for photo in self.photos)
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
            last = round_ == len(_SEGMENTER_STEPS) - 1
            train_segmenter(model, sources, shut, run, 2e-3 if last else 5e-3, plain=last)
            replace_file(result, to_onnx(model, (1, VIEW, VIEW)))
        return result.read_bytes()

    def encoder(self) -> bytes:
        result = self.work / "encoder.onnx"
        if not result.exists():
            session, names = OnnxSession(self.segmenter()), dict.fromkeys(photo.camera for photo in self.photos)
            located = [located_eyes(by_eye(self._for_encoder(self._checked, name)), session) for name in names]
            if not (cameras := [eyes for eyes in located if len(eyes) >= FULL_BATCH_EYES]):
                raise _too_few_eyes()
            torch.manual_seed(self.seed)
            model = CodeNet()
            train_encoder(model, cameras, self._run(result, _ENCODER_STEPS, len(_SEGMENTER_STEPS)), 6e-3)
            replace_file(result, to_onnx(model, (2, ROWS, COLUMNS)))
        return result.read_bytes()

    @cached_property
    def _exact_scenes(self) -> list[list[Scene]]:
        marked = [photo for photo in self.photos if photo.entry.mask]
        scenes = self._by_camera("marked", list(zip(marked, in_workers(marked_scene, marked), strict=True)))
        return [*scenes, list(in_workers(rendered_scene, range(self._scaled(_RENDERED))))]

    def _labelled_by(self, segmenter: bytes) -> list[list[Scene]]:
        unmarked = [photo for photo in self._checked if not photo.entry.mask]
        return self._by_camera("model-labelled", list(model_labelled(by_eye(unmarked), OnnxSession(segmenter))))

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
        return scaled(count, self.effort)


def _too_few_eyes() -> TrainingFailed:
    return TrainingFailed(
        f"too few to train on: beside the people who are held out, some camera needs {FULL_BATCH_EYES} eyes with two "
        "usable images"
    )
