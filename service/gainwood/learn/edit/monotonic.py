"""Holding an edited tree to its `monotonic`."""

import numpy as np

from gainwood.errors import InvalidOption
from gainwood.kernels import Ints
from gainwood.learn.edit.options import options_of
from gainwood.learn.edit.wording import rows_at
from gainwood.learn.prune.shrinkage import directions_of_tests
from gainwood.tables.spec import Column
from gainwood.tables.values.levels import ranks_of
from gainwood.tree.branches import ANYTHING, Values
from gainwood.tree.conditions import describe_label
from gainwood.tree.model import Tree
from gainwood.tree.nodes import Nodes, children_of
from gainwood.tree.regions import endings, region_at


def room_for(tree: Tree, ranked: Nodes, node: int, directions: Ints) -> tuple[float, float]:
    """The answers that may be given at a node, beside those on the other side of each monotonic test above it."""
    low, high, direction = -np.inf, np.inf, directions_of_tests(ranked, directions)
    measured = ranked.answer[:, -1].copy()
    if not tree.classes:
        measured[list(tree.about.fixed_predictions)] = np.nan  # `check_fixed` holds these to the order.
    while node:
        parent = int(tree.parents[node])
        if direction[parent]:
            first, second = children_of(ranked, parent)
            other = second if node == first else first
            others = measured[other : other + tree.subtree_sizes[other]]
            if (direction[parent] > 0) == (node == first):
                high = np.fmin.reduce(others, initial=high)
            else:
                low = np.fmax.reduce(others, initial=low)
        node = parent
    return float(low), float(high)


def check_fixed(tree: Tree) -> None:
    """No row may pass, by a change in one monotonic column, between a fixed prediction and one out of its order."""
    if not (tree.about.fixed_predictions and tree.about.parameters.get("monotonic")):
        return
    ways = options_of(tree).monotonic or {}
    outcomes = 1.0 * (tree.decisions == tree.positive_class) if tree.classes else tree.nodes.answer[:, 0]
    for feature in tree.used_features.tolist():
        column = tree.columns[feature]
        if column.name not in ways or (column.is_categorical and not column.levels):
            continue
        sign = 1 if ways[column.name] == "increasing" else -1
        for leaf in tree.about.fixed_predictions:
            region = region_at(tree, leaf, listed_only=False)
            own = _place(column, region.pop(feature, ANYTHING))
            for other, theirs, _ in endings(tree, region):
                place = _place(column, theirs.get(feature, ANYTHING))
                if sign * (int(place > own) - int(place < own)) * (outcomes[other] - outcomes[leaf]) < 0:
                    raise _broken(tree, column, leaf, other)


def _place(column: Column, values: Values) -> float:
    """How far along the column these values lie. NaN if none of them has a place."""
    if column.levels:
        return float(max(ranks_of(column)[values.codes(column)], default=np.nan))
    return values.high if values.has_known else np.nan


def _broken(tree: Tree, column: Column, leaf: int, other: int) -> InvalidOption:
    fixed, beside = (describe_label(tree.prediction_at(node)) for node in (leaf, other))
    return InvalidOption(
        f"That would break `monotonic` for '{column.name}': the prediction is fixed as {fixed} for "
        f"{rows_at(tree, leaf)}, but would be {beside} for {rows_at(tree, other)}. Fix that prediction first, or "
        "release the fixed one with `leaf`.",
        column=column.name,
    )
