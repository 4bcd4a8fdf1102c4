"""How well a tree answers for labelled rows, beside the trivial baseline: a single leaf of its training rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from gainwood.errors import InvalidValue, Notice
from gainwood.kernels import Flags, Floats, Ints
from gainwood.tables.spec import UNSEEN, Label, label_order
from gainwood.tables.table import Table
from gainwood.tables.values.cells import listed
from gainwood.tree.forest.model import Forest, single_leaf_of
from gainwood.tree.forest.predict import predict_model
from gainwood.tree.model import Model, Tree, decide
from gainwood.tree.predict import MOST_ROWS_NAMED
from gainwood.tree.scores import LEAST_PROBABILITY, usable_rows

MOST_UNSEEN_CLASSES = 100  # That get a row of their own in the confusion matrix.


@dataclass(frozen=True)
class ClassScores:
    """A score is null where it would be 0/0."""

    label: Label | None
    count: float
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None  # Of this class against the rest.


@dataclass(frozen=True)
class Scores:
    """Those of the other task are null. `roc_auc` is the mean over the classes, and `cost` the mean over the rows."""

    accuracy: float | None = None
    log_loss: float | None = None  # In nats.
    roc_auc: float | None = None
    cost: float | None = None
    confusion_matrix: list[list[float]] | None = None  # [actual][predicted]
    by_class: list[ClassScores] | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    row_count: int
    count: float  # The rows' weight.
    weight: str | None = None  # The column of weights.
    classes: list[Label | None] | None  # The tree's, and then those that only the rows have.
    baseline: Scores
    warnings: list[Notice] = field(default_factory=list)


def evaluate(
    tree: Tree | Forest, rows: Table, target: Floats | Ints, weights: Floats | None = None, unseen: Sequence[Label] = ()
) -> Evaluation:
    """`rows` and `target` are encoded through the tree's columns. `unseen` has the label of each UNSEEN target."""
    name = tree.about.target.name
    usable, warnings = usable_rows(name, target, weights)
    weight = np.ones(np.count_nonzero(usable)) if weights is None else weights[usable]
    classes: list[Label | None] = list(tree.classes)
    if classes and (target[usable] == UNSEEN).any():
        target, classes = _with_unseen_classes(classes, target, usable, unseen)
    predictions, target = predict_model(tree, rows), target[usable]
    answers, root = predictions.answers[usable], np.array([single_leaf_of(tree).answer])
    if tree.classes:
        if (unknown := target >= len(tree.classes)).any():
            rows_named = np.flatnonzero(usable)[unknown][:MOST_ROWS_NAMED].tolist()
            labels = listed(label for label in classes[len(tree.classes) :] if label is not None)
            detail = f"{unknown.sum():,} rows have a class that the tree never saw in '{name}': {labels}."
            detail += " They count as wrong."
            warnings.append(Notice("unseen_class", detail, name, rows_named, int(unknown.sum())))
        own, baseline = (
            _class_scores(tree, classes, *each, target.astype(np.int32), weight)
            for each in ((answers, predictions.decisions[usable]), (root, decide(root, tree.cost_matrix)))
        )
    else:
        own, baseline = (_regression_scores(name, each[:, 0], target, weight) for each in (answers, root))
    return Evaluation(
        **vars(own),
        row_count=len(weight),
        count=float(weight.sum()),
        classes=classes or None,
        baseline=baseline,
        warnings=warnings + predictions.warnings,
    )


def _with_unseen_classes(
    classes: list[Label | None], target: Floats | Ints, usable: Flags, labels: Sequence[Label]
) -> tuple[Ints, list[Label | None]]:
    """The classes and their codes, with the commonest unseen ones added. Any others share the class None."""
    rows, keys = np.flatnonzero(target == UNSEEN), [label_order(label) for label in labels]
    counts = Counter(compress(keys, usable[rows]))
    named = sorted(sorted(counts, key=lambda key: (-counts[key], key))[:MOST_UNSEEN_CLASSES])
    code_of, other = {key: code for code, key in enumerate(named, len(classes))}, len(classes) + len(named)
    codes = target.astype(np.int32)
    codes[rows] = [code_of.get(key, other) for key in keys] or other
    return codes, [*classes, *(label for _, label in named), *([None] if other in codes[usable] else ())]


def _class_scores(
    tree: Model, classes: list[Label | None], answers: Floats, decisions: Ints, actual: Ints, weight: Floats
) -> Scores:
    """`answers` and `decisions` have a row for each row, or one for all."""
    n_classes, total = len(tree.classes), weight.sum()
    cells = actual * len(classes) + decisions
    confusion = np.bincount(cells, weight, len(classes) ** 2).reshape(-1, len(classes))
    answers = np.broadcast_to(answers, (len(actual), n_classes))
    likelihood = np.where(actual < n_classes, answers[np.arange(len(actual)), actual % n_classes], 0.0)
    by_class = [
        ClassScores(
            label,
            count=float(count),
            precision=_ratio(right, predicted),
            recall=_ratio(right, count),
            f1=_ratio(2 * right, count + predicted),
            roc_auc=_roc_auc(answers[:, index], actual == index, weight / total)
            if count and index < n_classes
            else None,
        )
        for index, (label, right, count, predicted) in enumerate(
            zip(classes, confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0), strict=True)
        )
    ]
    areas = [scores.roc_auc for scores in by_class if scores.roc_auc is not None]
    costs = tree.cost_matrix
    if costs is not None:  # A row of an unseen class costs as much as the worst mistake with that prediction.
        costs = np.vstack([costs, *[costs.max(axis=0)] * (len(classes) - n_classes)])
    return Scores(
        accuracy=float(confusion.trace() / total),
        log_loss=float(0.0 - weight @ np.log(np.maximum(likelihood, LEAST_PROBABILITY)) / total),
        roc_auc=_ratio(sum(areas), len(areas)),
        cost=None if costs is None else float((confusion[:, :n_classes] * costs).sum() / total),
        confusion_matrix=confusion.astype(np.float64).tolist(),
        by_class=by_class,
    )


def _roc_auc(probability: Floats, positive: Flags, weight: Floats) -> float | None:
    """The chance that a positive row outranks a negative one, with ties counting half."""
    levels = np.searchsorted(np.unique(probability), probability)
    positives, negatives = np.bincount(levels, weight * positive), np.bincount(levels, weight * ~positive)
    return _ratio(positives @ (negatives.cumsum() - negatives / 2), positives.sum() * negatives.sum())


def _regression_scores(name: str, predicted: Floats, actual: Floats | Ints, weight: Floats) -> Scores:
    share = weight / weight.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        errors, offsets = actual - predicted, actual - actual[0]
        squared_error, variance = share @ errors**2, share @ (offsets - share @ offsets) ** 2
    if not np.isfinite(squared_error + variance):
        raise InvalidValue(
            f"The values of '{name}' are so large that their squares overflow. Scale them down.", column=name
        )
    unexplained = _ratio(squared_error, variance)
    r2 = None if unexplained is None else 1.0 - unexplained
    return Scores(rmse=float(np.sqrt(squared_error)), mae=float(share @ np.abs(errors)), r2=r2)


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
