"""The papers' figures, as PNG files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from irisdex.core.arrays import Doubles
from irisdex.evaluation.confusion import Confusion
from irisdex.evaluation.rates import Errors, share_above
from irisdex.evaluation.trials import Trials

Pairs = tuple[Trials, Trials]
"""Genuine, and impostor."""


def histograms(path: Path, systems: Mapping[str, Pairs], label: str, sign: int = 1) -> None:
    """A distance is given as a score by its negative, with a `sign` of -1."""
    with _panels(path, len(systems)) as panels:
        for panel, (name, pairs) in zip(panels, systems.items(), strict=True):
            scored = [trials[np.isfinite(trials.scores)] for trials in pairs]
            edges = np.histogram_bin_edges(sign * np.concatenate([trials.scores for trials in scored]), 80)
            for kind, trials in zip(("same eye", "strangers"), scored, strict=True):
                panel.hist(sign * trials.scores, edges, weights=trials.weights, density=True, alpha=0.6, label=kind)
            panel.set(title=name, xlabel=label, ylabel="density")
            panel.legend()


def error_rates(path: Path, systems: Mapping[str, Pairs], label: str, sign: int = 1) -> None:
    with _panels(path, len(systems)) as panels:
        for panel, (name, pairs) in zip(panels, systems.items(), strict=True):
            thresholds, admitted, missed = _rates(pairs)
            panel.plot(sign * thresholds, 100 * admitted, label="FAR")
            panel.plot(sign * thresholds, 100 * missed, label="FRR")
            title = f"{name}: EER {Errors(*pairs).curve.equal_error_rate():.2%}"
            panel.set(title=title, xlabel=f"threshold on {label}", ylabel="%")
            panel.legend()


def roc(path: Path, systems: Mapping[str, Pairs]) -> None:
    with _panels(path, 1, width=8) as (panel,):
        for number, (name, pairs) in enumerate(systems.items()):
            _, admitted, missed = _rates(pairs)
            panel.plot(100 * admitted, 100 * missed, "-" if number < 10 else "--", label=name)
        panel.set_xscale("symlog", linthresh=0.01)
        panel.set_yscale("symlog", linthresh=1)
        panel.set(xlabel="FAR, %", ylabel="FRR, %", xlim=(-0.001, 100), ylim=(-0.1, 100))
        panel.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def learning_curves(path: Path, runs: Mapping[str, Sequence[Mapping[str, float]]], x: str, ys: Sequence[str]) -> None:
    with _panels(path, len(ys)) as panels:
        for panel, y in zip(panels, ys, strict=True):
            for name, history in runs.items():
                panel.plot([point[x] for point in history], [point[y] for point in history], label=name)
            panel.set(xlabel=x, ylabel=y)
        panels[0].legend(fontsize="small")


def confusion_matrices(path: Path, systems: Mapping[str, Confusion], what: str) -> None:
    with _panels(path, len(systems)) as panels:
        for panel, (name, confusion) in zip(panels, systems.items(), strict=True):
            panel.figure.colorbar(panel.imshow(confusion.counts, cmap="Blues"), ticks=MaxNLocator(5, integer=True))
            panel.set(title=f"{name}: {confusion.accuracy:.1%}", xlabel=f"{what} named", ylabel=f"true {what}")


def _rates(pairs: Pairs) -> tuple[Doubles, Doubles, Doubles]:
    """Thresholds over all scores, with the share of strangers above each and of mates not above it."""
    scores = np.concatenate([trials.scores[np.isfinite(trials.scores)] for trials in pairs])
    thresholds = np.linspace(scores.min() - 1e-3, scores.max(), 300)
    passed, admitted = (np.array([share_above(trials, each) for each in thresholds]) for trials in pairs)
    return thresholds, admitted, 1 - passed


@contextmanager
def _panels(path: Path, count: int, width: float = 5) -> Iterator[list[Any]]:
    figure = Figure(figsize=(width * count, 4), layout="constrained")
    yield list(figure.subplots(1, count, squeeze=False)[0])
    figure.savefig(path, dpi=110)
