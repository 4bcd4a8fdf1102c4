"""Splits on a category: a branch for each value (ID3, C4.5), or the best two groups of values (CART)."""

import numpy as np

from gainwood.kernels import Floats, Ints, Record, inline_kernel, inner_kernel, signed
from gainwood.learn.index.entries import rank_of
from gainwood.learn.index.histograms import Tally, as_run, sort_by_key
from gainwood.learn.split.numeric import NO_GAIN, allowed_cuts, best_cut
from gainwood.learn.state import C45, C45_TOLERANCE, SQUARED_ERROR, Scoring, Scratch
from gainwood.learn.sums import add, clear, looked_up_x_log_x, loss_of, loss_of_sides, weight_of
from gainwood.tree.nodes import CATEGORIES

MOST_ENUMERATED = 10  # Up to this many values at a node, every grouping can be tried.
_POWER_STEPS = 6
_MOST_PASSES = 3


@inner_kernel
def search_multiway(rules: Record, scoring: Scoring, node: Record, tally: Tally, known: Floats, split: Record) -> None:
    """ID3 gives missing values a branch of their own. C4.5 scores the other rows."""
    clear(known)
    loss = parts = 0.0
    n_branches = n_heavy = 0
    for cell in tally.present[: split.n_present]:
        sums = tally.table[cell]
        weight = weight_of(scoring, sums)
        parts += looked_up_x_log_x(scoring.x_log_x, weight)
        if rules.algorithm != C45 or cell != len(tally.table) - 1:
            add(known, sums, 1.0)
            loss += loss_of(scoring, sums)
            n_branches += 1
            n_heavy += weight >= rules.min_leaf - (C45_TOLERANCE if rules.algorithm == C45 else 0.0)
    if n_heavy >= 2 and (rules.algorithm == C45 or n_heavy == n_branches):
        split.test, split.gain = CATEGORIES, loss_of(scoring, known) - loss
        split.information = (looked_up_x_log_x(scoring.x_log_x, node.weight) - parts) / node.weight


@inner_kernel
def search_subset(
    rules: Record, scoring: Scoring, node: Record, tally: Tally, totals: Floats, scratch: Scratch, split: Record
) -> None:
    """Missing values are grouped like one more category. Writes each category's branch to `tally.side`.

    For two classes, and for regression, the best grouping is a cut through the categories in order of their
    mean (Breiman's theorem). For more classes the order is along their principal component (Coppersmith,
    Hong and Hosking), which is only a good guess, and single moves then improve on it.
    """
    present = tally.present[: split.n_present]
    keys, order = scratch.keys[: len(present)], scratch.order[: len(present)]
    regression = scoring.criterion == SQUARED_ERROR
    n_classes = last_class = 0
    for label in range(len(totals)):
        if regression or totals[label] > 0.0:
            n_classes, last_class = n_classes + 1, label
    few = len(present) <= MOST_ENUMERATED
    gain = NO_GAIN
    if len(present) > 2 and (n_classes <= 2 or not few):
        if n_classes > 2:
            _project(scoring, tally.table, present, totals, scratch.sums, keys)
        for index, cell in enumerate(present):
            order[index] = cell
            if n_classes <= 2:
                keys[index] = tally.table[cell, last_class] / weight_of(scoring, tally.table[cell])
        sort_by_key(keys, order, scratch.cursor)
        gain = _cut_in_order(0.0 if few else rules.min_leaf, scoring, node, tally, order, totals, scratch)
    if gain == NO_GAIN or (few and not _leaves_enough(rules, scoring, node, tally, present, scratch.sums[0])):
        gain = _enumerate(rules, scoring, node, tally, present, totals, scratch.sums)
    if gain != NO_GAIN:
        if n_classes > 2 and not few:
            gain = _improve(rules, scoring, node, tally, present, totals, scratch.sums)
        split.test, split.gain = CATEGORIES, gain
        first_side = tally.side[present[0]]
        for cell in present:
            tally.side[cell] ^= first_side  # The lowest category is always in branch 0.


@inner_kernel
def _cut_in_order(
    min_leaf: float, scoring: Scoring, node: Record, tally: Tally, order: Ints, totals: Floats, scratch: Scratch
) -> float:
    run = as_run(tally.table, order, scratch.keys, scoring.criterion == SQUARED_ERROR, scratch)
    first, last = allowed_cuts(run, min_leaf, min_leaf)
    clear(scratch.sums[0])
    cut = best_cut(scoring, node, run, first, last, scratch.sums[0], totals, signed(0), NO_GAIN, scratch.blocks)
    n_left = rank_of(run.entries[cut.position])
    for index, cell in enumerate(order):
        tally.side[cell] = index >= n_left
    return cut.gain


@inline_kernel
def _leaves_enough(rules: Record, scoring: Scoring, node: Record, tally: Tally, present: Ints, right: Floats) -> bool:
    """Whether both sides are heavy enough. Fills in the sums of the right one."""
    clear(right)
    for cell in present:
        add(right, tally.table[cell], tally.side[cell])
    return _is_allowed(rules, node, weight_of(scoring, right))


@inline_kernel
def _is_allowed(rules: Record, node: Record, weight: float) -> bool:
    lighter = min(weight, node.weight - weight)
    return bool(lighter > 0.0 and lighter >= rules.min_leaf)


@inner_kernel
def _enumerate(
    rules: Record, scoring: Scoring, node: Record, tally: Tally, present: Ints, totals: Floats, sums: Floats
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
        add(moved, tally.table[present[bit]], 1.0 if chosen >> bit & 1 else -1.0)
        if _is_allowed(rules, node, weight_of(scoring, moved)):
            loss = loss_of_sides(scoring, moved, totals, rest)
            if loss < least - node.tolerance:
                least, best_set = loss, chosen
    for index, cell in enumerate(present):
        tally.side[cell] = index < n_free and best_set >> index & 1
    return loss_of(scoring, totals) - least if best_set else NO_GAIN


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
    rules: Record, scoring: Scoring, node: Record, tally: Tally, present: Ints, totals: Floats, sums: Floats
) -> float:
    """Move single categories to the other side while that helps."""
    right, left = sums[0], sums[1]
    _leaves_enough(rules, scoring, node, tally, present, right)
    least = loss_of_sides(scoring, right, totals, left)
    for _ in range(_MOST_PASSES):
        before = least
        for cell in present:
            towards_right = 1.0 - 2.0 * tally.side[cell]
            add(right, tally.table[cell], towards_right)
            loss = loss_of_sides(scoring, right, totals, left)
            if loss < least - node.tolerance and _is_allowed(rules, node, weight_of(scoring, right)):
                least = loss
                tally.side[cell] ^= 1
            else:
                add(right, tally.table[cell], -towards_right)
        if least == before:
            break
    return loss_of(scoring, totals) - least
