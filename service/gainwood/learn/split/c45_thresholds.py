"""C4.5's three rules for a threshold: the least weight on each side, the penalty, and the value that it takes."""

from collections.abc import Callable

import numpy as np

from gainwood.kernels import Flags, Floats, Longs, inline_kernel
from gainwood.learn.index.entries import is_cut
from gainwood.learn.state import Rules
from gainwood.threads import share_out
from gainwood.tree.candidates import CHOSEN, Candidates
from gainwood.tree.nodes import THRESHOLD, Nodes


@inline_kernel
def least_side(rules: Rules, known_weight: float, n_classes: int) -> float:
    """0.1 × rows / classes, kept between `min_leaf_count` and 25."""
    least = 0.1 * known_weight / n_classes
    return (rules.min_leaf if least < rules.min_leaf + rules.slack else min(least, 25.0)) - rules.slack


@inline_kernel
def threshold_penalty(entries: Longs, weight: float) -> float:
    """log₂(cuts) / rows: the bits that it takes to say which of the allowed cuts was chosen."""
    n_cuts = 0
    for index in range(len(entries) - 1):
        n_cuts += is_cut(entries, index + 1)
    return float(np.log2(max(float(n_cuts), 1.0))) / weight


def snap_thresholds(
    nodes: Nodes, candidates: Candidates, given: Flags, sorted_values: Callable[[int], Floats], threads: int
) -> None:
    """Move each threshold that is not `given` down to a value that occurs in the table. No row changes sides."""
    both: list[tuple[Nodes | Candidates, Flags]] = [
        (nodes, (nodes.test == THRESHOLD) & ~given),
        (candidates, (candidates.test == THRESHOLD) & ~(given[candidates.node] & (candidates.verdict == CHOSEN))),
    ]

    def snap(_thread: int, feature: int) -> None:
        values = sorted_values(feature)
        for splits, moves in both:
            own = np.flatnonzero((splits.feature == feature) & moves)
            splits.threshold[own] = values[np.searchsorted(values, splits.threshold[own], "right") - 1] + 0.0

    features = np.concatenate([splits.feature[moves] for splits, moves in both])
    share_out(snap, np.bincount(features).nonzero()[0].tolist(), threads)
