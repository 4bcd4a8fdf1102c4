"""Opening a node: its rows, its sums and whether it may be split."""

import numpy as np

from gainwood.compiling.records import copy_record
from gainwood.compiling.spans import span
from gainwood.kernels import Floats, Longs, inline_kernel, inner_kernel
from gainwood.learn.grow.node_plan import FORCE_FEATURE, MAKE_LEAF, REGROW
from gainwood.learn.index.bag import take_bag
from gainwood.learn.index.entries import row_of
from gainwood.learn.index.partition import take_share
from gainwood.learn.split.offered import offer_features
from gainwood.learn.state import (
    DRAFTS,
    PENDING,
    SQUARED_ERROR,
    Draft,
    Node,
    Work,
)
from gainwood.learn.sums import on_grid, sum_entries, weighted_impurity
from gainwood.tree.nodes import LEAF, STOP

_FRACTION = 2**52 - 1  # A float's bits after its exponent.
_TIE = 1e-11  # Of a node's weight, or of its squared error: far above rounding, far below a real difference.


@inner_kernel
def open_node(work: Work) -> bool:
    """Take the next pending node and draft it as a leaf. Says whether it may be split."""
    rules, scoring, data, state, scratch, output, plan, _ = work
    output.used[PENDING] -= 1
    copy_record(output.pending[output.used[PENDING]], state.node[0])
    node, totals, index = state.node[0], state.totals, output.used[DRAFTS]
    output.used[DRAFTS] += 1
    if node.parent < 0 and len(data.bags):
        take_bag(data, state)
    if node.missing_start < node.missing_stop:
        take_share(rules, data, state, output, scratch.buffer)
    rows = span((output.spill if node.spilled else data.lists)[0], node.start, node.stop)
    draft: Draft = output.drafts[index]
    if scoring.criterion == SQUARED_ERROR:
        squares = _centre(node, rows, data.target, state.weight, state.moment, totals) if len(rows) else node.loss
        draft.variance = squares / node.weight * node.unit * node.unit
        node.loss, mixed, node.tolerance = squares, squares > 0.0, _TIE * squares
    else:
        if len(rows):
            sum_entries(rows, state.weight, state.moment, totals)
        weight = scaled_weight = majority = 0.0
        n_classes = 0
        for label in range(len(totals)):
            output.class_counts[index, label] = totals[label]
            weight, scaled_weight = weight + totals[label], scaled_weight + totals[label] * scoring.factors[label]
            majority = max(majority, totals[label])
            state.classes[1 + n_classes] = label
            n_classes += totals[label] > 0.0 or len(totals) == 2
        node.weight, node.scaled_weight, state.classes[0] = weight, scaled_weight, n_classes
        node.loss = max(weighted_impurity(scoring, totals), 0.0)
        mixed = node.weight - majority > rules.slack
        node.tolerance = node.scaled_weight * max(rules.slack, _TIE)
    draft.parent, draft.parent_thread = node.parent, node.parent_thread
    draft.branch, draft.weight = node.branch, node.weight
    draft.test, draft.feature, draft.threshold, draft.missing_branch, draft.unseen_branch = LEAF, -1, 0.0, STOP, STOP
    draft.n_branches = draft.first_category = draft.n_categories = 0
    draft.value = mean_of(node, totals, node.weight)
    draft.bounded_value = min(max(draft.value, node.lower), node.upper)

    node.action = plan.actions[node.planned] if node.planned >= 0 else MAKE_LEAF
    # Only a search for candidates keeps a split that C4.5's penalty outweighs.
    node.recorded = node.weight >= rules.candidate_floor or node.action == FORCE_FEATURE
    heavy = node.weight >= 2 * rules.min_leaf - rules.slack
    allowed = heavy and node.depth < rules.max_depth and node.loss * node.unit * node.unit >= rules.min_loss
    if node.action == MAKE_LEAF or (node.action == REGROW and not (mixed and allowed)):
        return False
    offer_features(rules, node, data.features, state.splits)
    if node.action != REGROW:
        state.splits[plan.tests.feature[node.planned]].offered = True
    return True


@inline_kernel
def mean_of(node: Node, sums: Floats, weight: float) -> float:
    return node.centre + node.unit * (sums[-1] / weight)  # type: ignore[no-any-return]


@inline_kernel
def _centre(node: Node, rows: Longs, target: Floats, weight: Floats, moment: Floats, totals: Floats) -> float:
    """Give each row its moment about the middle of the node's targets, and return the squared error, in units.

    Each node has its own centre and unit, so a target far from zero, or an outlier elsewhere, costs no digits.
    """
    low, high, total = np.inf, -np.inf, 0.0
    for entry in rows:
        low, high = min(low, target[row_of(entry)]), max(high, target[row_of(entry)])
        total += weight[row_of(entry)] if len(weight) else 1.0
    node.weight = node.scaled_weight = totals[0] = total
    centre, unit = centre_and_unit(low, high)
    node.centre, node.unit, totals[1] = centre, unit, 0.0
    if low == high:
        return 0.0
    grid, moments, squares = moment_grid(total), 0.0, 0.0
    for entry in rows:
        row = row_of(entry)
        moment[row] = moment_of((target[row] - centre) / unit, weight[row] if len(weight) else 1.0, grid)
        moments += moment[row]
    totals[1] = moments
    for entry in rows:
        square = np.square((target[row_of(entry)] - centre) / unit - moments / total)
        squares += square * weight[row_of(entry)] if len(weight) else square
    return squares


@inline_kernel
def centre_and_unit(low: float, high: float) -> tuple[float, float]:
    """Of a node whose targets have this range."""
    return low + (high - low) / 2, _power_of_two_above(high - low)


@inline_kernel
def moment_grid(total_weight: float) -> float:
    return _power_of_two_above(total_weight) / 2.0**52


@inline_kernel
def moment_of(deviation: float, weight: float, grid: float) -> float:
    """Of a row that lies this many units from the centre."""
    return on_grid(on_grid(deviation, min(grid, 2.0**-20)) * weight, grid)


@inline_kernel
def _power_of_two_above(value: float) -> float:
    """2 ** ⌈log₂ value⌉. The bits tell, unless the value is so little above a power that its logarithm rounds."""
    if not value > 0.0:
        return 1.0
    bits = np.float64(value).view(np.int64)
    if 0 < bits & _FRACTION < 2**12 or bits <= _FRACTION:
        return np.exp2(np.ceil(np.log2(value)))  # type: ignore[no-any-return]
    return np.int64(bits + _FRACTION & ~_FRACTION).view(np.float64)
