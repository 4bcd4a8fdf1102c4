"""C4.5's choice among the features' best splits: the best gain ratio among those of at least average gain."""

import numpy as np

from gainwood.criteria.gain_ratio import gain_ratio
from gainwood.kernels import Records, inline_kernel, inner_kernel
from gainwood.learn.algorithms import J48_TOLERANCE
from gainwood.learn.split.choose_by_gain import gain_of
from gainwood.learn.state import Feature, Node, Split
from gainwood.tree.candidates import BELOW_AVERAGE_GAIN, PENALISED
from gainwood.tree.nodes import LEAF

_AVERAGE_GAIN_SLACK = 1e-3


@inline_kernel
def gain_ratio_of(node: Node, split: Split) -> float:
    informative = min(split.information * node.weight, split.gain) >= J48_TOLERANCE
    return gain_ratio(gain_of(node, split) - split.penalty, split.information) if informative else 0.0


@inner_kernel
def choose_by_gain_ratio(node: Node, features: Records[Feature], splits: Records[Split]) -> int:
    """The feature to split on, or -1. Of equally good ones, the earliest."""
    total_gain, n_averaged = 0.0, 0
    for index in range(len(splits)):
        split = splits[index]
        if split.test != LEAF and split.verdict != PENALISED and not features[index].many_valued:
            total_gain, n_averaged = total_gain + gain_of(node, split) - split.penalty, n_averaged + 1
    least_gain = total_gain / n_averaged - _AVERAGE_GAIN_SLACK if n_averaged else np.inf
    chosen, best = -1, 0.0
    for index in range(len(splits)):
        split = splits[index]
        split.score = gain_ratio_of(node, split)
        if split.test == LEAF or split.verdict == PENALISED:
            continue
        if gain_of(node, split) - split.penalty < least_gain:
            split.verdict = BELOW_AVERAGE_GAIN
        elif split.score > best + node.tolerance / node.scaled_weight:
            chosen, best = index, split.score
    return chosen
