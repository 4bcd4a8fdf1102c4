"""What pruning by one parameter rests on. A split's level is the least value of the parameter at which it is gone."""

import numpy as np

from gainwood.compiling.spans import span
from gainwood.criteria.impurity import entropy, gini, sum_of
from gainwood.kernels import Flags, Floats, Ints, kernel
from gainwood.learn.costs import class_factors
from gainwood.tree.nodes import Nodes

SAME_LEVEL = 1e-9  # Relative. Rounding must not part splits that go together.


def split_gains(nodes: Nodes, criterion: str, costs: Floats | None, pinned: Flags | None = None) -> Floats:
    """The fall in weight × impurity from each node to its children. A split that must stay is worth any price."""
    if pinned is not None:
        return np.where(pinned, np.inf, split_gains(nodes, criterion, costs))
    if criterion == "squared_error":
        return _falls_in_squares(nodes.child_start, nodes.children, nodes.weight, nodes.mean)
    counts = nodes.class_counts if costs is None else nodes.class_counts * class_factors(costs, nodes.class_counts[0])
    return _falls_in_impurity(nodes.child_start, nodes.children, nodes.weight, counts, criterion == "entropy")


@kernel
def _falls_in_squares(child_start: Ints, children: Ints, weight: Floats, mean: Floats) -> Floats:
    falls = np.zeros(len(weight))
    for node in range(len(falls)):
        for child in span(children, child_start[node], child_start[node + 1]):
            falls[node] += weight[child] * np.square(mean[child] - mean[node])
    return falls


@kernel
def _falls_in_impurity(child_start: Ints, children: Ints, weight: Floats, counts: Floats, by_entropy: bool) -> Floats:
    """Each node's loss is replaced in turn. Its children come after it, and so still have theirs."""
    falls = np.empty(len(weight))
    for node in range(len(falls)):
        falls[node] = sum_of(counts[node]) * (entropy(counts[node]) if by_entropy else gini(counts[node]))
    for node in range(len(falls)):
        below = 0.0
        for child in span(children, child_start[node], child_start[node + 1]):
            below += falls[child]
        fall = falls[node] - below
        falls[node] = fall if child_start[node] < child_start[node + 1] and fall > 1e-12 * weight[node] else 0.0
    return falls


def added_leaves(nodes: Nodes) -> Ints:
    return (np.maximum(np.diff(nodes.child_start) - 1, 0) + nodes.empty_branches).astype(np.int32)  # type: ignore[no-any-return]


def gone_at(level: Floats, value: float) -> Flags:
    return level <= value * (1 + SAME_LEVEL)
