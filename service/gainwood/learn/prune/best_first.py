"""`max_leaves`: only the splits that best-first growth would make."""

import heapq

import numpy as np

from gainwood.kernels import Flags, Floats
from gainwood.learn.prune.levels import added_leaves
from gainwood.tree.nodes import Nodes, children_of


def beyond_best_first(nodes: Nodes, gains: Floats, max_leaves: int) -> tuple[Flags, float]:
    """The splits that best-first growth never reaches, and the least gain it takes; 0 if leaves are left over.

    A split of infinite gain is made even past the limit.
    """
    to_leaf, added = np.ones(len(gains), bool), added_leaves(nodes)
    rounded = (gains / (gains[gains < np.inf].max() or 1.0)).astype(np.float32)  # So that ties go to the earlier node.
    frontier, n_leaves, least = [(-float(rounded[0]), 0)], 1, np.inf
    while frontier and (n_leaves < max_leaves or frontier[0][0] == -np.inf):
        _, node = heapq.heappop(frontier)
        if added[node] and (n_leaves + added[node] <= max_leaves or gains[node] == np.inf):
            to_leaf[node], n_leaves, least = False, n_leaves + added[node], min(least, gains[node])
            for child in children_of(nodes, node).tolist():
                heapq.heappush(frontier, (-float(rounded[child]), child))
    return to_leaf, float(least) if n_leaves >= max_leaves else 0.0
