"""Entropy, Gini and the textbook's figures for a split. Entropies are in bits."""

import numpy as np

from gainwood.kernels import Floats, Ints, inline_kernel, inner_kernel, lean_kernel
from gainwood.tree.nodes import Nodes

# The columns of a row of figures. For regression GAIN is the variance reduction and the entropy
# and Gini columns are 0.
CONDITIONAL_ENTROPY, GAIN, SPLIT_INFORMATION, GAIN_RATIO, CONDITIONAL_GINI, KNOWN_FRACTION = range(6)
N_FIGURES = 6


@inline_kernel
def x_log_x(weight: float) -> float:
    return weight * np.log2(weight) if weight > 0.0 else 0.0  # The limit at 0 is 0.


def entropy(class_counts: Floats) -> Floats:
    """Of each row of counts, shape (..., n_classes)."""
    shares = _shares(class_counts)
    return 0.0 - (shares * np.log2(np.where(shares > 0.0, shares, 1.0))).sum(axis=-1)  # type: ignore[no-any-return]


def gini(class_counts: Floats) -> Floats:
    shares = _shares(class_counts)
    return (shares * (1.0 - shares)).sum(axis=-1)  # type: ignore[no-any-return]


def losses(class_counts: Floats, *, by_entropy: bool) -> Floats:
    """Each row's total times its entropy or its Gini."""
    totals = np.einsum("nk->n", class_counts)
    if by_entropy:
        return totals * entropy(class_counts)  # type: ignore[no-any-return]
    return totals - np.einsum("nk,nk->n", class_counts, class_counts) / totals  # type: ignore[no-any-return]


def _shares(class_counts: Floats) -> Floats:
    total = class_counts.sum(axis=-1, keepdims=True)
    return class_counts / np.where(total > 0.0, total, 1.0)


@inner_kernel
def describe_split(branches: Floats, unknown: float, regression: bool, figures: Floats) -> None:
    """Fill in one row of figures.

    `branches` has each branch's class counts or, for regression, its count and mean. `unknown` is the
    weight that took no branch. As in C4.5, the gain is measured on the other rows and scaled by their
    share, and the unknown weight is one more part in the split information.
    """
    known = part_terms = class_terms = gini_sum = mean_sum = 0.0
    for branch in range(len(branches)):
        count = squares = 0.0
        for column in range(1 if regression else branches.shape[1]):
            count += branches[branch, column]
            squares += branches[branch, column] ** 2
            class_terms += x_log_x(branches[branch, column])
        known += count
        part_terms += x_log_x(count)
        if regression:
            mean_sum += count * (branches[branch, 1] - branches[0, 1])
        elif count > 0.0:
            gini_sum += count - squares / count
    total = known + unknown
    conditional_entropy = max(part_terms - class_terms, 0.0) / known
    gain = 0.0
    if regression:
        for branch in range(len(branches)):
            gain += branches[branch, 0] / known * (branches[branch, 1] - branches[0, 1] - mean_sum / known) ** 2
    else:
        known_entropy = x_log_x(known)
        for column in range(branches.shape[1]):
            count = 0.0
            for branch in range(len(branches)):
                count += branches[branch, column]
            known_entropy -= x_log_x(count)
        gain = known / total * max(known_entropy / known - conditional_entropy, 0.0)
    information = max(x_log_x(total) - part_terms - x_log_x(unknown), 0.0) / total
    figures[CONDITIONAL_ENTROPY] = conditional_entropy
    figures[GAIN] = gain
    figures[SPLIT_INFORMATION] = information
    figures[GAIN_RATIO] = gain / information if information > 0.0 and not regression else 0.0
    figures[CONDITIONAL_GINI] = max(gini_sum, 0.0) / known
    figures[KNOWN_FRACTION] = known / total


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
    _describe_splits(nodes.child_start, branch_statistics(nodes), unknown, len(nodes.variance) > 0, figures)
    return figures


@lean_kernel
def _describe_splits(start: Ints, branches: Floats, unknown: Floats, regression: bool, figures: Floats) -> None:
    for node in range(len(figures)):
        if start[node] < start[node + 1]:
            describe_split(branches[start[node] : start[node + 1]], unknown[node], regression, figures[node])
