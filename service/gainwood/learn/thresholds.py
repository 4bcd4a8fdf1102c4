"""The best place to cut a sorted run of entries. Of equally good cuts, the lowest wins."""

from typing import NamedTuple

import numpy as np

from gainwood.kernels import Floats, Longs, Record, inline_kernel, inner_kernel
from gainwood.learn.criteria import (
    add,
    class_loss,
    class_term,
    clear,
    looked_up_x_log_x,
    loss_of,
    loss_of_sides,
    weight_of,
)
from gainwood.learn.entries import class_of, rank_of, row_of
from gainwood.learn.state import C45, C45_TOLERANCE, ENTROPY, GINI, SQUARED_ERROR, Scoring
from gainwood.tree.candidates import PENALISED
from gainwood.tree.impurity import x_log_x
from gainwood.tree.nodes import BLEND, PRESENCE, STOP, THRESHOLD

NO_GAIN = -np.inf


class Run(NamedTuple):
    """Entries in order of rank, with the weight and moment of the rows they name, as for `sum_entries`."""

    entries: Longs
    weight: Floats
    moment: Floats


@inner_kernel
def search_threshold(
    rules: Record, scoring: Scoring, node: Record, run: Run, totals: Floats, direction: int, sums: Floats, split: Record
) -> None:
    """Find a number's best split. `run` has the known values, and `sums[0]` the sums of the missing ones."""
    missing, left, known = sums[0], sums[1], sums[2]
    missing_weight = weight_of(scoring, missing)
    min_side, to_beat, tolerance = rules.min_leaf, NO_GAIN, node.tolerance
    if rules.algorithm == C45:  # It scores the known rows alone, and asks for a gain.
        clear(known)
        add(known, totals, 1.0)
        add(known, missing, -1.0)
        totals, to_beat = known, 0.0
        min_side = 0.1 * (node.weight - missing_weight) / len(scoring.factors)
        min_side = rules.min_leaf if min_side < rules.min_leaf + C45_TOLERANCE else min(min_side, 25.0)
        min_side -= C45_TOLERANCE
    learns_side = missing_weight > 0.0 and rules.algorithm != C45
    carried = missing_weight if learns_side else 0.0
    for missing_left in range(1 + learns_side):
        clear(left)
        add(left, missing, missing_left)
        first, last = allowed_cuts(run, min_side - carried * missing_left, min_side - carried * (1 - missing_left))
        gain, position, left_weight = best_cut(scoring, node, run, first, last, left, totals, direction, to_beat)
        if position:
            split.test, split.gain, split.position, to_beat = THRESHOLD, gain, position, gain
            split.below, split.above = run.entries[position - 1], run.entries[position]
            split.missing_branch = 1 - missing_left if learns_side else STOP
            if rules.algorithm == C45:
                _correct_as_c45(node, run.entries[first - 1 : last + 1], left_weight, missing_weight, split)
    if learns_side and len(run.entries) and min(missing_weight, node.weight - missing_weight) >= min_side:
        gain = loss_of(scoring, totals) - loss_of_sides(scoring, missing, totals, known)
        if gain > to_beat + tolerance:
            split.test, split.gain, split.position, split.missing_branch = PRESENCE, gain, len(run.entries), 1


@inline_kernel
def _correct_as_c45(node: Record, allowed: Longs, left_weight: float, missing_weight: float, split: Record) -> None:
    """Charge for the choice among the allowed cuts, in bits a row."""
    n_cuts = 0
    for index in range(len(allowed) - 1):
        n_cuts += rank_of(allowed[index]) != rank_of(allowed[index + 1])
    right_weight = node.weight - missing_weight - left_weight
    parts = x_log_x(left_weight) + x_log_x(right_weight) + x_log_x(missing_weight)
    split.information = (x_log_x(node.weight) - parts) / node.weight
    split.penalty = np.log2(float(n_cuts)) / node.weight
    split.missing_branch = BLEND
    if split.gain / node.scaled_weight - split.penalty < C45_TOLERANCE:
        split.verdict = PENALISED


@inline_kernel
def allowed_cuts(run: Run, min_left: float, min_right: float) -> tuple[int, int]:
    """The first and the last position of a cut that leaves this much weight on either side."""
    n_entries = len(run.entries)
    first, last = 0, n_entries
    while first < n_entries and (first == 0 or min_left > 0.0):
        min_left -= run.weight[row_of(run.entries[first])] if len(run.weight) else 1.0
        first += 1
    while last > 0 and (last == n_entries or min_right > 0.0):
        last -= 1
        min_right -= run.weight[row_of(run.entries[last])] if len(run.weight) else 1.0
    return max(first, 1), last


@inner_kernel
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
) -> tuple[float, int, float]:
    """The gain, the position and the left side's weight of the best cut; position 0 if none gains `to_beat`.

    `left` has the sums that start on the left, and is used up.
    """
    if first > last or rank_of(run.entries[first - 1]) == rank_of(run.entries[last]):
        return to_beat, 0, 0.0
    if len(totals) == 2:
        return _scan_pair(scoring, node, run, first, last, left, totals, direction, to_beat)
    return _scan_classes(scoring, node, run, first, last, left, totals, to_beat)


@inline_kernel
def _scan_pair(
    scoring: Scoring,
    node: Record,
    run: Run,
    first: int,
    last: int,
    left: Floats,
    totals: Floats,
    direction: int,
    to_beat: float,
) -> tuple[float, int, float]:
    """Two classes are a target of 0 and 1 whose moment is the second's weight, so all stays in registers."""
    entries, weights, moments, logs = run.entries, run.weight, run.moment, scoring.x_log_x
    weight, moment = weight_of(scoring, left), left[1]
    total_weight, total_moment = weight_of(scoring, totals), totals[1]
    first_factor, second_factor = scoring.factors[0], scoring.factors[1]
    all_scaled = first_factor * (total_weight - total_moment) + second_factor * total_moment
    all_second = second_factor * total_moment
    if scoring.criterion == SQUARED_ERROR:
        all_scaled = total_weight
    by_entropy = scoring.criterion == ENTROPY
    loss = loss_of(scoring, totals) if by_entropy else 0.0
    per_square = (2.0 if scoring.criterion == GINI else 1.0) / all_scaled
    best, best_position, best_weight = to_beat, 0, 0.0
    bar = to_beat + node.tolerance
    for index in range(last):
        entry = entries[index]
        row_weight = weights[row_of(entry)] if len(weights) else 1.0
        weight += row_weight
        moment += moments[row_of(entry)] if len(moments) else row_weight * class_of(entry)
        scaled, second = first_factor * weight + (second_factor - first_factor) * moment, second_factor * moment
        at_cut = rank_of(entry) != rank_of(entries[index + 1])
        if by_entropy:
            if not at_cut:
                continue
            gain = (
                loss
                - _pair_entropy(logs, scaled, second)
                - _pair_entropy(logs, all_scaled - scaled, all_second - second)
            )
            divisor = 1.0
        else:
            gain = per_square * (second * all_scaled - all_second * scaled) ** 2
            divisor = scaled * (all_scaled - scaled)  # Dividing is slow, so only a winner is divided.
        if (gain > bar * divisor) & at_cut and index + 1 >= first and divisor > 0.0:
            if direction and not _is_monotonic(
                node, direction, moment / weight, (total_moment - moment) / (total_weight - weight)
            ):
                continue
            best, best_position, best_weight = gain / divisor, index + 1, weight
            bar = best + node.tolerance
    return best, best_position, best_weight


@inline_kernel
def _pair_entropy(logs: Floats, weight: float, second: float) -> float:
    return looked_up_x_log_x(logs, weight) - looked_up_x_log_x(logs, second) - looked_up_x_log_x(logs, weight - second)


@inline_kernel
def _is_monotonic(node: Record, direction: int, left_moment: float, right_moment: float) -> bool:
    left, right = node.centre + node.unit * left_moment, node.centre + node.unit * right_moment
    in_bounds = node.lower <= min(left, right) and max(left, right) <= node.upper
    return bool(in_bounds and direction * (right - left) >= 0.0)


@inline_kernel
def _scan_classes(
    scoring: Scoring, node: Record, run: Run, first: int, last: int, left: Floats, totals: Floats, to_beat: float
) -> tuple[float, int, float]:
    """A row changes one class's term on each side, so a cut costs the same however many classes there are."""
    entries, weights, factors = run.entries, run.weight, scoring.factors
    weight = scaled = all_scaled = all_terms = left_terms = right_terms = 0.0
    for label in range(len(totals)):
        weight += left[label]
        scaled += left[label] * factors[label]
        all_scaled += totals[label] * factors[label]
        all_terms += class_term(scoring, totals[label] * factors[label])
        left_terms += class_term(scoring, left[label] * factors[label])
        right_terms += class_term(scoring, (totals[label] - left[label]) * factors[label])
    loss = class_loss(scoring, all_scaled, all_terms)
    best, best_position, best_weight = to_beat, 0, 0.0
    for index in range(last):
        entry = entries[index]
        label, row_weight = class_of(entry), weights[row_of(entry)] if len(weights) else 1.0
        factor, before, total = factors[label], left[label], totals[label]
        after = left[label] = before + row_weight
        weight += row_weight
        scaled += row_weight * factor
        left_terms += class_term(scoring, after * factor) - class_term(scoring, before * factor)
        right_terms += class_term(scoring, (total - after) * factor) - class_term(scoring, (total - before) * factor)
        gain = loss - class_loss(scoring, scaled, left_terms) - class_loss(scoring, all_scaled - scaled, right_terms)
        at_cut = rank_of(entry) != rank_of(entries[index + 1])
        if (gain > best + node.tolerance) & at_cut and index + 1 >= first:
            best, best_position, best_weight = gain, index + 1, weight
    return best, best_position, best_weight


@inline_kernel
def between(low: float, high: float) -> float:
    """A threshold that parts two values: their midpoint, as 0.4 and not 0.39999999999999997."""
    middle = low / 2 + high / 2
    decimals = 14.0 - np.floor(np.log10(max(abs(low), abs(high))))
    if 0.0 <= decimals <= 22.0:  # Powers of ten that a float holds exactly.
        rounded = np.rint(middle * 10.0**decimals) / 10.0**decimals
        if low < rounded < high:
            return rounded + 0.0  # type: ignore[no-any-return]
    return (middle if low <= middle < high else low) + 0.0
