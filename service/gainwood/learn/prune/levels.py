"""What pruning by one parameter rests on. A split's level is the least value of the parameter at which it is gone."""

import numpy as np

from gainwood.criteria.impurity import impurities
from gainwood.kernels import Flags, Floats, Ints
from gainwood.learn.costs import class_factors
from gainwood.tree.nodes import LEAF, Nodes

SAME_LEVEL = 1e-9  # Relative. Rounding must not part splits that go together.


def split_gains(nodes: Nodes, criterion: str, costs: Floats | None, pinned: Flags | None = None) -> Floats:
    """The fall in weight × impurity from each node to its children. A split that must stay is worth any price."""
    if pinned is not None:
        return np.where(pinned, np.inf, split_gains(nodes, criterion, costs))
    n_nodes, child = len(nodes.test), nodes.children
    parent = np.repeat(
        np.arange(n_nodes), np.diff(nodes.child_start)
    )  # Of each child, also in trees joined end to end.
    if criterion == "squared_error":
        squares = nodes.weight[child] * (nodes.mean[child] - nodes.mean[parent]) ** 2
        return np.bincount(parent, squares, n_nodes).astype(np.float64)
    counts = nodes.class_counts if costs is None else nodes.class_counts * class_factors(costs, nodes.class_counts[0])
    losses = counts.sum(axis=1) * impurities(counts, criterion == "entropy")
    gains = losses - np.bincount(parent, losses[child], n_nodes)
    return np.where((nodes.test != LEAF) & (gains > 1e-12 * nodes.weight), gains, 0.0)


def added_leaves(nodes: Nodes) -> Ints:
    return (np.maximum(np.diff(nodes.child_start) - 1, 0) + nodes.empty_branches).astype(np.int32)  # type: ignore[no-any-return]


def gone_at(level: Floats, value: float) -> Flags:
    return level <= value * (1 + SAME_LEVEL)
