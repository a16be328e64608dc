"""The page of `evaluate --report`."""

from collections.abc import Callable, Iterator

import numpy as np
from markupsafe import Markup

from irisdex.core.arrays import Doubles
from irisdex.core.calibration import DEFAULT_FMR
from irisdex.core.capture import Capture
from irisdex.evaluation import diagnosis
from irisdex.evaluation.rates import Errors
from irisdex.evaluation.report import Evaluation, Report
from irisdex.evaluation.trials import Trials
from irisdex.pages.charts import Axis, Colour, Line, chart
from irisdex.pages.rendering import rate, rendered

_PAIRS_SHOWN = 6
_FAILURES_SHOWN = 12
_RANKS = np.arange(1, 6)
_DISCARDED = np.linspace(0, 0.3, 121)


def report_page(source: str, evaluation: Evaluation, report: Report, look_at: Callable[[int], Capture | None]) -> str:
    """`look_at` gives an image's capture with its pictures, if the file can be read."""
    threshold = evaluation.recipe.calibration.threshold(DEFAULT_FMR)

    def seen(image: int) -> tuple[str, Capture | None]:
        return evaluation.images[image].input, look_at(image)

    mates, strangers = (
        [(seen(first), seen(second), score) for first, second, score in worst(evaluation, _PAIRS_SHOWN)]
        for worst in (diagnosis.worst_mates, diagnosis.worst_strangers)
    )
    return rendered(
        "report.html",
        source=source,
        recipe=evaluation.recipe,
        report=report,
        threshold=threshold,
        pair_charts=list(_pair_charts(evaluation, threshold)),
        search_charts=list(_search_charts(evaluation)),
        mates=mates,
        strangers=strangers,
        failures=list(map(seen, np.flatnonzero(~evaluation.population.usable)[:_FAILURES_SHOWN].tolist())),
    )


def _pair_charts(evaluation: Evaluation, threshold: float) -> Iterator[Markup]:
    genuine, impostors = evaluation.genuine, evaluation.impostors
    admitted, missed = _trade_off(genuine, impostors)
    fmr, fnmr = Axis.rates("False match rate", admitted[0]), Axis.rates("False non-match rate", 1 / genuine.count)
    yield chart(
        "DET", "Lower is better. No error at all is drawn on the bottom edge.", fmr, fnmr, [Line("", admitted, missed)]
    )
    matched = Axis.linear("Mates matched", min(1 - missed[0], 0.99), 1, percent=True)
    yield chart("ROC", "The same trade. Higher is better.", fmr, matched, [Line("", admitted, 1 - missed)])

    edges = np.arange(0, np.ceil(max(genuine.scores.max(), impostors.scores.max(), threshold)) + 1.5, 0.5)
    shares = [
        np.histogram(each.scores.clip(0), edges, weights=each.weights)[0] / each.count for each in (genuine, impostors)
    ]
    yield chart(
        "Scores",
        f"A pair without a template counts as 0. The threshold is the recipe's, for {rate(DEFAULT_FMR)} strangers.",
        Axis.linear("Score", 0, edges[-1]),
        Axis.rates("Share of the pairs", admitted[0]),
        [
            Line("Mates", edges.repeat(2)[1:-1], shares[0].repeat(2)),
            Line("Strangers", edges.repeat(2)[1:-1], shares[1].repeat(2), "second"),
            Line.upright("Threshold", threshold),
        ],
    )
    left = diagnosis.misses_left(evaluation, threshold, _DISCARDED)
    yield chart(
        "Error versus discard",
        "At that threshold, as the pairs with the lowest quality scores are left out.",
        Axis.linear("Pairs discarded", 0, _DISCARDED[-1], percent=True),
        Axis.linear("False non-match rate", 0, max(left.max(), 0.001), percent=True),
        [
            Line("By quality", _DISCARDED, left),
            Line("The best possible", _DISCARDED, (left[0] - _DISCARDED) / (1 - _DISCARDED), "plain", dashed=True),
        ],
    )


def _search_charts(evaluation: Evaluation) -> Iterator[Markup]:
    if not (one := evaluation.one_eye):
        return
    ranks, trades, lowest = [], [], 0.99
    for label, found in (("One eye", one), ("Both eyes", evaluation.both_eyes)):
        if found:
            colour: Colour = "first" if found is one else "second"
            within = (found.ranks[:, None] <= _RANKS).mean(0)
            ranks.append(Line(label, _RANKS, within, colour))
            trades.append(Line(label, *_trade_off(found.mates, found.strangers), colour))
            lowest = min(lowest, within[0])
    yield chart(
        "Rank",
        "Enrolled people who are among the first so many candidates. It says nothing about strangers.",
        Axis.linear("Rank", _RANKS[0], _RANKS[-1]),
        Axis.linear("Found", lowest, 1, percent=True),
        ranks,
    )
    yield chart(
        "Open set",
        "Enrolled people who are missed, against strangers who are taken for somebody.",
        Axis.rates("False positive identification rate", 1 / one.strangers.count),
        Axis.rates("False negative rate", 1 / one.mates.count),
        trades,
    )


def _trade_off(mates: Trials, strangers: Trials) -> tuple[Doubles, Doubles]:
    """Shares of strangers let in, from one of them up, and of mates missed at each."""
    curve, admitted = Errors(mates, strangers).curve, np.geomspace(1 / strangers.count, 1, 200)
    return admitted, np.array([curve.missed_at(each) for each in admitted])
