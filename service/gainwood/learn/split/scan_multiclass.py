"""The best cut for three classes or more.

Gain is a sum over the classes of how far each one's weight on the left departs from its due, its total times the
left side's share. That bounds the gain within a block of entries, and most blocks need no closer look.
"""

import numpy as np

from gainwood.compiling.spans import span
from gainwood.kernels import Floats, inline_kernel, inner_kernel, signed, unsigned
from gainwood.learn.index.entries import SAFETY, Cut, Run, Scan, class_of, is_cut, row_of
from gainwood.learn.state import GINI, Node, Scoring
from gainwood.learn.sums import class_loss, class_term, classes_in, x_log_x

_FEWEST_BLOCKS = 6


@inner_kernel
def best_multiclass_cut(scoring: Scoring, node: Node, scan: Scan, to_beat: float, blocks: Floats) -> Cut:
    run, first, last, left, totals, _ = scan
    width = len(totals)
    for label in range(width):
        blocks[label] = left[label]
    if last < _FEWEST_BLOCKS * (16 + width):
        return _scan(scoring, node, run, signed(0), last, first, blocks, totals, Cut(to_beat, 0, 0.0))
    size = max(16 + width, int(np.sqrt(last * width)) // 4, last * width // (len(blocks) - 2 * width) + 1)
    n_blocks = last // size if last >= _FEWEST_BLOCKS * size else 0
    bar = to_beat
    for block in range(n_blocks):
        before, after = blocks[block * width :], blocks[(block + 1) * width :]
        for label in range(width):
            after[label] = before[label]
        for entry in run.entries[block * size : (block + 1) * size]:
            after[class_of(entry)] += run.weight[row_of(entry)] if len(run.weight) else 1.0
        if (block + 1) * size >= first and is_cut(run.entries, (block + 1) * size):
            bar = max(bar, most_gain(scoring, after, after, totals))
    best = Cut(max(to_beat, bar - SAFETY * node.tolerance), 0, 0.0)
    for block in range(n_blocks + 1):
        before, end = blocks[block * width :], (block + 1) * size if block < n_blocks else last
        if block == n_blocks or not most_gain(scoring, before, before[width:], totals) < best.gain:
            best = _scan(scoring, node, run, block * size, end, first, before, totals, best)
    return best


@inner_kernel
def most_gain(scoring: Scoring, low: Floats, high: Floats, totals: Floats) -> float:
    """The most that a cut can gain if each class's weight on its left lies between `low` and `high`."""
    least_share = most_share = total = gain = 0.0
    for label in range(len(totals)):
        least_share += low[label] * scoring.factors[label]
        most_share += high[label] * scoring.factors[label]
        total += totals[label] * scoring.factors[label]
    least_share, most_share = least_share / total, most_share / total
    if least_share <= 0.0 or most_share >= 1.0:
        return np.nan  # No bound, and no bar either.
    if scoring.criterion == GINI:
        for label in range(len(totals)):
            departure = max(high[label] - totals[label] * least_share, totals[label] * most_share - low[label])
            gain += np.square(departure * scoring.factors[label])
        return gain / (total * min(least_share * (1.0 - least_share), most_share * (1.0 - most_share)))
    least_logs = np.log2(least_share), np.log2(1.0 - least_share)
    most_logs = np.log2(most_share), np.log2(1.0 - most_share)
    for label in classes_in(scoring.classes):
        factor, own = scoring.factors[label], totals[label] * scoring.factors[label]
        if own > 0.0:
            above = _surprise(scoring.x_log_x, high[label] * factor, own, least_logs)
            below = _surprise(scoring.x_log_x, low[label] * factor, own, most_logs)
            gain += max(above, below) - x_log_x(scoring.x_log_x, own)
    return gain


@inline_kernel
def _surprise(known: Floats, left: float, total: float, share_logs: tuple[float, float]) -> float:
    right = total - left
    return x_log_x(known, left) + x_log_x(known, right) - left * share_logs[0] - right * share_logs[1]


@inner_kernel
def _scan(
    scoring: Scoring, node: Node, run: Run, start: int, end: int, first: int, left: Floats, totals: Floats, best: Cut
) -> Cut:
    """W × `information_gain`, or the fall in W × `gini`, updated as each row changes one class's term on each side."""
    entries, factors = span(run.entries, start, end + 1), scoring.factors
    weight = scaled = all_scaled = all_terms = left_terms = right_terms = 0.0
    for label in classes_in(scoring.classes):
        factor, before, total = factors[unsigned(label)], left[unsigned(label)], totals[unsigned(label)]
        weight, scaled, all_scaled = weight + before, scaled + before * factor, all_scaled + total * factor
        all_terms += class_term(scoring, total * factor)
        left_terms += class_term(scoring, before * factor)
        right_terms += class_term(scoring, (total - before) * factor)
    loss = class_loss(scoring, all_scaled, all_terms)
    for index in range(end - start):
        entry = entries[index]
        label, row_weight = class_of(entry), run.weight[row_of(entry)] if len(run.weight) else 1.0
        factor, before, total = factors[label], left[label], totals[label]
        after = left[label] = before + row_weight
        weight += row_weight
        scaled += row_weight * factor
        left_terms += class_term(scoring, after * factor) - class_term(scoring, before * factor)
        right_terms += class_term(scoring, (total - after) * factor) - class_term(scoring, (total - before) * factor)
        gain = loss - class_loss(scoring, scaled, left_terms) - class_loss(scoring, all_scaled - scaled, right_terms)
        if (gain > best.gain + node.tolerance) & is_cut(entries, index + 1) and start + index + 1 >= first:
            best = Cut(gain, start + index + 1, weight)
    return best
