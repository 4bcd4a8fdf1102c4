"""Splits on a category: a branch for each value (ID3, C4.5), or the best two groups of values (CART)."""

import numpy as np

from gainwood.compiling.spans import span
from gainwood.criteria.gain_ratio import split_information
from gainwood.kernels import Floats, Ints, inline_kernel, inner_kernel, signed, unsigned
from gainwood.learn.index.entries import Scan, rank_of
from gainwood.learn.index.histograms import Histogram, as_run, sort_by_key
from gainwood.learn.split.numeric import NO_GAIN, allowed_cuts, best_cut
from gainwood.learn.state import SQUARED_ERROR, Node, Rules, Scoring, Scratch, Split
from gainwood.learn.sums import add, classes_in, clear, impurity_after, weight_of, weighted_impurity
from gainwood.tree.nodes import CATEGORIES

MOST_ENUMERATED = 10  # Up to this many values at a node, every grouping can be tried.
_POWER_STEPS = 6
_MOST_PASSES = 3
_ROUNDING = 1e-13  # Of a node's weight.


@inner_kernel
def search_multiway(rules: Rules, scoring: Scoring, histogram: Histogram, scratch: Scratch, split: Split) -> None:
    """Missing values get a branch of their own. If they are `fractional`, the gain is that of the other rows."""
    known, sizes = scratch.sums[0], span(scratch.keys, 0, split.n_present)
    clear(known)
    loss, n_branches, n_heavy = 0.0, 0, 0
    for index, cell in enumerate(span(histogram.present, 0, split.n_present)):
        sums = histogram.table[unsigned(cell)]
        sizes[index] = weight_of(scoring, sums)
        if not rules.fractional or cell != len(histogram.table) - 1:
            add(known, sums, 1.0)
            loss += weighted_impurity(scoring, sums)
            n_branches += 1
            n_heavy += sizes[index] >= rules.min_leaf - rules.slack
    if n_heavy >= (2 if rules.small_branches else max(n_branches, 2)):
        split.test, split.gain = CATEGORIES, weighted_impurity(scoring, known) - loss
        split.information = split_information(sizes) if rules.by_gain_ratio else 0.0


@inline_kernel
def could_beat(
    scoring: Scoring, node: Node, histogram: Histogram, n_present: int, totals: Floats, to_beat: float
) -> bool:
    """No two groups gain more than a branch for each category would, and that gain takes no sorting to find."""
    if to_beat == NO_GAIN:
        return True
    gain = weighted_impurity(scoring, totals)
    for cell in span(histogram.present, 0, n_present):
        gain -= weighted_impurity(scoring, histogram.table[unsigned(cell)])
    return gain + _ROUNDING * node.scaled_weight > to_beat + node.tolerance


@inner_kernel
def search_subset(
    rules: Rules, scoring: Scoring, node: Node, histogram: Histogram, totals: Floats, scratch: Scratch, split: Split
) -> None:
    """Missing values are grouped like one more category. Writes each category's branch to `histogram.side`.

    For two classes, and for regression, the best grouping is a cut through the categories in order of their
    mean (Breiman's theorem). For more classes the order is along their principal component (Coppersmith,
    Hong and Hosking), which is only a good guess, and single moves then improve on it.
    """
    present = span(histogram.present, 0, split.n_present)
    keys, order = span(scratch.keys, 0, len(present)), span(scratch.order, 0, len(present))
    regression = scoring.criterion == SQUARED_ERROR
    n_classes = last_class = 0
    for label in classes_in(scoring.classes):
        if regression or totals[label] > 0.0:
            n_classes, last_class = n_classes + 1, label
    few = len(present) <= MOST_ENUMERATED
    gain = NO_GAIN
    if len(present) > 2 and (n_classes <= 2 or not few):
        if n_classes > 2:
            _project(scoring, histogram.table, present, totals, scratch.sums, keys)
        for index, cell in enumerate(present):
            order[index] = cell
            if n_classes <= 2:
                sums = histogram.table[unsigned(cell)]
                keys[index] = sums[last_class] / weight_of(scoring, sums)
        sort_by_key(keys, order, scratch.cursor)
        gain = _cut_in_order(0.0 if few else rules.min_leaf, scoring, node, histogram, order, totals, scratch)
    if gain == NO_GAIN or (
        few and rules.min_leaf > 0.0 and not _leaves_enough(rules, scoring, node, histogram, present, scratch.sums[0])
    ):
        gain = _enumerate(rules, scoring, node, histogram, present, totals, scratch.sums)
    if gain != NO_GAIN:
        if n_classes > 2 and not few:
            gain = _improve(rules, scoring, node, histogram, present, totals, scratch.sums)
        by_chance = rules.chance_gain * max(len(present) - MOST_ENUMERATED, 0) * node.loss / node.weight
        split.test, split.gain = CATEGORIES, gain - by_chance
        first_side = histogram.side[present[0]]
        for cell in present:
            histogram.side[unsigned(cell)] ^= first_side  # The lowest category is always in branch 0.


@inline_kernel
def _cut_in_order(
    min_leaf: float, scoring: Scoring, node: Node, histogram: Histogram, order: Ints, totals: Floats, scratch: Scratch
) -> float:
    run = as_run(scoring, histogram.table, order, scratch.keys, scratch)
    first, last = allowed_cuts(run, min_leaf, min_leaf)
    clear(scratch.sums[0])
    cut = best_cut(scoring, node, Scan(run, first, last, scratch.sums[0], totals, signed(0)), NO_GAIN, scratch.blocks)
    n_left = rank_of(run.entries[cut.position])
    for index, cell in enumerate(order):
        histogram.side[unsigned(cell)] = index >= n_left
    return cut.gain


@inline_kernel
def _leaves_enough(
    rules: Rules, scoring: Scoring, node: Node, histogram: Histogram, present: Ints, right: Floats
) -> bool:
    """Whether both sides are heavy enough. Fills in the sums of the right one."""
    clear(right)
    for cell in present:
        add(right, histogram.table[cell], histogram.side[cell])
    return _is_allowed(rules, node, weight_of(scoring, right))


@inline_kernel
def _is_allowed(rules: Rules, node: Node, weight: float) -> bool:
    lighter = min(weight, node.weight - weight)
    return bool(lighter > 0.0 and lighter >= rules.min_leaf)


@inner_kernel
def _enumerate(
    rules: Rules, scoring: Scoring, node: Node, histogram: Histogram, present: Ints, totals: Floats, sums: Floats
) -> float:
    """Try every grouping of the first few categories, in an order that moves one at a time (a Gray code)."""
    n_free = min(len(present), MOST_ENUMERATED) - 1
    moved, rest = sums[0], sums[1]
    clear(moved)
    least, best_set = np.inf, 0
    for step in range(1, 1 << n_free):
        chosen, bit = step ^ step >> 1, 0
        while not step >> bit & 1:
            bit += 1
        add(moved, histogram.table[present[bit]], 1.0 if chosen >> bit & 1 else -1.0)
        if _is_allowed(rules, node, weight_of(scoring, moved)):
            loss = impurity_after(scoring, moved, totals, rest)
            if loss < least - node.tolerance:
                least, best_set = loss, chosen
    for index, cell in enumerate(present):
        histogram.side[unsigned(cell)] = index < n_free and best_set >> index & 1
    return weighted_impurity(scoring, totals) - least if best_set else NO_GAIN


@inner_kernel
def _project(scoring: Scoring, table: Floats, present: Ints, totals: Floats, sums: Floats, keys: Floats) -> None:
    """Each category's class shares along the direction in which they differ most, found by power iteration."""
    axis, next_axis, total = sums[0], sums[1], weight_of(scoring, totals)
    for label in range(len(axis)):
        axis[label] = np.sin(1.0 + label)  # Any start will do that no table is likely to be at right angles to.
    for _ in range(_POWER_STEPS):
        centre = size = 0.0
        for label in range(len(axis)):
            centre += totals[label] / total * axis[label]
        clear(next_axis)
        for index, cell in enumerate(present):
            along = 0.0
            for label in range(len(axis)):
                along += table[cell, label] * axis[label]
            keys[index] = along / weight_of(scoring, table[cell]) - centre
            add(next_axis, table[cell], keys[index])
        for label in range(len(axis)):
            size = max(size, abs(next_axis[label]))
        for label in range(len(axis)):
            axis[label] = next_axis[label] / size * scoring.factors[label] if size > 0.0 else 0.0


@inner_kernel
def _improve(
    rules: Rules, scoring: Scoring, node: Node, histogram: Histogram, present: Ints, totals: Floats, sums: Floats
) -> float:
    """Move single categories to the other side while that helps."""
    right, left = sums[0], sums[1]
    _leaves_enough(rules, scoring, node, histogram, present, right)
    least = impurity_after(scoring, right, totals, left)
    for _ in range(_MOST_PASSES):
        before = least
        for cell in present:
            towards_right = 1.0 - 2.0 * histogram.side[cell]
            add(right, histogram.table[cell], towards_right)
            loss = impurity_after(scoring, right, totals, left)
            if loss < least - node.tolerance and _is_allowed(rules, node, weight_of(scoring, right)):
                least = loss
                histogram.side[cell] ^= 1
            else:
                add(right, histogram.table[cell], -towards_right)
        if least == before:
            break
    return weighted_impurity(scoring, totals) - least
