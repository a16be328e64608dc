"""The two recipes, from the papers' trained models."""

from collections.abc import Mapping
from dataclasses import replace

from irisdex.core.methods import KEYE, YOLO_LBP
from irisdex.core.recipe import Recipe
from irisdex.evaluation.sample import labelled_templates
from irisdex.papers.detectors import Detectors
from irisdex.papers.study import Study
from irisdex.papers.unets import POLISHED, UNets
from irisdex.segmentation.segmenter import VIEW
from irisdex.training.calibration import UNCALIBRATED, calibrate
from irisdex.training.export import halved, to_onnx
from irisdex.training.keye.projections import code_model, features_model
from irisdex.wiring.stages import local_ingest


def yolo_lbp(study: Study, detectors: Detectors) -> Recipe:
    models = {"detector": halved(to_onnx(detectors.finished()[0], (1, VIEW, VIEW)))}
    cameras = {"thousand": 3000, "lamp": 600, "interval": 600, "iitd": 600, "upol": 228}
    return _calibrated(Recipe("yolo-lbp", YOLO_LBP.name, models, UNCALIBRATED), study, cameras)


def keye(study: Study, unets: UNets) -> Recipe:
    models = {
        "unet": halved(to_onnx(unets.trained(POLISHED)[0], (3, *POLISHED.size))),
        "densenet-maps": code_model([*study.photos("thousand", "train")[:2400:5], *study.photos("upol", "train")]),
        "densenet": features_model([*study.photos("upol", "train", 76), *study.photos("thousand", "train", 40)]),
    }
    cameras = {"thousand": 600, "lamp": 200, "interval": 200, "iitd": 200, "upol": 228}
    return _calibrated(Recipe("keye", KEYE.name, models, UNCALIBRATED), study, cameras)


def _calibrated(draft: Recipe, study: Study, cameras: Mapping[str, int]) -> Recipe:
    """On so many training images of each camera. Neither code has learnt to tell these people apart."""
    ingest = local_ingest(draft)
    entries = {
        camera: [photo.entry for photo in study.photos(camera, "train", most)] for camera, most in cameras.items()
    }
    return replace(
        draft, calibration=calibrate({name: labelled_templates(own, ingest)[0] for name, own in entries.items()})
    )
