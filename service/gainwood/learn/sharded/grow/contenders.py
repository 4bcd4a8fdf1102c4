"""Which of a node's cells may hold a best threshold.

The sums at a cell's two ends bound the gain of every cut inside it, as those of a block do for the grower's scans.
A scan takes a cut only if it beats all before it, and only the cuts near the best decide where it ends.
"""

from typing import NamedTuple

import numpy as np

from gainwood.kernels import Flags, Floats, Ints, Longs, Records, inline_kernel, inner_kernel, kernel
from gainwood.learn.index.entries import SAFETY
from gainwood.learn.split.numeric import NO_GAIN
from gainwood.learn.split.scan_binary import gain_above, is_monotonic, may_beat, whole_of
from gainwood.learn.split.scan_multiclass import most_gain
from gainwood.learn.state import SQUARED_ERROR, Node, Scoring
from gainwood.learn.sums import weight_of

_ROUNDING = 1e-9


class Numbers(NamedTuple):
    """Some of a node's numeric features."""

    start: Longs  # (n_numbers + 1,) A feature owns this run of the cells, in the order of their values.
    table: Floats
    mixed: Flags  # Whether the cell may have more than one value.
    missing: Floats  # (n_numbers, width)
    directions: Ints


@kernel
def contenders(
    scoring: Scoring, nodes: Records[Node], min_leaf: float, totals: Floats, numbers: Numbers, node_best: Floats
) -> Flags:
    """The cells beside a cut that may win, or with one inside.

    Without candidates, only the node's best gain counts. `node_best` has the best so far, and is brought up to date.
    """
    node, n_numbers, width = nodes[0], len(numbers.missing), len(totals)
    gains, best = np.full((2, len(numbers.table)), NO_GAIN), np.full(n_numbers, NO_GAIN)
    flags, (before, after, pairs) = np.zeros(len(numbers.table), np.bool_), np.empty((3, max(width, 4)))
    before, after = before[:width], after[:width]
    for bounding in range(2):  # First the gains between cells, then the bounds inside them.
        if bounding and not node.recorded:
            best[:] = node_best[0] = max(best.max(), node_best[0])
        for feature in range(n_numbers):
            missing, direction, end = numbers.missing[feature], numbers.directions[feature], numbers.start[feature + 1]
            for missing_left in range(2 if weight_of(scoring, missing) else 1):
                bar = best[feature] - SAFETY * node.tolerance if bounding else NO_GAIN
                for column in range(width):
                    after[column] = missing[column] * missing_left
                for cell in range(numbers.start[feature], end):
                    for column in range(width):
                        before[column] = after[column]
                        after[column] += numbers.table[cell, column]
                    if not bounding:
                        if cell + 1 < end and _is_allowed(scoring, node, min_leaf, direction, totals, after):
                            gains[missing_left, cell] = _gain(scoring, totals, after, bar)
                            best[feature] = max(best[feature], gains[missing_left, cell])
                    elif numbers.mixed[cell] and not flags[cell]:
                        spread = numbers.table[cell, 2] if scoring.criterion == SQUARED_ERROR else 0.0
                        heavy = min(weight_of(scoring, after), node.weight - weight_of(scoring, before)) >= min_leaf
                        if heavy and (
                            not direction or _may_be_monotonic(scoring, node, direction, totals, before, after, spread)
                        ):
                            flags[cell] = cell + 1 == end or _may_beat(
                                scoring, totals, before, after, spread, bar, pairs
                            )
                    if gains[missing_left, cell] > bar:
                        bar = gains[missing_left, cell]
                        if bounding:
                            flags[cell] = flags[cell + 1] = True
    return flags


@inline_kernel
def _is_allowed(scoring: Scoring, node: Node, min_leaf: float, direction: int, totals: Floats, left: Floats) -> bool:
    weight = weight_of(scoring, left)
    if min(weight, node.weight - weight) < min_leaf:
        return False
    return not direction or is_monotonic(
        node, direction, left[1] / weight, (totals[1] - left[1]) / (node.weight - weight)
    )


@inline_kernel
def _gain(scoring: Scoring, totals: Floats, left: Floats, bar: float) -> float:
    """If it is above the bar."""
    if len(totals) > 2:
        return most_gain(scoring, left, left, totals)
    return gain_above(scoring, whole_of(scoring, totals), weight_of(scoring, left), left[1], bar)


@inline_kernel
def _may_beat(
    scoring: Scoring, totals: Floats, before: Floats, after: Floats, spread: float, bar: float, pairs: Floats
) -> bool:
    if len(totals) > 2:
        return not most_gain(scoring, before, after, totals) < bar
    pairs[0], pairs[1], pairs[2], pairs[3] = weight_of(scoring, before), weight_of(scoring, after), before[1], after[1]
    return may_beat(scoring, whole_of(scoring, totals), pairs, pairs[2:], spread, bar)


@inner_kernel
def _may_be_monotonic(
    scoring: Scoring, node: Node, direction: int, totals: Floats, before: Floats, after: Floats, spread: float
) -> bool:
    """By the least and the most that the mean of each side can be. Else every value of a contrary column contends."""
    light, heavy, rise = weight_of(scoring, before), weight_of(scoring, after), after[1] - before[1]
    if light == 0.0 or heavy == node.weight:
        return True
    spread = max(spread, abs(rise))
    low, high = before[1] + (rise - spread) / 2, before[1] + (rise + spread) / 2
    left = _means(node, low, high, light, heavy)
    right = _means(node, totals[1] - high, totals[1] - low, node.weight - heavy, node.weight - light)
    if min(left[1], right[1]) < node.lower or max(left[0], right[0]) > node.upper:
        return False
    return bool(left[0] <= right[1] if direction > 0 else right[0] <= left[1])


@inline_kernel
def _means(node: Node, low: float, high: float, light: float, heavy: float) -> tuple[float, float]:
    least, most = min(low / light, low / heavy) - _ROUNDING, max(high / light, high / heavy) + _ROUNDING
    return node.centre + node.unit * least, node.centre + node.unit * most
