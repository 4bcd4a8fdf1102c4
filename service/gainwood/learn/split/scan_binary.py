"""The best cut for two classes, or for regression. Two classes are a target of 0 and 1, so one scan serves both.

A long run is scanned in blocks. Gain is convex in the left side's sums, so the corners of the box that those sums
stay in bound a block's gain, and most blocks need no closer look. The result is still exact.
"""

from typing import NamedTuple

import numpy as np

from gainwood.compiling.spans import span
from gainwood.kernels import Floats, inline_kernel, inner_kernel, signed
from gainwood.learn.index.entries import SAFETY, Cut, Run, Scan, class_of, is_cut, row_of
from gainwood.learn.state import ENTROPY, GINI, SQUARED_ERROR, Node, Scoring
from gainwood.learn.sums import x_log_x

_SMALLEST_BLOCK = 16
_SHORTEST_IN_BLOCKS = 96


class _Whole(NamedTuple):
    """The rows to cut. Moments are of the target or, for classes, the second's weight. Costs scale both."""

    weight: float
    moment: float
    weight_factor: float  # scaled weight = weight × weight_factor + moment × (moment_factor − weight_factor)
    moment_factor: float
    scaled_weight: float
    scaled_moment: float
    per_square: float  # From a squared deviation to the gain or, for entropy, to a bound on it.
    loss: float  # For entropy.


@inline_kernel
def best_binary_cut(scoring: Scoring, node: Node, scan: Scan, to_beat: float, blocks: Floats) -> Cut:
    last, left, whole = scan.last, scan.left, whole_of(scoring, scan.totals)
    weight = left[0] if scoring.criterion == SQUARED_ERROR else left[0] + left[1]
    if last < _SHORTEST_IN_BLOCKS:
        return _scan(scoring, whole, node, scan, (signed(0), last, weight, left[1]), Cut(to_beat, 0, 0.0))
    return _scan_in_blocks(scoring, whole, node, scan, weight, to_beat, blocks)


@inner_kernel
def _scan_in_blocks(
    scoring: Scoring, whole: _Whole, node: Node, scan: Scan, weight: float, to_beat: float, blocks: Floats
) -> Cut:
    run, first, last, left, _, direction = scan
    size = max(_SMALLEST_BLOCK, int(np.sqrt(last)) // 128 * 32)  # Whole vectors, about √n / 4 entries.
    n_blocks = last // size
    weights, moments, spreads = blocks[: n_blocks + 1], blocks[n_blocks + 1 :], blocks[2 * n_blocks + 2 :]
    weights[0], moments[0] = weight, left[1]
    _sum_blocks(run, size, weights, moments, spreads)
    bar = to_beat
    for block in range(1, 0 if direction else n_blocks + 1):  # A cut between blocks is one to match.
        gain = gain_above(scoring, whole, weights[block], moments[block], bar)
        if gain > bar and block * size >= first and is_cut(run.entries, block * size):
            bar = gain
    best = Cut(max(to_beat, bar - SAFETY * node.tolerance), 0, 0.0)
    for block in range(n_blocks + 1):
        bar, end = best.gain + node.tolerance, (block + 1) * size if block < n_blocks else last
        if block == n_blocks or may_beat(scoring, whole, weights[block:], moments[block:], spreads[block], bar):
            best = _scan(scoring, whole, node, scan, (block * size, end, weights[block], moments[block]), best)
    return best


@inline_kernel
def whole_of(scoring: Scoring, totals: Floats) -> _Whole:
    weight = totals[0] if scoring.criterion == SQUARED_ERROR else totals[0] + totals[1]
    first, second = scoring.factors[0], scoring.factors[1]
    scaled, moment = first * weight + (second - first) * totals[1], second * totals[1]
    per_square, loss = (2.0 if scoring.criterion == GINI else 1.0) / scaled, 0.0
    if scoring.criterion == ENTROPY:  # Information, in nats, is at most Pearson's χ².
        per_square = scaled / max(moment * (scaled - moment), 1e-100) / np.log(2.0)
        loss = _entropy_loss(scoring, scaled, moment)
    return _Whole(weight, totals[1], first, second, scaled, moment, per_square, loss)


@inline_kernel
def _entropy_loss(scoring: Scoring, weight: float, second: float) -> float:
    logs = scoring.x_log_x
    return x_log_x(logs, weight) - x_log_x(logs, second) - x_log_x(logs, weight - second)


@inline_kernel
def gain_above(scoring: Scoring, whole: _Whole, weight: float, moment: float, bar: float) -> float:
    """The gain of a cut with these sums on its left, if that is above the bar. Most cuts cost no division.

    It is W × `variance_reduction`; for Gini twice that, with classes of 0 and 1; for entropy W × `information_gain`.
    """
    scaled = whole.weight_factor * weight + (whole.moment_factor - whole.weight_factor) * moment
    second, sides = whole.moment_factor * moment, scaled * (whole.scaled_weight - scaled)
    square: float = whole.per_square * np.square(second * whole.scaled_weight - whole.scaled_moment * scaled)
    if not (square > bar * sides and sides > 0.0):
        return -np.inf
    if scoring.criterion != ENTROPY:
        return square / sides
    right = _entropy_loss(scoring, whole.scaled_weight - scaled, whole.scaled_moment - second)
    return whole.loss - _entropy_loss(scoring, scaled, second) - right


@inline_kernel
def _sum_blocks(run: Run, size: int, weights: Floats, moments: Floats, spreads: Floats) -> None:
    """The sums up to each block's end, and for regression each block's sum of absolute moments."""
    for block in range(len(weights) - 1):
        entries, weight, moment, spread = span(run.entries, block * size, (block + 1) * size), 0.0, 0.0, 0.0
        if len(run.weight) or len(run.moment):
            for entry in entries:
                row_weight = run.weight[row_of(entry)] if len(run.weight) else 1.0
                row_moment = run.moment[row_of(entry)] if len(run.moment) else row_weight * class_of(entry)
                weight, moment, spread = weight + row_weight, moment + row_moment, spread + abs(row_moment)
        else:
            seconds = 0
            for index in range(len(entries)):
                seconds += class_of(entries[index])
            weight, moment = float(size), float(seconds)
        weights[block + 1], moments[block + 1], spreads[block] = (
            weights[block] + weight,
            moments[block] + moment,
            spread,
        )


@inline_kernel
def may_beat(scoring: Scoring, whole: _Whole, weights: Floats, moments: Floats, spread: float, bar: float) -> bool:
    """Whether a cut in the block from the first of these sums to the second could gain more than the bar."""
    rise = moments[1] - moments[0]
    if scoring.criterion == SQUARED_ERROR:
        low, high = moments[0] + (rise - spread) / 2, moments[0] + (rise + spread) / 2
        corners = (weights[0], low), (weights[0], high), (weights[1], low), (weights[1], high)
    else:
        ends = (weights[0], moments[0]), (weights[1], moments[1])
        corners = (weights[0] + rise, moments[1]), (weights[1] - rise, moments[0]), ends[0], ends[1]
    for weight, moment in corners:
        if gain_above(scoring, whole, weight, moment, bar) > bar:
            return True
    return bool(weights[0] == 0.0)  # With nothing on the left, a corner has no gain to speak of.


@inline_kernel
def _scan(
    scoring: Scoring, whole: _Whole, node: Node, scan: Scan, stretch: tuple[int, int, float, float], best: Cut
) -> Cut:
    """Try each cut in a stretch: its start and end, and the weight and moment before it."""
    (start, end, weight, moment), run, first, direction = stretch, scan.run, scan.first, scan.direction
    entries, bar = span(run.entries, start, end + 1), best.gain + node.tolerance
    for index in range(end - start):
        entry = entries[index]
        row_weight = run.weight[row_of(entry)] if len(run.weight) else 1.0
        weight += row_weight
        moment += run.moment[row_of(entry)] if len(run.moment) else row_weight * class_of(entry)
        gain = gain_above(scoring, whole, weight, moment, bar if is_cut(entries, index + 1) else 1e100)
        if gain > bar and start + index + 1 >= first:
            right = (whole.moment - moment) / (whole.weight - weight)
            if not direction or is_monotonic(node, direction, moment / weight, right):
                best, bar = Cut(gain, start + index + 1, weight), gain + node.tolerance
    return best


@inline_kernel
def is_monotonic(node: Node, direction: int, left_moment: float, right_moment: float) -> bool:
    left, right = node.centre + node.unit * left_moment, node.centre + node.unit * right_moment
    in_bounds = node.lower <= min(left, right) and max(left, right) <= node.upper
    return bool(in_bounds and direction * (right - left) >= 0.0)
