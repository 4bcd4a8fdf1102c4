"""C4.5's pruning: collapse splits that correct no error, then prune by a pessimistic estimate of the errors."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gainwood.kernels import Flags, Floats, Ints, inner_kernel, lean_kernel
from gainwood.learn.algorithms import J48_TOLERANCE
from gainwood.learn.costs import error_weights
from gainwood.tree.nodes import LEAF, Nodes, add_up, parents

SLACK = 0.1 + J48_TOLERANCE  # The smaller tree wins unless it is worse by more errors than this.
_COLLAPSE_SLACK = 1e-3


class Confidence(NamedTuple):
    factor: float
    z: float  # The standard normal quantile at 1 - factor.
    error_weights: Floats


def confidence_for(confidence: float, costs: Floats | None) -> Confidence:
    z = -NormalDist().inv_cdf(confidence)
    return Confidence(confidence, z, error_weights(costs))


def correcting_nothing(nodes: Nodes, costs: Floats | None) -> Flags:
    """The splits whose leaves make no fewer training errors than they would as one."""
    weights = error_weights(costs)
    counts = nodes.class_counts
    errors = (counts @ weights).min(axis=1) if len(weights) else nodes.weight - counts.max(axis=1)
    below = np.where(nodes.test == LEAF, errors, 0.0)
    add_up(parents(nodes), below)
    return below >= errors - _COLLAPSE_SLACK  # type: ignore[no-any-return]


def no_better_than_a_leaf(nodes: Nodes, limit: Confidence) -> Flags:
    """Error-based pruning from the nodes' own counts, so without subtree raising."""
    to_leaf = nodes.test == LEAF
    _prune_upwards(limit, parents(nodes), nodes.class_counts, np.zeros(len(to_leaf)), to_leaf)
    return to_leaf  # type: ignore[no-any-return]


@lean_kernel
def _prune_upwards(limit: Confidence, parent: Ints, class_counts: Floats, below: Floats, to_leaf: Flags) -> None:
    for node in range(len(parent) - 1, -1, -1):
        as_leaf = estimated_errors(limit, class_counts[node])
        to_leaf[node] |= as_leaf < below[node] + SLACK
        if node:
            below[parent[node]] += as_leaf if to_leaf[node] else below[node]


@inner_kernel
def estimated_errors(limit: Confidence, class_counts: Floats) -> float:
    """The upper confidence limit of a leaf's errors. With costs, the errors that it adds are priced too."""
    weight = right = 0.0
    for label in range(len(class_counts)):
        weight, right = weight + class_counts[label], max(right, class_counts[label])
    cost, price = np.inf if len(limit.error_weights) else weight - right, 1.0
    for predicted in range(len(limit.error_weights)):
        own_cost = own_prices = 0.0
        for label in range(len(class_counts)):
            own_cost += class_counts[label] * limit.error_weights[label, predicted]
            own_prices += limit.error_weights[label, predicted]
        if own_cost < cost:
            cost, price, right = own_cost, own_prices / (len(class_counts) - 1), class_counts[predicted]
    if weight < J48_TOLERANCE:
        return 0.0
    return cost + price * _margin(limit, weight, weight - right)


@inner_kernel
def _margin(limit: Confidence, weight: float, errors: float) -> float:
    if limit.factor > 0.5:
        return 0.0
    if errors >= 1.0:
        return _added_errors(weight, errors, limit.z)
    if_none = weight * (1.0 - limit.factor ** (1.0 / weight))
    return if_none + errors * (_added_errors(weight, 1.0, limit.z) - if_none)  # type: ignore[no-any-return]


@inner_kernel
def _added_errors(weight: float, errors: float, z: float) -> float:
    if errors + 0.5 >= weight:
        return max(weight - errors, 0.0)
    rate, spread = (errors + 0.5) / weight, z * z / weight
    upper = (rate + spread / 2 + z * np.sqrt((rate * (1.0 - rate) + spread / 4) / weight)) / (1.0 + spread)
    return upper * weight - errors  # type: ignore[no-any-return]
