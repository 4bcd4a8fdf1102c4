"""The charts of an evaluation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from gainwood.evaluate.cutoffs import evenly_spread
from gainwood.evaluate.ranking import Ranking
from gainwood.evaluate.scored import Scored
from gainwood.evaluate.types import Band, Evaluation
from gainwood.export.views.outline import class_colour
from gainwood.kernels import Floats
from gainwood.report import wording
from gainwood.report.plot import Plot, axis

_MOST_POINTS, _MOST_DOTS, _MOST_CURVES, _N_BARS = 400, 25, 8, 24
_OWN = "The ring marks the tree's own decisions."


class Chart(NamedTuple):
    title: str
    svg: Markup
    caption: str
    legend: tuple[tuple[str, str], ...] = ()  # Colours and their names.


def charts_of(scored: Scored, evaluation: Evaluation, bands: Sequence[Band]) -> list[Chart]:
    calibration = _calibration(scored, bands)
    if not scored.classes:
        return [calibration, _errors(scored)]
    if scored.model.positive_class is None:
        return [*_roc_by_class(scored, evaluation), calibration]
    if not (ranking := scored.ranking).has_both:
        return [calibration]
    return [_roc(ranking, evaluation), calibration, _lift(ranking, evaluation), _gains(ranking, evaluation)]


def _curve(ranking: Ranking) -> tuple[Floats, Floats, Floats]:
    """The share flagged and the false and true positive rates, from flagging nothing to flagging all."""
    flagged, (false_rates, true_rates) = np.add(*ranking.flagged), ranking.roc_curve
    kept = evenly_spread(false_rates + true_rates, _MOST_POINTS) if len(flagged) > _MOST_POINTS else slice(None)
    return np.append(0, flagged[kept]), np.append(0, false_rates[kept]), np.append(0, true_rates[kept])


def _unit_square(x_title: str, y_title: str) -> Plot:
    return Plot(axis([1], x_title, shares=True), axis([1], y_title, shares=True))


def _with_dots(plot: Plot, xs: Floats, ys: Floats) -> None:
    plot.line(xs, ys, "curve")
    for x, y in zip(xs[1:], ys[1:], strict=True) if len(xs) <= _MOST_DOTS else ():
        plot.dot(x, y, "point")


def _roc(ranking: Ranking, evaluation: Evaluation) -> Chart:
    plot, name = _unit_square("False positive rate", "True positive rate"), wording.label(evaluation.positive_class)
    plot.line([0, 1], [0, 1], "chance")
    _with_dots(plot, *_curve(ranking)[1:])
    plot.dot(evaluation.false_positive_rate or 0, evaluation.recall or 0, "own")
    plot.note(0.96, 0.08, f"AUC {wording.decimals(evaluation.roc_auc)}")
    caption = f"Each cut-off finds a share of the {name} rows, and wrongly flags a share of the others. {_OWN}"
    return Chart("ROC curve", plot.svg("ROC curve"), caption)


def _lift(ranking: Ranking, evaluation: Evaluation) -> Chart:
    flagged, _, found = _curve(ranking)
    # Between two cut-offs, flagging a part of the tied rows moves along a curve, and not along a straight line.
    between = np.union1d(flagged[1:], np.linspace(0, 1, 101)[1:])
    lifts = np.interp(between, flagged, found) / between
    plot = Plot(axis([1], "Share of rows flagged", shares=True), axis([0, 1.05 * lifts.max()], "Lift"))
    plot.line([0, 1], [1, 1], "chance")
    plot.line([0, *between], [lifts[0], *lifts], "curve")
    for share, recall in zip(flagged[1:], found[1:], strict=True) if len(flagged) <= _MOST_DOTS else ():
        plot.dot(share, recall / share, "point")
    if evaluation.flagged_share:
        plot.dot(evaluation.flagged_share, (evaluation.recall or 0) / evaluation.flagged_share, "own")
    name = wording.label(evaluation.positive_class)
    caption = f"How many times as common {name} is among the flagged rows as among all, flagging the likeliest first."
    return Chart("Lift", plot.svg("Lift chart"), caption)


def _gains(ranking: Ranking, evaluation: Evaluation) -> Chart:
    plot, (flagged, false_rates, true_rates) = _unit_square("Share of rows flagged", "Share of class"), _curve(ranking)
    plot.line(flagged, false_rates, "curve", class_colour(9))
    plot.line(flagged, true_rates, "curve")
    widest = int(np.abs(np.subtract(*ranking.roc_curve)).argmax())
    share, ends = np.add(*ranking.flagged)[widest], [rates[widest] for rates in ranking.roc_curve]
    plot.line([share, share], ends, "gap")
    plot.note(share, sum(ends) / 2, f"KS {wording.decimals(evaluation.ks)}")
    legend = (class_colour(0), wording.label(evaluation.positive_class)), (class_colour(9), "the others")
    caption = "The share of each class that is among the flagged rows. KS is the widest gap between the two."
    return Chart("Gains and KS", plot.svg("Gains chart"), caption, legend)


def _roc_by_class(scored: Scored, evaluation: Evaluation) -> list[Chart]:
    classes = [(index, each) for index, each in enumerate(evaluation.by_class or ()) if each.roc_auc is not None]
    largest = sorted(classes, key=lambda pair: -pair[1].count)[:_MOST_CURVES]
    plot, legend = _unit_square("False positive rate", "True positive rate"), []
    plot.line([0, 1], [0, 1], "chance")
    for rank, (index, each) in enumerate(largest):
        _, false_rates, true_rates = _curve(scored.ranking_of(index))
        plot.line(false_rates, true_rates, "curve", class_colour(rank))
        legend.append((class_colour(rank), wording.label(each.label)))
    which = f"the {len(largest)} largest classes" if len(largest) < len(classes) else "the classes"
    caption = f"Each of {which} against all others."
    return [Chart("ROC curves", plot.svg("ROC curves"), caption, tuple(legend))] if largest else []


def _calibration(scored: Scored, bands: Sequence[Band]) -> Chart:
    are_shares = bool(scored.classes)
    points = [(band.predicted or 0.0, band.observed or 0.0, band.observed_interval) for band in bands]
    scale = axis([value for point in points for value in point[:2]], "Predicted", shares=are_shares)
    plot, ends = Plot(scale, scale._replace(title="Observed")), [scale.ticks[0], scale.ticks[-1]]
    plot.line(ends, ends, "chance")
    for predicted, observed, interval in points:
        if interval:
            plot.line([predicted, predicted], interval, "range")
        plot.dot(predicted, observed, "point")
    if (positive := scored.model.positive_class) is not None:
        what = f"The rate of {wording.label(scored.classes[positive])} among rows with a like probability"
    else:
        what = "How often predictions with a like probability were right"
    what = what if are_shares else "The mean true value of rows with a like prediction"
    caption = f"{what}, with its 95% interval. On the dashed line, predicted and observed agree."
    return Chart("Calibration", plot.svg("Calibration chart"), caption)


def _errors(scored: Scored) -> Chart:
    errors = scored.observed - scored.predicted
    ends = np.quantile(errors, [0.005, 0.995], weights=scored.share, method="inverted_cdf")
    across = axis([*ends, 0.0], "True value − prediction")
    edges = np.linspace(across.ticks[0], across.ticks[-1], _N_BARS + 1)
    heights = np.histogram(errors.clip(edges[0], edges[-1]), edges, weights=scored.share)[0]
    plot = Plot(across, up := axis(heights, "Share of rows", shares=True))
    for left, right, height in zip(edges[:-1], edges[1:], heights, strict=True):
        plot.bar(left, right, height)
    plot.line([0, 0], [0, up.ticks[-1]], "chance")
    caption = "Right of the dashed line, the tree predicted too little. The outer bars include the errors beyond them."
    return Chart("Errors", plot.svg("Histogram of the errors"), caption)
