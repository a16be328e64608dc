"""Recipes and people for the tests of retraining and rollouts."""

from dataclasses import replace
from functools import cache

import onnx
import torch

from eyes import encoded, pixels
from irisdex.recipes import find_recipe, save_recipe
from irisdex.rendering import Shot, render_eye
from irisdex.training.encoder import CodeNet
from irisdex.training.export import from_onnx, to_onnx
from irisdex.training.segmenter import UNet

DEFAULT = find_recipe("default")


def twin(label, **fields):
    """The default recipe under another id."""
    encoder = onnx.load_from_string(DEFAULT.models["encoder"])
    encoder.doc_string = label
    return replace(DEFAULT, name=label, models=DEFAULT.models | {"encoder": encoder.SerializeToString()}, **fields)


@cache
def picky():
    """It finds no eye in a `dark` picture."""

    class Picky(UNet):
        def forward(self, pixels):
            lit = pixels.float().mean((2, 3), keepdim=True) > 60
            return (super().forward(pixels).float() * lit).byte()

    segmenter = to_onnx(from_onnx(Picky(), DEFAULT.models["segmenter"], (1, 128, 128)), (1, 128, 128))
    return replace(DEFAULT, name="picky", models=DEFAULT.models | {"segmenter": segmenter})


@cache
def poor():
    """Most of its bits are noise."""

    class Poor(CodeNet):
        def forward(self, strips):
            bits = super().forward(strips).float()
            cells = strips[:, :1].float().reshape(-1, 18, 8, 128)[:, :7]
            return torch.cat([bits[:, :1], cells - 2 * (cells / 2).floor(), bits[:, 8:]], 1).byte()

    encoder = to_onnx(from_onnx(Poor(), DEFAULT.models["encoder"], (2, 48, 384)), (2, 48, 384))
    lower = replace(DEFAULT.calibration, thresholds=tuple(0.25 * each for each in DEFAULT.calibration.thresholds))
    return replace(DEFAULT, name="poor", models=DEFAULT.models | {"encoder": encoder}, calibration=lower)


def dark(eye, shot=0):
    return encoded((pixels(eye, shot) * (45 / pixels(eye, shot).mean())).astype("uint8"))


def saved(recipe, folder):
    save_recipe(recipe, folder / recipe.id)
    return folder / recipe.id


@cache
def small(eye, shot):
    """Quick to render, and hard enough to tell a good recipe from a poor one."""
    view = Shot(seed=100 * eye + shot, width=200, height=150, radius=52, blur=0.6, openness=0.9)
    return encoded(
        render_eye(
            eye,
            replace(
                view,
                dilation=0.42 + 0.045 * shot * (-1) ** shot,
                rotation=2.0 * shot - 4,
                gaze=(shot * (-1) ** shot * 5, 0),
            ),
        ).pixels
    )


def crowd(people, shots=5):
    return [(f"p{eye}", small(eye, shot), "left") for eye in range(people) for shot in range(shots)]
