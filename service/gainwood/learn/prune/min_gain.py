"""ID3's pruning: a split stays if it, or one below it, gains at least `min_gain`."""

import numpy as np

from gainwood.kernels import Flags, Floats, Ints, lean_kernel
from gainwood.learn.prune.levels import SAME_LEVEL
from gainwood.tree.figures import GAIN, split_figures
from gainwood.tree.nodes import Nodes, parents


def min_gain_levels(nodes: Nodes, pinned: Flags | None) -> Floats:
    level = split_figures(nodes)[:, GAIN] * (1 + 3 * SAME_LEVEL)  # An equal gain stays.
    if pinned is not None:
        level[pinned] = np.inf
    _raise_to_descendants(parents(nodes), level)
    return level


@lean_kernel
def _raise_to_descendants(parent: Ints, level: Floats) -> None:
    for node in range(len(parent) - 1, 0, -1):
        level[parent[node]] = max(level[parent[node]], level[node])
