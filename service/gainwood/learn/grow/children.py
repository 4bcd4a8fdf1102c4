"""Dividing a node: its split is chosen and written down, and its children are queued."""

from gainwood.kernels import Longs, Record, inline_kernel, inner_kernel, signed
from gainwood.learn.grow.candidates import record_candidates, record_categories
from gainwood.learn.grow.node_stats import mean_of
from gainwood.learn.index.entries import row_of
from gainwood.learn.index.partition import partition, route
from gainwood.learn.split.finalize import impose, rescore, settle
from gainwood.learn.split.search import choose, next_seed
from gainwood.learn.state import (
    CATEGORY_SHELF,
    FREE,
    NODE_SHELF,
    PENDING_SHELF,
    Bench,
    Data,
    Scoring,
    Scratch,
    Shelves,
)
from gainwood.learn.sums import weight_of
from gainwood.tree.nodes import THRESHOLD, Nodes


@inner_kernel
def divide(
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
    node = bench.node[0]
    chosen = choose(rules, node, data.features, bench.splits) if node.guide == FREE or node.recorded else -1
    if node.guide != FREE:
        chosen = signed(guide.feature[node.guide])
        impose(rules, data, bench, lists, guide)
    if chosen < 0:
        return False
    settle(rules, scoring, data, bench, lists, chosen)
    if node.guide != FREE:
        first_weight, second_weight = weight_of(scoring, bench.branches[0]), weight_of(scoring, bench.branches[1])
        if min(first_weight, second_weight) == 0.0:
            _pass_over(node, shelves, bench.guides[int(first_weight == 0.0)])
            return False
        rescore(rules, scoring, bench, scratch.sums[0], bench.splits[chosen])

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
    route(data, bench, lists, chosen)
    _queue_children(scoring, bench, shelves, split, data.features[chosen].direction, blended_weight)
    if node.recorded:
        record_candidates(rules, scoring, data, bench, shelves, lists, chosen, scratch.sums[0])
    partition(bench, scratch, lists, signed(0), signed(1))
    held = shelves.spill_held if node.spilled else data.held
    for position in range(node.start + bench.part_start[draft.n_branches], node.stop):
        held[position] = bench.fraction[row_of(lists[0, position])]
    return True


@inline_kernel
def _pass_over(node: Record, shelves: Shelves, next_guide: int) -> None:
    """A guide that was grown on other rows may send all of these one way. The node then starts again from there."""
    node.guide, node.missing_stop = next_guide, node.missing_start
    shelves.pending[shelves.used[PENDING_SHELF]] = node
    shelves.used[PENDING_SHELF] += 1
    shelves.used[NODE_SHELF] -= 1


@inline_kernel
def _queue_children(
    scoring: Scoring, bench: Bench, shelves: Shelves, split: Record, direction: int, blended_weight: float
) -> None:
    """The largest child is opened first, while the bins have its parent's sums; or last, to keep the spill small."""
    node, starts, largest = bench.node[0], bench.part_start, 0
    for branch in range(split.n_branches):
        if starts[branch + 1] - starts[branch] > starts[largest + 1] - starts[largest]:
            largest = branch
    for turn in range(split.n_branches):
        branch = (largest + turn + (not len(bench.fraction))) % split.n_branches
        shelves.pending[shelves.used[PENDING_SHELF]] = node
        child = shelves.pending[shelves.used[PENDING_SHELF]]
        shelves.used[PENDING_SHELF] += 1
        child.start, child.stop = node.start + starts[branch], node.start + starts[branch + 1]
        child.missing_start, child.missing_stop = node.start + starts[split.n_branches], node.stop
        child.share = weight_of(scoring, bench.branches[branch]) / (node.weight - blended_weight)
        child.overwrites_parent = node.spilled and turn == 0
        child.depth, child.parent, child.branch = node.depth + 1, shelves.used[NODE_SHELF] - 1, branch
        child.parent_thread = shelves.thread
        child.guide = FREE if node.guide == FREE else bench.guides[branch]
        child.seed = next_seed(node.seed, branch)
        if direction and split.test == THRESHOLD:  # All below stay on their side of the middle.
            left, right = bench.branches[0], bench.branches[1]
            middle = (
                mean_of(node, left, weight_of(scoring, left)) / 2 + mean_of(node, right, weight_of(scoring, right)) / 2
            )
            middle = min(max(middle, node.lower), node.upper)
            if (direction > 0) == (branch == 0):
                child.upper = middle
            else:
                child.lower = middle
