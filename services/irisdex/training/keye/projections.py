"""The two linear maps that follow the frozen DenseNet: to the planes of a code, and to the head's features."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irisdex.core.arrays import Doubles, Floats
from irisdex.core.capture import Frame, LocatedEye, Masks
from irisdex.core.scoring import MAX_ROTATION
from irisdex.core.template import FEATURES, PLANES
from irisdex.encoding.crop import masked_crop
from irisdex.encoding.densenet import ring_values, run_on
from irisdex.inference.onnx_runtime import OnnxSession
from irisdex.recipes.downloads import DENSENET
from irisdex.training.corpus import Photo
from irisdex.training.keye.densenet import BLOCKS, Graph
from irisdex.training.labelling import labelled_by_default

_CELLS = 9 * 9
_RIDGE = 0.05


def unprojected(blocks: int = len(BLOCKS)) -> OnnxSession:
    """Gives every channel of the last of so many dense blocks."""
    graph = Graph(weights := DENSENET.read())
    return OnnxSession(graph.model(graph.blocks(blocks)), {DENSENET.file: weights})


def code_model(photos: Sequence[Photo]) -> bytes:
    """The mixes of the first block's channels that stay most alike from one picture of an eye to the next.

    The second picture is taken in a mirror. Mixes that then agree are even, and those that disagree are odd: their
    sums and differences are planes that change places in a mirror, as a code's must.
    """
    session, eyes = unprojected(1), defaultdict(list)
    for photo, eye in _located(photos):
        eyes[photo.eye].append(eye)
    total: Doubles | float = 0.0
    shared: Doubles | float = 0.0
    for first, second, *_ in (mates for mates in eyes.values() if len(mates) > 1):
        one, other = _values(session, first), _values(session, _in_a_mirror(second))[..., ::-1]
        turns = (np.roll(other, turn, 2) for turn in range(-MAX_ROTATION, MAX_ROTATION + 1))
        a, b = (each.reshape(len(each), -1) for each in (one, max(turns, key=lambda each: float(np.vdot(one, each)))))
        total, shared = total + a @ a.T + b @ b.T, shared + a @ b.T + b @ a.T
    assert not isinstance(total, float)
    whitening = np.linalg.inv(np.linalg.cholesky(total + np.eye(len(total)) * _RIDGE * total.diagonal().mean()))
    mixes = np.linalg.eigh(whitening @ shared @ whitening.T)[1].T @ whitening
    even, odd = mixes[::-1][: PLANES // 2], mixes[: PLANES // 2]
    planes = np.concatenate([even + odd, even - odd])
    graph = Graph(DENSENET.read())
    return graph.model(graph.projected(graph.blocks(1), planes / np.abs(planes).max()))


def features_model(photos: Sequence[Photo]) -> bytes:
    """The principal components of the last layer's 1,664 channels. A head on them is a thirteenth of the size."""
    session = unprojected()
    cells = np.hstack([run_on(session, masked_crop(eye)).reshape(-1, _CELLS) for _, eye in _located(photos)])
    components = np.linalg.eigh(np.cov(cells))[1].T[::-1][: FEATURES // _CELLS]
    graph = Graph(DENSENET.read())
    mean = graph.constant(cells.mean(1).reshape(-1, 1, 1))
    return graph.model(graph.projected(graph.node("Sub", graph.blocks(), mean), components))


def _located(photos: Sequence[Photo]) -> list[tuple[Photo, LocatedEye]]:
    found = labelled_by_default(photos, lambda photo, eye: (photo, replace(eye, frame=photo.frame(colour=True))))
    return list(filter(None, found))


def _values(session: OnnxSession, eye: LocatedEye) -> Floats:
    """Each eye counts the same, whatever its contrast."""
    values, seen = ring_values(session, eye)
    return np.asarray(values * seen / (np.linalg.norm(values * seen) + 1e-6), np.float32)


def _in_a_mirror(eye: LocatedEye) -> LocatedEye:
    masks, width = eye.masks, eye.frame.pixels.shape[1]
    window = replace(masks.window, left=width - masks.window.left - masks.window.side)
    pixels, colour, *maps = (
        each[:, ::-1].copy() for each in (eye.frame.pixels, eye.frame.rgb, masks.pupil, masks.iris, masks.visible)
    )
    boundaries = eye.boundaries.transformed(np.array([[-1.0, 0, width - 1], [0, 1, 0]]))
    return LocatedEye(Frame(pixels, colour=colour), Masks(window, *maps), boundaries)
