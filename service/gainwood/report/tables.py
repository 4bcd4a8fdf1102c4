"""The rows of a report's long tables, cut to what a reader can use."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from gainwood.evaluate.cutoffs import evenly_spread
from gainwood.evaluate.intervals import Interval
from gainwood.evaluate.leaves import output_at, predicted_at
from gainwood.evaluate.metrics import ratio
from gainwood.evaluate.types import ClassScores, CutoffScores, Evaluation, LeafScores
from gainwood.explain.estimates import estimate_of
from gainwood.report import wording
from gainwood.report.plot import Axis, axis
from gainwood.tables.spec import Column, Label
from gainwood.tree.branches import ANYTHING, Values
from gainwood.tree.conditions import describe_values
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF
from gainwood.tree.regions import Region, endings

MOST_LEAVES, MOST_CUTOFFS, MOST_CLASSES, MOST_COLUMNS = 200, 30, 100, 100
_LEAVES_OF_A_LARGE_TREE = 50
_MOST_LINES, _LINE_CHARACTERS = 4, 36  # Of a mean rule, in its own column.
_LONGEST_CONDITION = 2_000  # A longer one names only its first categories.
_ROUNDING = 1e-9


class Rates(Protocol):
    @property
    def predicted(self) -> float | None: ...
    @property
    def observed(self) -> float | None: ...
    @property
    def observed_interval(self) -> Interval | None: ...


class LeafRow(NamedTuple):
    node: int
    conditions: list[str]  # Empty if no row can meet them.
    prediction: Label | None  # None where C4.5 blends.
    is_leaf: bool
    is_fixed: bool
    predicted: float | None
    training_count: float
    training_observed: float
    scores: LeafScores | None


class ClassRow(NamedTuple):
    position: int  # In the confusion matrix.
    scores: ClassScores
    mistaken_for: str


def reach(rates: Rates) -> float:
    """Observed minus predicted, in units of how far the observed figure's interval reaches toward the predicted one."""
    if rates.observed_interval is None or rates.predicted is None or rates.observed is None:
        return 0.0
    difference = rates.observed - rates.predicted
    if abs(difference) <= _ROUNDING * abs(rates.predicted):
        return 0.0
    unit = abs(rates.observed - rates.observed_interval[difference < 0])
    return difference / unit if unit else math.copysign(math.inf, difference)


def deviation(rates: Rates) -> int:
    """1 if the observed figure is above the predicted one by more than chance, −1 if below, and otherwise 0."""
    return (reach(rates) > 1) - (reach(rates) < -1)


def scale_of(tree: Tree, rows: Iterable[Rates]) -> Axis:
    """For the strips of one table."""
    values = [value for row in rows for value in (row.predicted, row.observed) if value is not None]
    if tree.classes:
        return axis([min(1.2 * max(values, default=1.0), 1.0)], shares=True)
    return axis(values or [0.0])


def leaf_rows(tree: Tree, evaluation: Evaluation | None) -> tuple[list[LeafRow], int]:
    """In the order of the drawing: those with the most rows. And how many there are in all."""
    scores = {leaf.node_id: leaf for leaf in (evaluation and evaluation.leaves) or ()}
    nodes = np.union1d(np.flatnonzero(tree.nodes.test == LEAF), np.array(list(scores), np.int64))
    sizes = np.where(tree.nodes.test == LEAF, tree.nodes.weight / tree.nodes.weight[0], 0.0)
    if evaluation:
        sizes[list(scores)] += [leaf.count / evaluation.count for leaf in scores.values()]
    sizes[list(tree.about.fixed_predictions)] = np.inf
    n_shown = len(nodes) if len(nodes) <= MOST_LEAVES else _LEAVES_OF_A_LARGE_TREE
    shown = np.sort(nodes[np.argsort(-sizes[nodes], kind="stable")[:n_shown]])
    ids = np.arange(len(sizes))
    has_none_below = shown.searchsorted(ids + tree.subtree_sizes) == shown.searchsorted(ids)
    regions: dict[int, Region] = {}
    for node, region, _ in endings(tree, as_leaves=has_none_below):
        if other := regions.get(node):  # An inner node may both answer for new values and blend missing ones.
            feature = int(tree.nodes.feature[node])
            region = region | {feature: Values(bits=region[feature].bits | other[feature].bits)}
        regions[node] = region
    return [_leaf_row(tree, node, regions.get(node), scores.get(node)) for node in shown.tolist()], len(nodes)


def has_long_rules(leaves: Sequence[LeafRow]) -> bool:
    """Then each rule gets the table's whole width."""
    n_lines = sum(math.ceil(len(text) / _LINE_CHARACTERS) for leaf in leaves for text in leaf.conditions)
    return n_lines > _MOST_LINES * len(leaves)


def _leaf_row(tree: Tree, node: int, region: Region | None, scores: LeafScores | None) -> LeafRow:
    return LeafRow(
        node,
        [] if region is None else _conditions(tree, region),
        scores.prediction if scores else tree.prediction_at(node),
        is_leaf=tree.nodes.test[node] == LEAF,
        is_fixed=node in tree.about.fixed_predictions,
        predicted=scores.predicted if scores else predicted_at(tree, node),
        training_count=float(tree.nodes.weight[node]),
        training_observed=estimate_of(tree, node, output_at(tree, node))["observed"],
        scores=scores,
    )


def _conditions(tree: Tree, region: Region) -> list[str]:
    conditions = []
    for feature, values in region.items():
        if values != ANYTHING:
            whole = describe_values(tree.columns[feature], values, exact=True)
            if len(whole) > _LONGEST_CONDITION:
                whole = describe_values(tree.columns[feature], values, exact=True, brief=True)
            conditions.append(whole)
    if len(conditions) > 1:
        return [f"({text})" if text.endswith(" or missing") else text for text in conditions]
    return conditions or ["every row"]


def cutoff_rows(cutoffs: Sequence[CutoffScores]) -> list[tuple[str, CutoffScores]]:
    """Each with its cut-off as text. Of many, the tree's own and others that are evenly spread."""
    shown = np.arange(len(cutoffs))
    if len(cutoffs) > MOST_CUTOFFS:
        progress = np.array([(each.flagged_share or 0.0) + (each.recall or 0.0) for each in cutoffs])
        own = np.flatnonzero([each.chosen for each in cutoffs])
        shown = np.union1d(evenly_spread(progress, MOST_CUTOFFS - len(own)), own)
    lower = [*(each.cutoff for each in cutoffs[1:]), None]
    return [(wording.cutoff(cutoffs[at].cutoff, lower[at]), cutoffs[at]) for at in shown.tolist()]


def rate_unflagged(cutoff: CutoffScores, evaluation: Evaluation) -> float | None:
    """The positive share of the rows that the cut-off lets pass."""
    rate = evaluation.observed or 0.0
    missed, passed = rate * (1 - (cutoff.recall or 0.0)), (1 - rate) * (1 - (cutoff.false_positive_rate or 0.0))
    return ratio(missed, missed + passed)


def class_rows(evaluation: Evaluation) -> list[ClassRow]:
    """The largest classes, in their order, each with the class that its rows are most often taken for."""
    by_class, matrix, rows = evaluation.by_class or [], evaluation.confusion_matrix or [], []
    for position in sorted(sorted(range(len(by_class)), key=lambda at: -by_class[at].count)[:MOST_CLASSES]):
        wrong = np.array(matrix[position])
        wrong[position] = 0.0
        other = f"{wording.label(by_class[wrong.argmax()].label)} ({wording.count(wrong.max())})"
        rows.append(ClassRow(position, by_class[position], other if wrong.any() else wording.DASH))
    return rows


def column_rows(tree: Tree) -> list[tuple[Column, str, float]]:
    """The most important of the tested columns, each with its values in training and its importance."""
    columns = {column.name: column for column in tree.columns}
    ranked = list(tree.importance.items())[:MOST_COLUMNS]
    return [(columns[name], _values(columns[name]), importance) for name, importance in ranked]


def _values(column: Column) -> str:
    if column.is_categorical:
        return wording.counted(max(column.distinct_count or 0, len(column.categories)), "category", "categories")
    if column.minimum is None or column.maximum is None:
        return wording.DASH
    return f"{column.label(column.minimum)} to {column.label(column.maximum)}"
