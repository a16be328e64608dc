"""The experiments of "Intelligent Human Iris Recognition System Based on Deep Learning Models", on dev people."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irisdex.classifier import EPOCHS, training
from irisdex.core.arrays import Bytes, Flags, Indices
from irisdex.core.calibration import DEFAULT_FPIR
from irisdex.core.capture import Purpose
from irisdex.core.errors import UnusableCapture
from irisdex.core.records import PolicyChange
from irisdex.core.stages import Segmenter
from irisdex.encoding.crop import TURNS
from irisdex.encoding.densenet import DenseNetDescriber
from irisdex.evaluation.confusion import Confusion
from irisdex.evaluation.rates import Errors
from irisdex.evaluation.sample import labelled_templates
from irisdex.evaluation.trials import Population
from irisdex.imaging import visible_iris
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.ingest.decoding import decode
from irisdex.ingest.sources import read_image
from irisdex.library.gallery import Gallery
from irisdex.papers import plots, recipes
from irisdex.papers.study import Study
from irisdex.papers.tables import Row, Table
from irisdex.papers.unets import ENLARGED, FIRST, POLISHED, UNets, pixel_counts, predicted
from irisdex.recipes import DEFAULT_RECIPE, find_recipe
from irisdex.store.master_key import passing_master
from irisdex.training.corpus import Photo
from irisdex.training.export import to_onnx
from irisdex.training.keye.projections import unprojected
from irisdex.wiring import stages
from irisdex.wiring.location import open_backend

_VIEWS = 1 + len(TURNS)
_FOLDS = 3
_ENROLLED = 9
_FPIR = 0.05
_CONFIDENT = 0.9

Curve = list[dict[str, float]]


def experiments(study: Study, width: int, *, train: bool) -> Iterator[Table]:
    unets = UNets(study, width)
    if train:
        study.kept(recipes.keye(study, unets))
    name = str(study.recipe_folder) if train else "keye"
    yield _segmentation(study, unets, name, train=train)
    photos, people, shots = _people(study, "upol")
    whole, projected = _features(photos, name)
    yield _recognition(study, "upol", whole, projected, people, shots)
    enrolled = (people < min(_ENROLLED, people.max())), shots < _FOLDS - 1
    rows = [*_softmax_alone(whole, people, *enrolled), *_galleries(photos, name, *enrolled)]
    probes, strangers = int((enrolled[0] & ~enrolled[1]).sum()), int((~enrolled[0]).sum())
    yield Table(
        "strangers",
        f"A gallery with two images an eye: {probes} of its people's others, and {strangers} of strangers",
        rows,
    )
    yield _verification(study, photos, name)
    # UPOL's images of an eye are too alike to tell the ways of training apart.
    photos, people, shots = _people(study, "thousand", people.max() + 1)
    yield _recognition(study, "thousand", *_features(photos, name), people, shots)


def _people(study: Study, camera: str, most: int | None = None) -> tuple[list[Photo], Indices, Indices]:
    """The first images of each dev eye, with the number of each one's person, and its own number among its eye's."""
    counts, numbers, kept = Counter[object](), dict[str, int](), []
    for photo in study.photos(camera, "dev"):
        person = numbers.setdefault(photo.entry.subject, len(numbers))
        if counts[photo.eye] < _FOLDS and (most is None or person < most):
            kept.append((photo, person, counts[photo.eye]))
        counts[photo.eye] += 1
    photos, people, shots = zip(*kept, strict=True)
    return list(photos), np.array(people), np.array(shots)


def _segmentation(study: Study, unets: UNets, name: str, *, train: bool) -> Table:
    recipe, masks = find_recipe(name), dict[str, Callable[[Bytes], Flags]]()
    if train:
        trained = {each: unets.trained(each) for each in (ENLARGED, FIRST, POLISHED)}
        histories = {each.name: history for each, (_, history) in trained.items()}
        plots.learning_curves(study.out / "unet-curves.png", histories, "step", ["loss", "accuracy", "dice"])
        for each in (ENLARGED, FIRST):
            session = OnnxSession(to_onnx(trained[each][0], (3, *each.size)))
            masks[f"U-Net, {each.name}"] = partial(predicted, session.run, each.size)
    masks[f"U-Net, {POLISHED.name}"] = partial(predicted, OnnxSession(recipe.models["unet"]).run, POLISHED.size)

    def of_recipe(segmenter: Segmenter, pixels: Bytes) -> Flags:
        with suppress(UnusableCapture):
            return visible_iris(segmenter.segment(decode(read_image(pixels), colour=True))[0], pixels.shape[:2]) > 127
        return np.zeros(pixels.shape[:2], bool)

    for used in (recipe, find_recipe(DEFAULT_RECIPE)):
        masks[f"recipe {used.name}"] = partial(of_recipe, stages.segmenter(used.key, stages.in_process(used)))
    rows: list[Row] = [
        {"masks": kind, "pixel accuracy %": 100 * counts.accuracy, "Dice": float(counts.f1[1]), **_rates(counts, 1)}
        for kind, mask in masks.items()
        for counts in [pixel_counts(mask, unets.dev)]
    ]
    return Table("segmentation", f"Segmentation, over all pixels of {len(unets.dev)} dev images of oz", rows)


def _rates(confusion: Confusion, classes: int | slice) -> Row:
    names = ("precision", "recall", "specificity")
    return {f"{name} %": 100 * float(getattr(confusion, name)[classes].mean()) for name in names}


def _features(photos: Sequence[Photo], name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """(images, views, features): all of the DenseNet's, as in the paper, and the recipe's. Zero if unusable."""
    ingest, describer, whole, projected = stages.named_ingest(name)[1], DenseNetDescriber(unprojected()), {}, {}
    for number, photo in enumerate(photos):
        capture, eye = ingest.eyes(read_image(photo.entry.path), Purpose.TRAINING)[0]
        if capture.template and eye:
            whole[number], projected[number] = describer.describe(eye, turns=True), capture.template.features

    def stacked(found: dict[int, bytes]) -> NDArray[Any]:
        blank = bytes(max(map(len, found.values()), default=0))
        data = b"".join(found.get(number, blank) for number in range(len(photos)))
        return np.frombuffer(data, "<f2").reshape(len(photos), _VIEWS, -1)

    return stacked(whole), stacked(projected)


def _recognition(
    study: Study, camera: str, whole: NDArray[Any], projected: NDArray[Any], people: Indices, shots: Indices
) -> Table:
    """A third is held back, and each third has its turn. The figures are those of the last epoch."""
    upright, by_image = np.arange(_VIEWS) == 0, shots[:, None].repeat(_VIEWS, 1)
    by_view = np.random.default_rng(0).permutation(by_image.size).reshape(by_image.shape) % _FOLDS
    every = np.ones(_VIEWS, bool)
    ways = {
        "no augmentation": (whole, by_image, upright, upright),
        "split, then augmented": (whole, by_image, every, upright),
        "augmented, then split": (whole, by_view, every, every),
        "recipe keye's head; split, then augmented": (projected, by_image, every, upright),
    }
    confusions, curves, labels = {}, {}, people[:, None].repeat(_VIEWS, 1)
    for name, (features, folds, learnt, asked) in ways.items():
        parts = [((folds != fold) & learnt, (folds == fold) & asked) for fold in range(_FOLDS)]
        runs = [_epochs(study, features[one], labels[one], features[other]) for one, other in parts]
        truth, curves[name] = np.concatenate([labels[other] for _, other in parts]), Curve()
        for epoch, results in enumerate(zip(*runs, strict=True), 1):
            losses, named = zip(*results, strict=True)
            confusions[name] = Confusion.of(truth, np.concatenate(named), people.max() + 1)
            curves[name].append({"epoch": epoch, "loss": float(np.mean(losses)), "accuracy": confusions[name].accuracy})
    plots.learning_curves(study.out / f"head-curves-{camera}.png", curves, "epoch", ["loss", "accuracy"])
    plots.confusion_matrices(study.out / f"confusion-{camera}.png", dict(islice(confusions.items(), 3)), "person")
    rows: list[Row] = [
        {
            "training": name,
            "accuracy %": 100 * each.accuracy,
            **_rates(each, np.s_[:]),
            "F1 %": 100 * float(each.f1.mean()),
        }
        for name, each in confusions.items()
    ]
    return Table(
        f"recognition-{camera}",
        f"Closed-set recognition of {people.max() + 1} dev people of {camera}, in {len(people)} images",
        rows,
    )


def _epochs(study: Study, features: NDArray[Any], labels: Indices, asked: NDArray[Any]) -> list[tuple[float, Indices]]:
    """After each: the loss, and whom the head names."""
    epochs, asked = (
        islice(training(features.astype(np.float32), labels), study.scaled(EPOCHS)),
        asked.astype(np.float32),
    )
    return [(loss, head.classes[head.probabilities(asked).argmax(1)]) for head, loss in epochs]


def _softmax_alone(whole: NDArray[Any], people: Indices, members: Flags, early: Flags) -> Iterator[Row]:
    learnt = whole[members & early].astype(np.float32)
    *_, (head, _) = training(learnt.reshape(-1, learnt.shape[2]), people[members & early].repeat(_VIEWS))
    probabilities = head.probabilities(whole[:, 0])
    right = head.classes[probabilities.argmax(1)] == people
    for name, least in (("the softmax, as in the paper", 0), (f"the softmax, above {_CONFIDENT}", _CONFIDENT)):
        accepted = probabilities.max(1) > least
        yield _open_set(name, int((accepted & right & ~early).sum()), accepted[~members])


def _galleries(photos: Sequence[Photo], name: str, members: Flags, early: Flags) -> Iterator[Row]:
    entries = [photo.entry for photo in photos]
    known, own, strangers = (
        [entries[at] for at in np.flatnonzero(each)] for each in (members & early, members & ~early, ~members)
    )
    for label, recipe in (("keye", name), (DEFAULT_RECIPE, DEFAULT_RECIPE)):
        with passing_master(), tempfile.TemporaryDirectory() as folder, closing(open_backend(folder)) as backend:
            gallery = Gallery(backend, backend.create_gallery("people", recipe, PolicyChange()).name)
            gallery.enroll_many((entry.subject, entry.path, entry.side) for entry in known)
            for fpir in (_FPIR, DEFAULT_FPIR):
                right = sum(gallery.identify(entry.path, fpir=fpir).subject == entry.subject for entry in own)
                accepted = np.array([bool(gallery.identify(entry.path, fpir=fpir)) for entry in strangers])
                yield _open_set(f"recipe {label}, at FPIR {fpir:g}", right, accepted)


def _open_set(name: str, identified: int, accepted: Flags) -> Row:
    count, share = int(accepted.sum()), 100 * float(accepted.mean())
    return {"decided by": name, "identified": identified, "strangers accepted": count, "strangers accepted %": share}


def _verification(study: Study, photos: Sequence[Photo], name: str) -> Table:
    pairs = {}
    for label, recipe in (("recipe keye", name), ("recipe default", DEFAULT_RECIPE)):
        images, _ = labelled_templates([photo.entry for photo in photos], stages.named_ingest(recipe)[1])
        pairs[label] = (population := Population(images)).genuine_pairs(), population.impostor_pairs()
    plots.histograms(study.out / "scores.png", pairs, "score")
    plots.error_rates(study.out / "far-frr.png", pairs, "the score")
    plots.roc(study.out / "roc.png", pairs)
    rows: list[Row] = [
        {"score": name, "EER %": 100 * Errors(*each).curve.equal_error_rate()} for name, each in pairs.items()
    ]
    return Table("verification", "The score that rejects strangers, on all pairs of those images", rows)
