"""The page of `compare --explain`."""

import io

import numpy as np
from markupsafe import Markup
from PIL import Image

from irisdex.core.arrays import Bytes, Doubles
from irisdex.core.explanation import Explanation, Shown
from irisdex.core.limits import STRICTEST_RATE
from irisdex.core.template import ANGLES
from irisdex.pages.charts import Axis, Line, chart
from irisdex.pages.rendering import rendered

_DIFFER, _CHANCE, _AGREE = (213, 94, 0), (226, 226, 220), (0, 114, 178)


def explanation_page(explanation: Explanation, probe: bytes | None = None) -> str:
    """`probe` is a third picture, to be shown beside the two."""
    cells = explanation.alignment.agreement if explanation.alignment else None
    return rendered(
        "explanation.html",
        result=explanation.result,
        eyes=explanation.eyes,
        probe=probe,
        strangers=_strangers(explanation),
        strips=[_strip(shown, shown.capture.strip) for shown in explanation.eyes if shown.capture.strip],
        agreement=None if cells is None else _coloured(cells),
        agreeing=None if cells is None else np.nanmean(cells),
        compared=None if cells is None else np.isfinite(cells).mean(),
    )


def _strangers(explanation: Explanation) -> Markup | None:
    calibration, score, threshold = explanation.calibration, explanation.result.score, explanation.result.threshold
    if score is None or threshold is None:
        return None
    rates = np.geomspace(10 ** -calibration.exponents[0], STRICTEST_RATE, 200)
    scores, counted = np.array(list(map(calibration.threshold, rates))), rates >= calibration.measured_to
    return chart(
        "The score among strangers",
        "The share of pairs of strangers that reach each score, at most.",
        Axis.linear("Score", 0, max(score, scores[-1])),
        Axis.rates("Strangers", rates[-1]),
        [
            Line("Measured", scores[counted], rates[counted], "second"),
            Line("Extrapolated", scores[~counted], rates[~counted], "second", dashed=True),
            Line.upright("Threshold", threshold),
            Line.upright("This pair", score, "first"),
        ],
    )


def _strip(shown: Shown, picture: bytes) -> tuple[str, str, bytes]:
    pixels = np.asarray(Image.open(io.BytesIO(picture)))[:, :: -1 if shown.mirrored else 1]
    note = ", mirrored" * shown.mirrored + f", turned by {abs(shown.turn) * 360 / ANGLES:.0f}°" * bool(shown.turn)
    return shown.name, note, _png(np.roll(pixels, -shown.turn * pixels.shape[1] // ANGLES, 1))


def _coloured(cells: Doubles) -> bytes:
    colours = [
        np.interp(np.nan_to_num(cells), (0, 0.5, 1), each) for each in zip(_DIFFER, _CHANCE, _AGREE, strict=True)
    ]
    return _png(np.stack([*colours, 255 * np.isfinite(cells)], -1).astype(np.uint8))


def _png(pixels: Bytes) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
