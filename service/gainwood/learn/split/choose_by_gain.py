"""ID3's and CART's choice among the features' best splits: the one that gains most."""

import numpy as np

from gainwood.kernels import Records, inline_kernel, inner_kernel
from gainwood.learn.state import Node, Split
from gainwood.tree.nodes import LEAF


@inline_kernel
def gain_of(node: Node, split: Split) -> float:
    """The information gain or, under another criterion, the fall in Gini or in variance."""
    return max(split.gain, 0.0) / node.scaled_weight


@inner_kernel
def choose_by_gain(node: Node, splits: Records[Split]) -> int:
    """The feature to split on, or -1. Of equally good ones, the earliest."""
    chosen, best = -1, -np.inf
    for index in range(len(splits)):
        split = splits[index]
        if split.test != LEAF:
            split.score = gain_of(node, split)
            if split.score > best + node.tolerance / node.scaled_weight:
                chosen, best = index, split.score
    return chosen
