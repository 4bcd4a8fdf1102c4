"""The one grower: open a node, search its features, choose a split, hand its rows to its children."""

import numpy as np

from gainwood.kernels import Floats, Longs, Record, inline_kernel, inner_kernel, lean_kernel
from gainwood.learn.criteria import loss_of, on_grid, sum_entries, weight_of
from gainwood.learn.entries import row_of
from gainwood.learn.ledger import record_candidates, record_categories
from gainwood.learn.partition import partition, route, take_share
from gainwood.learn.search import choose, next_seed, search
from gainwood.learn.settle import impose, rescore, settle
from gainwood.learn.state import (
    BARREN,
    C45,
    C45_TOLERANCE,
    CATEGORY_SHELF,
    FREE,
    NODE_SHELF,
    PENDING_SHELF,
    SPILL_SHELF,
    SQUARED_ERROR,
    Bench,
    Data,
    Scoring,
    Scratch,
    Shelves,
)
from gainwood.tree.nodes import LEAF, STOP, THRESHOLD, Nodes

_TIE = 1e-11  # Of a node's weight, or of its squared error: far above rounding, far below a real difference.
_ENTRIES_BETWEEN_PAUSES = 20_000_000

# The steps of `grow`. Near the root it is asked for one at a time, so that threads can share the others.
OPEN, SEARCH, DIVIDE, PARTITION = 1, 2, 4, 8
ALL_STEPS = OPEN | SEARCH | DIVIDE | PARTITION


@lean_kernel
def grow(
    rules: Record,
    scoring: Scoring,
    data: Data,
    bench: Bench,
    scratch: Scratch,
    shelves: Shelves,
    guide: Nodes,
    steps: int,
) -> bool:
    """Grow the pending nodes depth first, until none is left, a shelf is full or it is time to report progress.

    Asked for one step, it says whether the node goes on to the next.
    """
    node, n_entries = bench.node[0], 0
    while n_entries < _ENTRIES_BETWEEN_PAUSES:
        goes_on = True
        if steps & OPEN:
            if not shelves.used[PENDING_SHELF] or not _has_room(shelves):
                return False
            goes_on = _open(rules, scoring, data, bench, scratch, shelves, guide)
        lists = shelves.spill if node.spilled else data.lists
        if goes_on and steps & SEARCH and (node.guide == FREE or node.weight >= rules.ledger_floor):
            search(rules, scoring, data, bench, scratch, lists, np.int64(0), len(data.features))
        if goes_on and steps & DIVIDE:
            goes_on = _divide(rules, scoring, data, bench, scratch, shelves, lists, guide)
        if goes_on and steps & PARTITION:
            partition(bench, scratch, lists, np.int64(1), node.n_lists)
        if steps != ALL_STEPS:
            return goes_on
        n_entries += (node.stop - node.start) * len(data.features)
    return False


@inline_kernel
def _has_room(shelves: Shelves) -> bool:
    node = shelves.pending[shelves.used[PENDING_SHELF] - 1]
    n_missing = node.missing_stop - node.missing_start
    shelves.used[SPILL_SHELF] = node.spill_top + (node.stop - node.start + n_missing if n_missing else 0)
    for shelf in range(len(shelves.used)):  # noqa: SIM110  (numba has no generator expressions)
        if shelves.used[shelf] > shelves.limit[shelf]:
            return False
    return True


@inline_kernel
def _open(
    rules: Record, scoring: Scoring, data: Data, bench: Bench, scratch: Scratch, shelves: Shelves, guide: Nodes
) -> bool:
    """Put the next node on the bench and draft it as a leaf. Says whether it may be split."""
    shelves.used[PENDING_SHELF] -= 1
    bench.node[0] = shelves.pending[shelves.used[PENDING_SHELF]]
    node, totals, index = bench.node[0], bench.totals, shelves.used[NODE_SHELF]
    shelves.used[NODE_SHELF] += 1
    if node.missing_start < node.missing_stop:
        take_share(rules, data, bench, shelves, scratch.buffer)
    rows = (shelves.spill if node.spilled else data.lists)[0, node.start : node.stop]
    draft = shelves.drafts[index]
    if scoring.criterion == SQUARED_ERROR:
        squares = _centre(node, rows, data.target, bench.weight, bench.moment, totals)
        draft.variance = squares / node.weight * node.unit * node.unit
        loss, mixed, node.tolerance = draft.variance * node.weight, squares > 0.0, _TIE * squares
    else:
        sum_entries(rows, bench.weight, bench.moment, totals)
        node.weight = node.scaled_weight = majority = 0.0
        for label in range(len(totals)):
            shelves.class_counts[index, label] = totals[label]
            node.weight += totals[label]
            node.scaled_weight += totals[label] * scoring.factors[label]
            majority = max(majority, totals[label])
        loss = loss_of(scoring, totals)
        mixed = node.weight - majority > (C45_TOLERANCE if rules.algorithm == C45 else 0.0)
        node.tolerance = node.scaled_weight * (C45_TOLERANCE if rules.algorithm == C45 else _TIE)
    draft.parent, draft.branch, draft.weight = node.parent, node.branch, node.weight
    draft.test, draft.feature, draft.threshold, draft.missing_branch, draft.unseen_branch = LEAF, -1, 0.0, STOP, STOP
    draft.n_branches = draft.first_category = draft.n_categories = 0
    draft.value = _mean(node, totals, node.weight)
    draft.bounded_value = min(max(draft.value, node.lower), node.upper)

    if node.guide >= 0 and guide.test[node.guide] == LEAF:
        node.guide = FREE if rules.extends_guide else BARREN
    if node.guide != FREE:
        return bool(node.guide != BARREN)
    heavy = node.weight >= 2 * rules.min_leaf - (C45_TOLERANCE if rules.algorithm == C45 else 0.0)
    return bool(mixed and heavy and node.depth < rules.max_depth and max(loss, 0.0) >= rules.min_loss)


@inline_kernel
def _mean(node: Record, sums: Floats, weight: float) -> float:
    return node.centre + node.unit * (sums[-1] / weight)  # type: ignore[no-any-return]


@inner_kernel
def _centre(node: Record, rows: Longs, target: Floats, weight: Floats, moment: Floats, totals: Floats) -> float:
    """Give each row its moment about the middle of the node's targets, and return the squared error, in units.

    Each node has its own centre and unit, so a target far from zero, or an outlier elsewhere, costs no digits.
    """
    low, high, total = np.inf, -np.inf, 0.0
    for entry in rows:
        low, high = min(low, target[row_of(entry)]), max(high, target[row_of(entry)])
        total += weight[row_of(entry)] if len(weight) else 1.0
    node.weight = node.scaled_weight = totals[0] = total
    node.centre, node.unit, totals[1] = low + (high - low) / 2, _power_of_two_above(high - low), 0.0
    if low == high:
        return 0.0
    grid = _power_of_two_above(total) / 2.0**52
    finest = min(grid, 2.0**-20)
    moments = squares = 0.0
    for entry in rows:
        row = row_of(entry)
        deviation = on_grid((target[row] - node.centre) / node.unit, finest)
        moment[row] = on_grid(deviation * weight[row], grid) if len(weight) else deviation
        moments += moment[row]
    totals[1] = moments
    for entry in rows:
        square = ((target[row_of(entry)] - node.centre) / node.unit - moments / total) ** 2
        squares += square * weight[row_of(entry)] if len(weight) else square
    return squares


@inline_kernel
def _power_of_two_above(value: float) -> float:
    return np.exp2(np.ceil(np.log2(value))) if value > 0.0 else 1.0


@inline_kernel
def _divide(
    rules: Record,
    scoring: Scoring,
    data: Data,
    bench: Bench,
    scratch: Scratch,
    shelves: Shelves,
    lists: Longs,
    guide: Nodes,
) -> bool:
    """Choose the node's split, write it down and queue the children. Says whether there is one."""
    node, recorded = bench.node[0], bench.node[0].weight >= rules.ledger_floor
    chosen = choose(rules, node, data.features, bench.splits) if node.guide == FREE or recorded else -1
    while node.guide >= 0:
        chosen = np.int64(guide.feature[node.guide])
        if not recorded:
            search(rules, scoring, data, bench, scratch, lists, chosen, chosen + 1)
        impose(rules, data, bench, lists, guide)
        settle(rules, scoring, data, bench, lists, chosen)
        weights = weight_of(scoring, bench.branches[0]), weight_of(scoring, bench.branches[1])
        if bench.splits[chosen].n_branches > 1 and min(weights) > 0.0:
            rescore(rules, scoring, bench, scratch.sums[0], bench.splits[chosen])
            break
        # The guide was grown on other rows, and all of these take one branch: its test is passed over.
        node.guide, bench.splits[chosen].test = bench.guides[int(weights[0] == 0.0)], LEAF
        if node.guide < 0 or guide.test[node.guide] == LEAF:
            return False
    if chosen < 0:
        return False
    if node.guide == FREE:
        settle(rules, scoring, data, bench, lists, chosen)

    split, index = bench.splits[chosen], shelves.used[NODE_SHELF] - 1
    draft = shelves.drafts[index]
    draft.test, draft.feature, draft.threshold, draft.n_branches = split.test, chosen, split.threshold, split.n_branches
    draft.missing_branch, draft.unseen_branch = split.missing_branch, split.unseen_branch
    draft.first_category = shelves.used[CATEGORY_SHELF]
    draft.n_categories = record_categories(data, bench, shelves, chosen)
    for label in range(shelves.blended_counts.shape[1]):
        shelves.blended_counts[index, label] = bench.blended[label]

    blended_weight = weight_of(scoring, bench.blended)
    node.n_parts = split.n_branches + (blended_weight > 0.0)
    node.n_lists = len(lists) if node.depth + 1 < rules.max_depth else 1  # A leaf needs only its rows.
    route(data, bench, lists[0, node.start : node.stop], chosen)
    _queue_children(scoring, bench, shelves, split, data.features[chosen].direction, blended_weight)
    if recorded:
        record_candidates(rules, scoring, data, bench, shelves, lists, chosen)
    partition(bench, scratch, lists, np.int64(0), np.int64(1))
    held = shelves.spill_held if node.spilled else data.held
    for position in range(node.start + bench.part_start[draft.n_branches], node.stop):
        held[position] = bench.fraction[row_of(lists[0, position])]
    return True


@inline_kernel
def _queue_children(
    scoring: Scoring, bench: Bench, shelves: Shelves, split: Record, direction: int, blended_weight: float
) -> None:
    """The largest child is opened last, which keeps the stack and the spill small."""
    node, starts, largest = bench.node[0], bench.part_start, 0
    for branch in range(split.n_branches):
        if starts[branch + 1] - starts[branch] > starts[largest + 1] - starts[largest]:
            largest = branch
    for turn in range(split.n_branches):
        branch = (largest + turn) % split.n_branches
        shelves.pending[shelves.used[PENDING_SHELF]] = node
        child = shelves.pending[shelves.used[PENDING_SHELF]]
        shelves.used[PENDING_SHELF] += 1
        child.start, child.stop = node.start + starts[branch], node.start + starts[branch + 1]
        child.missing_start, child.missing_stop = node.start + starts[split.n_branches], node.stop
        child.share = weight_of(scoring, bench.branches[branch]) / (node.weight - blended_weight)
        child.overwrites_parent = node.spilled and turn == 0
        child.depth, child.parent, child.branch = node.depth + 1, shelves.used[NODE_SHELF] - 1, branch
        child.guide = FREE if node.guide == FREE else bench.guides[branch]
        child.seed = next_seed(node.seed, branch)
        if direction and split.test == THRESHOLD:  # All below stay on their side of the middle.
            left, right = bench.branches[0], bench.branches[1]
            middle = _mean(node, left, weight_of(scoring, left)) / 2 + _mean(node, right, weight_of(scoring, right)) / 2
            middle = min(max(middle, node.lower), node.upper)
            if (direction > 0) == (branch == 0):
                child.upper = middle
            else:
                child.lower = middle
