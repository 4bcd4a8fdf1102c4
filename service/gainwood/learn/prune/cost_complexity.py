"""CART's pruning: the subtree with the least Σ share · impurity + α · leaves, found by cutting the weakest links."""

import numpy as np

from gainwood.kernels import Flags, Floats, Ints, inner_kernel, kernel, signed
from gainwood.learn.prune.levels import added_leaves, split_gains
from gainwood.tree.nodes import Nodes, parents


def cost_complexity_levels(nodes: Nodes, criterion: str, costs: Floats | None, pinned: Flags | None) -> Floats:
    gains = split_gains(nodes, criterion, costs, pinned)
    return weakest_links(parents(nodes), gains, added_leaves(nodes)) / float(nodes.weight[0])


@kernel
def weakest_links(parent: Ints, gains: Floats, leaves: Ints) -> Floats:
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
