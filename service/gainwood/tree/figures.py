"""The figures that are reported for a split."""

import numpy as np

from gainwood.criteria.gain import conditional_impurity, information_gain, variance_reduction
from gainwood.criteria.gain_ratio import gain_ratio, split_information
from gainwood.criteria.impurity import sum_of
from gainwood.kernels import Floats, Ints, inner_kernel, lean_kernel
from gainwood.tree.nodes import Nodes

# The columns of a row of figures. For regression GAIN is the variance reduction and the entropy
# and Gini columns are 0.
CONDITIONAL_ENTROPY, GAIN, SPLIT_INFORMATION, GAIN_RATIO, CONDITIONAL_GINI, KNOWN_FRACTION = range(6)
N_FIGURES = 6


@inner_kernel
def describe_split(branches: Floats, unknown: float, known: Floats, sizes: Floats, figures: Floats) -> None:
    """Fill in one row of figures. `known` and `sizes` are scratch arrays; `known` is empty for regression.

    `branches` has each branch's class counts or, for regression, its count and mean. `unknown` is the weight that
    took no branch. As in C4.5, the gain is measured on the other rows and multiplied by their share.
    """
    sizes = sizes[: len(branches) + 1]
    for branch in range(len(branches)):
        sizes[branch] = sum_of(branches[branch]) if len(known) else branches[branch, 0]
    sizes[-1] = unknown
    figures[SPLIT_INFORMATION], figures[KNOWN_FRACTION] = split_information(sizes), sum_of(sizes[:-1]) / sum_of(sizes)
    if not len(known):
        figures[GAIN] = variance_reduction(sizes[:-1], branches[:, 1])
        figures[CONDITIONAL_ENTROPY] = figures[GAIN_RATIO] = figures[CONDITIONAL_GINI] = 0.0
        return
    for label in range(len(known)):
        known[label] = sum_of(branches[:, label])
    figures[CONDITIONAL_ENTROPY] = conditional_impurity(branches, True)
    figures[CONDITIONAL_GINI] = conditional_impurity(branches, False)
    figures[GAIN] = figures[KNOWN_FRACTION] * information_gain(known, figures[CONDITIONAL_ENTROPY])
    figures[GAIN_RATIO] = gain_ratio(figures[GAIN], figures[SPLIT_INFORMATION])


def branch_statistics(nodes: Nodes) -> Floats:
    """For each entry of `nodes.children`, its row of `branches` as `describe_split` takes them."""
    counts = nodes.weight[nodes.children]
    if len(nodes.variance):
        return np.column_stack([counts, nodes.mean[nodes.children]])
    branches = nodes.class_counts[nodes.children]
    if len(nodes.blended_counts):
        parent = np.repeat(np.arange(len(nodes.test)), np.diff(nodes.child_start))
        shares = counts / nodes.weight[parent]
        branches = np.maximum(branches - shares[:, None] * nodes.blended_counts[parent], 0.0)
    return branches


def split_figures(nodes: Nodes) -> Floats:
    """The figures of every node's split, shape (n_nodes, N_FIGURES); zeros at a leaf."""
    figures = np.zeros((len(nodes.test), N_FIGURES))
    unknown = nodes.blended_counts.sum(axis=1) if len(nodes.blended_counts) else np.zeros(len(nodes.test))
    branches, sizes = branch_statistics(nodes), np.empty(np.diff(nodes.child_start).max() + 1)
    known = np.empty(nodes.class_counts.shape[1])
    _describe_splits(nodes.child_start, branches, unknown, known, sizes, figures)
    return figures


@lean_kernel
def _describe_splits(
    start: Ints, branches: Floats, unknown: Floats, known: Floats, sizes: Floats, figures: Floats
) -> None:
    for node in range(len(figures)):
        if start[node] < start[node + 1]:
            describe_split(branches[start[node] : start[node + 1]], unknown[node], known, sizes, figures[node])
