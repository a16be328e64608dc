"""Rendered test images."""

import io
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from PIL import Image

import irisdex
from irisdex.core.capture import Purpose, best_template
from irisdex.core.template import CODE_SHAPE
from irisdex.ingest.sources import read_image
from irisdex.rendering import Shot, render_eye
from irisdex.wiring.stages import named_ingest


@cache
def pixels(eye, shot=0, **changes):
    array = render_eye(eye, replace(Shot.typical(100 * eye + shot), **changes)).pixels
    array.flags.writeable = False
    return array


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, format, **options)
    return file.getvalue()


@cache
def jpeg(eye, shot=0, **changes):
    return encoded(pixels(eye, shot, **changes), "JPEG", quality=90)


@cache
def template(eye, shot=0, recipe="default"):
    return irisdex.extract(jpeg(eye, shot), recipe=recipe)


def blink():
    return jpeg(0, 9, openness=0)


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def random_template(rng, usable=0.8, recipe="0" * 16):
    code = rng.integers(0, 256, CODE_SHAPE, dtype=np.uint8)
    code[-1] = np.packbits(rng.random((8, CODE_SHAPE[1])) < usable, 0)
    return irisdex.Template(recipe, code.tobytes())


def with_mask(original, kept):
    """The same code, with only the angles in `kept` left in its mask."""
    code = original.planes.copy()
    code[-1, np.setdiff1d(np.arange(CODE_SHAPE[1]), kept)] = 0
    return irisdex.Template(original.recipe, code.tobytes())


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as writer:
        for name, data in files.items():
            writer.writestr(name, data)
    archive.seek(0)
    return archive


def repeated(count):
    """An archive whose manifest lists two images again and again: the eyes 0 and 1."""
    manifest = "path\n" + "".join(f"{row % 2}.jpg\n" for row in range(count))
    return zipped({"manifest.csv": manifest, "0.jpg": jpeg(0, 1), "1.jpg": jpeg(1, 1)})


FAULTS = {
    "soft": lambda image: cv2.GaussianBlur(image, (0, 0), 3),
    "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 5),
    "shaken": lambda image: cv2.blur(image, (21, 1)),
    "banded": lambda image: cv2.convertScaleAbs(image * (1 + 0.15 * np.sin(np.arange(image.shape[1]) / 2.5))),
    "screened": lambda image: cv2.convertScaleAbs(image * (1 + 0.15 * np.sin(np.indices(image.shape) / 2.5).prod(0))),
    "blocky": lambda image: encoded(image, "JPEG", quality=8),
    "dark": lambda image: image // 10,
    "overexposed": lambda image: cv2.convertScaleAbs(image, alpha=240 / np.median(image)),
}


def usable_templates(images, recipe="default"):
    templates = []
    for image in images:
        with suppress(irisdex.UnusableCapture):
            templates.append(best_template(named_ingest(recipe)[1].extract(read_image(image), Purpose.PROBE)))
    return templates
