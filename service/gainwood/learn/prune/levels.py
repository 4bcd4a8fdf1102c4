"""Pruning by one parameter. A split's level is the least value of the parameter at which it is gone."""

import heapq

import numpy as np

from gainwood.kernels import Flags, Floats, Ints, inner_kernel, kernel, lean_kernel, signed
from gainwood.learn.costs import class_factors
from gainwood.tree import impurity
from gainwood.tree.nodes import LEAF, Nodes, children_of, parents

SAME_LEVEL = 1e-9  # Relative. Rounding must not part splits that go together.


def split_gains(nodes: Nodes, criterion: str, costs: Floats | None) -> Floats:
    """The fall in weight × impurity from each node to its children."""
    parent, n_nodes = parents(nodes)[1:], len(nodes.test)
    if criterion == "squared_error":
        return np.bincount(parent, nodes.weight[1:] * (nodes.mean[1:] - nodes.mean[parent]) ** 2, n_nodes).astype(
            np.float64
        )
    counts = nodes.class_counts if costs is None else nodes.class_counts * class_factors(costs, nodes.class_counts[0])
    losses = impurity.losses(counts, by_entropy=criterion == "entropy")
    gains = losses - np.bincount(parent, losses[1:], n_nodes)
    return np.where((nodes.test != LEAF) & (gains > 1e-12 * nodes.weight), gains, 0.0)


def added_leaves(nodes: Nodes) -> Ints:
    return (np.maximum(np.diff(nodes.child_start) - 1, 0) + nodes.empty_branches).astype(np.int32)  # type: ignore[no-any-return]


def levels(nodes: Nodes, method: str, criterion: str, costs: Floats | None) -> Floats:
    """For `min_gain`, `entropy_loss` or `cost_complexity`. No level is above its parent's, and a leaf's is 0."""
    parent = parents(nodes)
    if method == "min_gain":
        level = impurity.split_figures(nodes)[:, impurity.GAIN] * (1 + 3 * SAME_LEVEL)  # An equal gain stays.
        _raise_to_descendants(parent, level)
    elif method == "entropy_loss":
        level = _weakest_links(parent, split_gains(nodes, "entropy", costs), added_leaves(nodes))
    else:
        level = _weakest_links(parent, split_gains(nodes, criterion, costs), added_leaves(nodes)) / nodes.weight[0]
    least = 1e-15 * level[level > 0].min(initial=1.0)  # So that a parameter of 0 prunes nothing.
    return np.where(nodes.test == LEAF, 0.0, np.maximum(level, least))


def gone_at(level: Floats, value: float) -> Flags:
    return level <= value * (1 + SAME_LEVEL)


@lean_kernel
def _raise_to_descendants(parent: Ints, level: Floats) -> None:
    for node in range(len(parent) - 1, 0, -1):
        level[parent[node]] = max(level[parent[node]], level[node])


@kernel
def _weakest_links(parent: Ints, gains: Floats, leaves: Ints) -> Floats:
    """The price of a leaf at which each split stops paying, in O(n log n).

    From the bottom up, a split joins with those below it that gain more for each leaf than it does, since they
    will go together. The groups still apart below a node wait in a skew heap, the best-paying on top.
    """
    n_nodes = len(parent)
    level, gain, size = np.zeros(n_nodes), np.zeros(n_nodes), np.zeros(n_nodes)
    top, left, right = np.zeros(n_nodes, np.int32), np.zeros(n_nodes, np.int32), np.zeros(n_nodes, np.int32)
    for node in range(n_nodes - 1, -1, -1):  # The root is in no heap, so 0 means none.
        if not leaves[node]:
            continue
        gain[node], size[node], rest = gains[node], leaves[node], signed(top[node])
        while rest and level[rest] * size[node] >= gain[node]:
            gain[node] += gain[rest]
            size[node] += size[rest]
            rest = _meld(level, left, right, signed(left[rest]), signed(right[rest]))
        level[node], left[node] = gain[node] / size[node], rest
        if node:
            top[parent[node]] = _meld(level, left, right, signed(top[parent[node]]), node)
    for node in range(1, n_nodes):
        level[node] = min(level[node], level[parent[node]])
    return level


@inner_kernel
def _meld(level: Floats, left: Ints, right: Ints, one: int, other: int) -> int:
    if not one or (other and level[other] > level[one]):
        one, other = other, one
    root = one
    while other:
        below, right[one] = int(right[one]), left[one]
        if not below or level[other] > level[below]:
            below, other = other, below
        left[one], one = below, below
    return root


def beyond_best_first(nodes: Nodes, gains: Floats, max_leaves: int) -> tuple[Flags, float]:
    """The splits that best-first growth never reaches, and the least gain it takes; 0 if leaves are left over."""
    to_leaf, added = np.ones(len(gains), bool), added_leaves(nodes)
    rounded = (gains / (gains.max() or 1.0)).astype(np.float32)  # So that ties go to the earlier node.
    frontier, n_leaves, least = [(0.0, 0)], 1, np.inf
    while frontier and n_leaves < max_leaves:
        _, node = heapq.heappop(frontier)
        if added[node] and n_leaves + added[node] <= max_leaves:
            to_leaf[node], n_leaves, least = False, n_leaves + added[node], min(least, gains[node])
            for child in children_of(nodes, node).tolist():
                heapq.heappush(frontier, (-float(rounded[child]), child))
    return to_leaf, float(least) if n_leaves == max_leaves else 0.0
