"""The best place to cut a sorted run of entries. Of equally good cuts, the lowest wins."""

import numpy as np

from gainwood.kernels import Floats, Longs, Record, inline_kernel, step_kernel
from gainwood.learn.index.entries import Cut, Run, is_cut, rank_of, row_of
from gainwood.learn.split.scan_binary import best_pair_cut
from gainwood.learn.split.scan_multiclass import best_classes_cut
from gainwood.learn.state import C45, C45_TOLERANCE, Scoring, Scratch
from gainwood.learn.sums import add, clear, loss_of, loss_of_sides, weight_of
from gainwood.tree.candidates import PENALISED
from gainwood.tree.impurity import x_log_x
from gainwood.tree.nodes import BLEND, PRESENCE, STOP, THRESHOLD

NO_GAIN = -1e100


@step_kernel
def search_threshold(
    rules: Record,
    scoring: Scoring,
    node: Record,
    run: Run,
    totals: Floats,
    direction: int,
    to_beat: float,
    scratch: Scratch,
    split: Record,
) -> None:
    """Find a number's best split. `run` has the known values, and `scratch.sums[0]` the sums of the missing ones.

    ID3 and CART try the missing rows on either side, and alone. C4.5 scores the known rows, and charges a penalty
    for its choice among their cuts.
    """
    missing, left, known = scratch.sums[0], scratch.sums[1], scratch.sums[2]
    missing_weight, min_side = weight_of(scoring, missing), rules.min_leaf
    carried = missing_weight
    if rules.algorithm == C45:
        for column in range(len(totals)):
            known[column] = totals[column] - missing[column]
        totals, carried = known, 0.0
        min_side = 0.1 * (node.weight - missing_weight) / len(totals)
        min_side = (
            rules.min_leaf if min_side < rules.min_leaf + C45_TOLERANCE else min(min_side, 25.0)
        ) - C45_TOLERANCE
    clear(left)
    for missing_left in range(2 if carried else 1):
        first, last = allowed_cuts(run, min_side - carried * missing_left, min_side - carried * (1 - missing_left))
        if missing_left:
            add(left, missing, 1.0)
        if rules.algorithm == C45:
            split.penalty = np.log2(max(_count_cuts(run.entries[first - 1 : last + 1]), 1.0)) / node.weight
            to_beat = 0.0 if node.recorded else split.penalty * node.scaled_weight
        # With the missing rows on the left, a cut also wins by being as good and lower.
        start = to_beat - 2 * node.tolerance if split.test == THRESHOLD else to_beat
        cut = best_cut(scoring, node, run, first, last, left, totals, direction, start, scratch.blocks)
        if cut.position and (cut.gain > to_beat + node.tolerance or cut.position < split.position):
            split.test, split.gain, split.position, to_beat = THRESHOLD, cut.gain, cut.position, cut.gain
            split.below, split.above = run.entries[cut.position - 1], run.entries[cut.position]
            split.missing_branch = 1 - missing_left if carried else STOP
            if rules.algorithm == C45:
                _finish_as_c45(node, cut.left_weight, missing_weight, split)
    if carried and len(run.entries) and min(carried, node.weight - carried) >= min_side:
        gain = loss_of(scoring, totals) - loss_of_sides(scoring, missing, totals, known)
        if gain > to_beat + node.tolerance:
            split.test, split.gain, split.position, split.missing_branch = PRESENCE, gain, len(run.entries), 1


@inline_kernel
def _count_cuts(entries: Longs) -> float:
    n_cuts = 0
    for index in range(len(entries) - 1):
        n_cuts += is_cut(entries, index + 1)
    return float(n_cuts)


@inline_kernel
def _finish_as_c45(node: Record, left_weight: float, missing_weight: float, split: Record) -> None:
    parts = x_log_x(left_weight) + x_log_x(node.weight - missing_weight - left_weight) + x_log_x(missing_weight)
    split.information, split.missing_branch = (x_log_x(node.weight) - parts) / node.weight, BLEND
    if split.gain / node.scaled_weight - split.penalty < C45_TOLERANCE:
        split.verdict = PENALISED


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


@step_kernel
def best_cut(
    scoring: Scoring,
    node: Record,
    run: Run,
    first: int,
    last: int,
    left: Floats,
    totals: Floats,
    direction: int,
    to_beat: float,
    blocks: Floats,
) -> Cut:
    """The best cut from position `first` to `last` that gains more than `to_beat`, with `left` always on its left."""
    cut = Cut(to_beat, 0, 0.0)
    if first <= last and rank_of(run.entries[first - 1]) != rank_of(run.entries[last]):
        if len(totals) == 2:
            cut = best_pair_cut(scoring, node, run, first, last, left, totals, direction, to_beat, blocks)
        else:
            cut = best_classes_cut(scoring, node, run, first, last, left, totals, to_beat, blocks)
    return cut


@inline_kernel
def between(low: float, high: float) -> float:
    """A threshold that parts two values: their midpoint, as 0.4 and not 0.39999999999999997."""
    middle = low / 2 + high / 2
    decimals = 14.0 - np.floor(np.log10(max(abs(low), abs(high))))
    if 0.0 <= decimals <= 22.0:  # Powers of ten that a float holds exactly.
        scale = 10.0 ** int(decimals)
        if low < np.rint(middle * scale) / scale < high:
            middle = np.rint(middle * scale) / scale
    return (middle if low <= middle < high else low) + 0.0
