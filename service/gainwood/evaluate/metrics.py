"""The scores that are one number each, and the confusion matrix."""

from dataclasses import replace

import numpy as np

from gainwood.errors import InvalidValue
from gainwood.evaluate.scored import Scored
from gainwood.evaluate.types import ClassScores, MainScores, Scores
from gainwood.tree.scores import LEAST_PROBABILITY


def all_scores(scored: Scored) -> Scores:
    if not scored.classes:
        return Scores(**vars(_regression_scores(scored)))
    size, areas = len(scored.classes), _areas(scored)
    cells = np.bincount(scored.actual.astype(np.int64) * size + scored.decisions, scored.weight, size**2)
    confusion = cells.reshape(size, size).astype(np.float64, copy=False)
    by_class = [
        ClassScores(
            label,
            count=float(count),
            precision=ratio(right, predicted),
            recall=ratio(right, count),
            f1=ratio(2 * right, count + predicted),
            roc_auc=areas.get(index),
        )
        for index, (label, right, count, predicted) in enumerate(
            zip(scored.classes, confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0), strict=True)
        )
    ]
    return Scores(**vars(_class_scores(scored, areas)), confusion_matrix=confusion.tolist(), by_class=by_class)


def main_scores(scored: Scored) -> MainScores:
    return _class_scores(scored, _areas(scored)) if scored.classes else _regression_scores(scored)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _areas(scored: Scored) -> dict[int, float]:
    """Each class's ROC AUC against the rest, if the model knows the class and the rows have both."""
    present = np.flatnonzero(np.bincount(scored.actual.astype(np.int64))).tolist()
    known = [index for index in present if index < len(scored.model.classes)]
    if len(present) < 2:
        return {}
    if scored.is_baseline:
        return dict.fromkeys(known, 0.5)
    if scored.model.positive_class is not None and present == [0, 1]:
        areas = dict.fromkeys(known, scored.ranking.roc_auc)
    else:
        areas = {index: scored.ranking_of(index).roc_auc for index in known}
    return {index: area for index, area in areas.items() if area is not None}


def _class_scores(scored: Scored, areas: dict[int, float]) -> MainScores:
    model, actual, weight = scored.model, scored.actual.astype(np.int64), scored.weight
    n_classes, total = len(model.classes), weight.sum()
    likelihood = np.where(actual < n_classes, scored.answers[np.arange(len(actual)), actual % n_classes], 0.0)
    cost = None
    if (costs := model.cost_matrix) is not None:
        costs = np.vstack([costs, costs.max(axis=0)])  # An unseen class costs as much as the worst mistake.
        cost = float(scored.share @ costs[np.minimum(actual, n_classes), scored.decisions])
    scores = MainScores(
        accuracy=float(weight[actual == scored.decisions].sum() / total),
        log_loss=float(0.0 - scored.share @ np.log(np.maximum(likelihood, LEAST_PROBABILITY))),
        roc_auc=ratio(sum(areas.values()), len(areas)),
        cost=cost,
    )
    if (positive := model.positive_class) is None:
        return scores
    passed, missed, mistaken, found = np.bincount(2 * (scored.decisions == positive) + scored.is_positive, weight, 4)
    return replace(
        scores,
        roc_auc=areas.get(positive),
        ks=scored.ranking.ks,
        average_precision=scored.ranking.average_precision,
        brier=float(scored.share @ (scored.predicted - scored.observed) ** 2),
        flagged_share=ratio(found + mistaken, found + mistaken + passed + missed),
        precision=ratio(found, found + mistaken),
        recall=ratio(found, found + missed),
        false_positive_rate=ratio(mistaken, mistaken + passed),
    )


def _regression_scores(scored: Scored) -> MainScores:
    name, share, actual = scored.model.about.target.name, scored.share, scored.observed
    with np.errstate(over="ignore", invalid="ignore"):
        errors, offsets = actual - scored.predicted, actual - actual[0]
        squared_error = share @ errors**2 + scored.variance_within
        variance = share @ (offsets - share @ offsets) ** 2 + scored.variance_within
    if not np.isfinite(squared_error + variance):
        raise InvalidValue(
            f"The values of '{name}' are so large that their squares overflow. Scale them down.", column=name
        )
    unexplained = ratio(float(squared_error), float(variance))
    r2 = None if unexplained is None else 1.0 - unexplained
    return MainScores(rmse=float(np.sqrt(squared_error)), mae=float(share @ np.abs(errors)), r2=r2)
