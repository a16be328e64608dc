"""The experiments of "Embedded Iris Recognition System Based on YOLO", on Thousand's dev people."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from irisdex.bench.timing import fastest_ms
from irisdex.core.arrays import Bytes, Floats
from irisdex.core.capture import ImageFile, LocatedEye, Purpose
from irisdex.core.recipe import Recipe
from irisdex.evaluation.confusion import Confusion
from irisdex.evaluation.detection import mean_average_precision
from irisdex.evaluation.rates import Errors
from irisdex.evaluation.trials import Labelled, Population
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.ingest.decoding import decode
from irisdex.ingest.sources import read_image
from irisdex.matching.similarity import similarity
from irisdex.papers import lbp_matching, plots, recipes
from irisdex.papers.detectors import ABLATIONS, Detectors
from irisdex.papers.study import Study
from irisdex.papers.tables import Row, Table
from irisdex.parallel import in_parallel
from irisdex.recipes import DEFAULT_RECIPE, find_recipe
from irisdex.rendering import Shot
from irisdex.rendering.video import encode, film
from irisdex.segmentation.segmenter import VIEW
from irisdex.strip import unwrap
from irisdex.training.corpus import Photo
from irisdex.training.export import to_onnx
from irisdex.training.yolo.fitting import WholeFrames
from irisdex.training.yolo.network import Yolo
from irisdex.wiring import stages

_PAPER_SIZE = 640
_IMAGES_AN_EYE = 4
_ENROLLED = 100
_TIMED = 20
_WRITTEN = "improved LBP, as written"
_BOTH = "improved LBP, mask and rotation"


def experiments(study: Study, *, train: bool) -> Iterator[Table]:
    detectors = Detectors(study)
    recipe = study.kept(recipes.yolo_lbp(study, detectors)) if train else find_recipe("yolo-lbp")
    yield _detection(study, detectors if train else None, recipe)
    eyes = defaultdict(list)
    for photo in study.photos("thousand", "dev"):
        eyes[photo.eye].append(photo)
    photos = [photo for own in eyes.values() if len(own) >= _IMAGES_AN_EYE for photo in own[:_IMAGES_AN_EYE]]
    population, scores = _scores(photos, recipe)
    yield _authentication(study, population, scores)
    yield _identification(study, scores)
    timed = [photo for photo, usable in zip(photos, population.usable, strict=True) if usable][:_TIMED]
    rows = [_step_times(each, timed) for each in (recipe, find_recipe(DEFAULT_RECIPE))]
    yield Table("time", "Milliseconds for each step", rows)


def _detection(study: Study, detectors: Detectors | None, recipe: Recipe) -> Table:
    frames = WholeFrames.of(study.photos("thousand", "dev", 1000))
    trained = {name: detectors.ablation(name) for name in ABLATIONS} if detectors else {}
    models = {name: trained[name][0] if trained else Yolo(design).eval() for name, design in ABLATIONS.items()}
    times = {
        size: fastest_ms(
            *(partial(OnnxSession(to_onnx(model, blank.shape[1:])).run, blank) for model in models.values())
        )
        for size in (_PAPER_SIZE, VIEW)
        for blank in [np.zeros((1, 1, size, size), np.uint8)]
    }

    def precision(figures: dict[str, float]) -> Row:
        return {"mAP@0.5 %": 100 * figures["map_50"], "mAP@0.5:0.95 %": 100 * figures["map_50_95"]}

    rows: list[Row] = []
    for number, (name, model) in enumerate(models.items()):
        with FlopCounterMode(display=False) as counter, torch.no_grad():
            model(torch.zeros(1, 1, _PAPER_SIZE, _PAPER_SIZE))
        rows.append(
            {
                "detector": "+ " * bool(number) + name,
                "parameters, M": sum(weights.numel() for weights in model.parameters()) / 1e6,
                f"GFLOPs at {_PAPER_SIZE}": counter.get_total_flops() / 1e9,
                **{f"ms at {size}": each[number] for size, each in times.items()},
                **(precision(frames.precision(model)) if trained else {}),
                **({"minutes trained": trained[name][1][-1]["seconds"] / 60} if trained else {}),
            }
        )
    session = OnnxSession(recipe.models["detector"])
    outputs = np.concatenate([session.run(view[None]) for view in frames.views])
    rows.append({"detector": "the recipe's", **precision(mean_average_precision(outputs, frames.boxes))})
    if trained:
        histories = {name: history for name, (_, history) in trained.items()}
        plots.learning_curves(study.out / "learning-curves.png", histories, "step", ["loss", "map_50", "map_50_95"])
    return Table("detection", f"Detectors, on {len(frames.views):,} dev images with model-labelled boxes", rows)


def _scores(photos: Sequence[Photo], recipe: Recipe) -> tuple[Population, dict[str, Floats]]:
    """Of all pairs, by each way of matching."""
    population, strips = _extracted(photos, recipe)
    scores = {"improved LBP, SHA-256 digests": lbp_matching.digest_closeness(strips)}
    for kind, improved in (("plain", False), ("improved", True)):
        for added, (mask, rotation, level) in {
            "as written": (False, False, False),
            "mask": (True, False, False),
            "rotation": (False, True, False),
            "mask and rotation": (True, True, False),
            "mask, rotation and levelled light": (True, True, True),
        }.items():
            scores[f"{kind} LBP, {added}"] = lbp_matching.closeness(
                strips, improved=improved, mask=mask, rotation=rotation, level=level
            )
    every = np.arange(len(photos))
    scores["recipe yolo-lbp"] = population.scores(every, every)
    scores["recipe default"] = _extracted(photos, find_recipe(DEFAULT_RECIPE))[0].scores(every, every)
    return population, scores


def _extracted(photos: Sequence[Photo], recipe: Recipe) -> tuple[Population, list[Bytes | None]]:
    """The paper has no quality gate, so there is a strip for every eye that the detector finds."""
    ingest = stages.local_ingest(recipe)

    def extract(photo: Photo) -> tuple[Labelled, Bytes | None]:
        capture, eye = ingest.eyes(read_image(photo.entry.path), Purpose.PROBE)[0]
        return Labelled(photo.entry.subject, photo.entry.side, capture.template), unwrap(eye) if eye else None

    images, strips = zip(*in_parallel(extract, photos), strict=True)
    return Population(images), list(strips)


def _authentication(study: Study, population: Population, scores: dict[str, Floats]) -> Table:
    pairs = {name: population.pairs_in(each) for name, each in scores.items()}
    shown = {name: pairs[name] for name in ("improved LBP, SHA-256 digests", _WRITTEN, _BOTH)}
    plots.histograms(study.out / "distances.png", shown, "Hamming distance", -1)
    plots.error_rates(study.out / "far-frr.png", shown, "the distance", -1)
    plots.roc(study.out / "roc.png", pairs)
    curves = {name: Errors(*each).curve for name, each in pairs.items()}
    rows: list[Row] = [
        {"matching": name, "EER %": 100 * curve.equal_error_rate(), "FRR at FAR 0.001 %": 100 * curve.missed_at(1e-3)}
        for name, curve in curves.items()
    ]
    genuine, impostors = pairs[_WRITTEN]
    return Table(
        "authentication", f"Authentication: {genuine.count:,} genuine and {impostors.count:,} impostor pairs", rows
    )


def _identification(study: Study, scores: dict[str, Floats]) -> Table:
    """An eye's first image is enrolled, and its second is the probe. A probe with no code counts as a wrong answer."""
    eyes = len(scores[_WRITTEN]) // _IMAGES_AN_EYE
    size = min(eyes, _ENROLLED)
    galleries = _IMAGES_AN_EYE * np.arange(eyes // size * size).reshape(-1, size)

    def confusion(every: Floats) -> Confusion:
        searches, truth = (
            np.concatenate([every[np.ix_(own + 1, own)] for own in galleries]),
            np.tile(np.arange(size), len(galleries)),
        )
        return Confusion.of(truth, np.where(np.isfinite(searches.max(1)), searches.argmax(1), size), size + 1)

    confusions = {name: confusion(each) for name, each in scores.items()}
    plots.confusion_matrices(
        study.out / "confusion.png", {name: confusions[name] for name in (_WRITTEN, "recipe yolo-lbp")}, "eye"
    )
    rows: list[Row] = [{"matching": name, "correct %": 100 * each.accuracy} for name, each in confusions.items()]
    return Table("identification", f"Identification, in {len(galleries)} galleries of {size} eyes", rows)


def _step_times(recipe: Recipe, photos: Sequence[Photo]) -> Row:
    key, sessions, ingest = recipe.key, stages.in_process(recipe), stages.local_ingest(recipe)
    segmenter, localizer, encoder = (
        stages.segmenter(key, sessions),
        stages.localizer(key),
        stages.encoder(key, sessions),
    )
    files = [read_image(photo.entry.path) for photo in photos]
    frames = list(map(decode, files))

    def locate() -> list[LocatedEye]:
        return [LocatedEye(frame, masks := segmenter.segment(frame)[0], localizer.localize(masks)) for frame in frames]

    eyes = locate()
    templates = list(map(encoder.encode, eyes))
    enrolled = (templates * _ENROLLED)[:_ENROLLED]
    video = ImageFile("video", encode(film(0, Shot.typical(0), np.arange(30) / 30, np.full(30, 0.4)), 30))
    *steps, filmed = fastest_ms(
        lambda: list(map(decode, files)),
        locate,
        lambda: list(map(encoder.encode, eyes)),
        lambda: [similarity([template], enrolled) for template in templates],
        lambda: ingest.extract(video, Purpose.PROBE),
    )
    names = ("decoding", "localisation", "encoding", f"matching {_ENROLLED} eyes")
    each = {name: total / len(photos) for name, total in zip(names, steps, strict=True)}
    return {"recipe": recipe.name, **each, "a still, in all": sum(each.values()), "a second of video": filmed}
