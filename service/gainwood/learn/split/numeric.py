"""The best place to cut a sorted run of entries. Of equally good cuts, the lowest wins."""

import numpy as np

from gainwood.criteria.gain_ratio import split_information
from gainwood.kernels import Floats, inline_kernel, unsigned
from gainwood.learn.index.entries import Cut, Run, Scan, rank_of, row_of
from gainwood.learn.split.c45_thresholds import least_side, threshold_penalty
from gainwood.learn.split.scan_binary import best_binary_cut
from gainwood.learn.split.scan_multiclass import best_multiclass_cut
from gainwood.learn.state import Node, Rules, Scoring, Scratch, Split
from gainwood.learn.sums import add, clear, impurity_after, weight_of, weighted_impurity
from gainwood.tree.candidates import PENALISED
from gainwood.tree.nodes import BLEND, PRESENCE, STOP, THRESHOLD

NO_GAIN = -1e100
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # Those that a float holds exactly.


@inline_kernel
def search_threshold(
    rules: Rules,
    scoring: Scoring,
    node: Node,
    run: Run,
    totals: Floats,
    direction: int,
    to_beat: float,
    scratch: Scratch,
    split: Split,
) -> None:
    """Find a number's best split. `run` has the known values, and `scratch.sums[0]` the sums of the missing ones.

    The missing rows are tried on either side, and alone. If they are `fractional`, the gain is that of the others.
    """
    missing, left, known = scratch.sums[0], scratch.sums[1], scratch.sums[2]
    missing_weight, min_side = weight_of(scoring, missing), rules.min_leaf
    carried = missing_weight
    if rules.fractional:
        for column in range(len(totals)):
            known[column] = totals[column] - missing[column]
        totals, carried = known, 0.0
    if rules.penalises_thresholds:
        min_side = least_side(rules, node.weight - missing_weight, len(totals))
    clear(left)
    for missing_left in range(2 if carried else 1):
        first, last = allowed_cuts(run, min_side - carried * missing_left, min_side - carried * (1 - missing_left))
        if missing_left:
            add(left, missing, 1.0)
        if rules.penalises_thresholds:
            split.penalty = threshold_penalty(run.entries[first - 1 : last + 1], node.weight)
            to_beat = 0.0 if node.recorded else split.penalty * node.scaled_weight
        # With the missing rows on the left, a cut also wins by being as good and lower.
        start = to_beat - 2 * node.tolerance if split.test == THRESHOLD else to_beat
        cut = best_cut(scoring, node, Scan(run, first, last, left, totals, direction), start, scratch.blocks)
        if cut.position and (cut.gain > to_beat + node.tolerance or cut.position < split.position):
            split.test, split.gain, split.position, to_beat = THRESHOLD, cut.gain, cut.position, cut.gain
            split.below, split.above = run.entries[cut.position - 1], run.entries[cut.position]
            split.missing_branch = BLEND if rules.fractional else 1 - missing_left if carried else STOP
            if rules.by_gain_ratio:
                sizes, known_weight = scratch.keys[:3], node.weight - missing_weight
                sizes[0], sizes[1], sizes[2] = cut.left_weight, known_weight - cut.left_weight, missing_weight
                split.information = split_information(sizes)
            if rules.penalises_thresholds and split.gain / node.scaled_weight - split.penalty < rules.slack:
                split.verdict = PENALISED
    if carried and len(run.entries) and min(carried, node.weight - carried) >= min_side:
        gain = weighted_impurity(scoring, totals) - impurity_after(scoring, missing, totals, known)
        if gain > to_beat + node.tolerance:
            split.test, split.gain, split.position, split.missing_branch = PRESENCE, gain, len(run.entries), 1


@inline_kernel
def allowed_cuts(run: Run, min_left: float, min_right: float) -> tuple[int, int]:
    """The first and the last position of a cut that leaves this much weight on either side."""
    n_entries = len(run.entries)
    first, last = 0, n_entries
    while first < n_entries and min_left > 0.0:
        min_left -= run.weight[row_of(run.entries[first])] if len(run.weight) else 1.0
        first += 1
    while last > 0 and min_right > 0.0:
        last -= 1
        min_right -= run.weight[row_of(run.entries[last])] if len(run.weight) else 1.0
    return max(first, 1), min(last, n_entries - 1)


@inline_kernel
def best_cut(scoring: Scoring, node: Node, scan: Scan, to_beat: float, blocks: Floats) -> Cut:
    """The best cut that gains more than `to_beat`."""
    cut, entries = Cut(to_beat, 0, 0.0), scan.run.entries
    if scan.first <= scan.last and rank_of(entries[unsigned(scan.first - 1)]) != rank_of(entries[unsigned(scan.last)]):
        if len(scan.totals) == 2:
            cut = best_binary_cut(scoring, node, scan, to_beat, blocks)
        else:
            cut = best_multiclass_cut(scoring, node, scan, to_beat, blocks)
    return cut


@inline_kernel
def between(low: float, high: float) -> float:
    """A threshold that parts two values: their midpoint, as 0.4 and not 0.39999999999999997."""
    middle = low / 2 + high / 2
    decimals = 14.0 - np.floor(np.log10(max(abs(low), abs(high))))
    if 0.0 <= decimals < len(_POWERS_OF_TEN):
        scale = _POWERS_OF_TEN[int(decimals)]
        if low < np.rint(middle * scale) / scale < high:
            middle = np.rint(middle * scale) / scale
    return (middle if low <= middle < high else low) + 0.0
