"""Dividing a node: its split is chosen and written down, and its children are queued."""

from gainwood.compiling.records import copy_record
from gainwood.kernels import Longs, inline_kernel, inner_kernel, signed
from gainwood.learn.grow.candidates import (
    record_candidates,
    record_categories,
    record_displaced,
    record_given_categories,
)
from gainwood.learn.grow.node_plan import FORCE, FORCE_FEATURE, KEEP, PIN, REGROW
from gainwood.learn.grow.node_stats import mean_of
from gainwood.learn.index.entries import row_of
from gainwood.learn.index.partition import partition, route
from gainwood.learn.split.choose_by_gain import choose_by_gain
from gainwood.learn.split.choose_by_gain_ratio import choose_by_gain_ratio
from gainwood.learn.split.finalize import finalize, rescore
from gainwood.learn.split.offered import next_seed
from gainwood.learn.split.planned import BrokenPlan, check_forced, has_empty_branch, take_planned_test
from gainwood.learn.state import (
    DRAFTS,
    GROUPS,
    PENDING,
    Draft,
    Node,
    NodeState,
    OutputBuffers,
    Rules,
    Split,
    Work,
)
from gainwood.learn.sums import weight_of
from gainwood.tree.nodes import LEAF, THRESHOLD


@inner_kernel
def divide(work: Work, lists: Longs) -> bool:
    """Choose the node's split, write it down and queue the children. Says whether there is one."""
    rules, scoring, data, state, scratch, output, plan, _ = work
    node, chosen = state.node[0], -1
    if node.action == REGROW or node.recorded:
        by_ratio, splits = rules.by_gain_ratio, state.splits
        chosen = choose_by_gain_ratio(node, data.features, splits) if by_ratio else choose_by_gain(node, splits)
    if node.action != REGROW:
        chosen = signed(plan.tests.feature[node.planned])
    if node.action == FORCE_FEATURE:
        if state.splits[chosen].test == LEAF:
            raise BrokenPlan("has no split that these rows and the limits allow")
        for branch in range(len(state.planned)):
            state.planned[branch] = node.planned + 1
    elif node.action != REGROW:
        if node.action != KEEP and node.recorded and state.splits[chosen].test != LEAF:
            record_displaced(work, lists, chosen)
        take_planned_test(rules, data, state, lists, plan)
    if chosen < 0:
        if node.n_offered < len(data.features):  # None of the drawn features can split these rows, so draw more.
            node.n_offered, node.seed = 2 * node.n_offered, next_seed(node.seed, -2)
            _start_again(node, output, node.planned)
        return False
    finalize(rules, scoring, data, state, lists, chosen)
    if node.action == FORCE:
        check_forced(scoring, state, state.splits[chosen], data.features[chosen].direction)
    if node.action == PIN and has_empty_branch(scoring, state, state.splits[chosen]):
        return False
    if node.action != REGROW:
        first_weight, second_weight = weight_of(scoring, state.branches[0]), weight_of(scoring, state.branches[1])
        if min(first_weight, second_weight) == 0.0:
            # A kept test that was made on other rows may send all of these one way.
            _start_again(node, output, state.planned[int(first_weight == 0.0)])
            return False
        rescore(rules, scoring, state, scratch, state.splits[chosen])

    split, index = state.splits[chosen], output.used[DRAFTS] - 1
    draft: Draft = output.drafts[index]
    draft.test, draft.feature, draft.threshold, draft.n_branches = split.test, chosen, split.threshold, split.n_branches
    draft.missing_branch, draft.unseen_branch = split.missing_branch, split.unseen_branch
    draft.first_category = output.used[GROUPS]
    if split.forced:
        draft.n_categories = record_given_categories(plan, node.planned, output)
    else:
        draft.n_categories = record_categories(data, state, output, chosen)
    for label in range(output.blended_counts.shape[1]):
        output.blended_counts[index, label] = state.blended[label]

    blended_weight = weight_of(scoring, state.blended)
    node.n_parts = split.n_branches + (blended_weight > 0.0)
    node.n_lists = 1 if len(lists) == 1 or _has_only_leaves(rules, state, split) else len(lists)
    route(data, state, lists, chosen)
    _queue_children(work, split, data.features[chosen].direction, blended_weight)
    if node.recorded:
        record_candidates(work, lists, chosen)
    partition(state, scratch, lists, signed(0), signed(1))
    held = output.spill_held if node.spilled else data.held
    for position in range(node.start + state.part_start[draft.n_branches], node.stop):
        held[position] = state.fraction[row_of(lists[0, position])]
    return True


@inline_kernel
def _has_only_leaves(rules: Rules, state: NodeState, split: Split) -> bool:
    """Whether it is plain that no child will be searched. Leaves need only list 0."""
    node = state.node[0]
    if node.action != REGROW or node.depth + 1 == rules.max_depth:
        return node.action == REGROW
    if node.n_parts > split.n_branches:
        return False
    if len(state.moment):
        return node.stop - node.start == split.n_branches
    n_counts = 0
    for branch in range(split.n_branches):
        for label in range(len(state.totals)):
            n_counts += state.branches[branch, label] > 0.0
    return n_counts == split.n_branches


@inline_kernel
def _start_again(node: Node, output: OutputBuffers, planned: int) -> None:
    node.planned, node.missing_stop = planned, node.missing_start
    copy_record(node, output.pending[output.used[PENDING]])
    output.used[PENDING] += 1
    output.used[DRAFTS] -= 1


@inline_kernel
def _queue_children(work: Work, split: Split, direction: int, blended_weight: float) -> None:
    """The largest child is opened first, while the bins have its parent's sums; or last, to keep the spill small."""
    scoring, state, output = work.scoring, work.state, work.output
    node, starts, largest = state.node[0], state.part_start, 0
    for branch in range(split.n_branches):
        if starts[branch + 1] - starts[branch] > starts[largest + 1] - starts[largest]:
            largest = branch
    for turn in range(split.n_branches):
        branch = largest + turn + (not len(state.fraction))
        branch -= split.n_branches if branch >= split.n_branches else 0
        child: Node = output.pending[output.used[PENDING]]
        copy_record(node, child)
        output.used[PENDING] += 1
        child.start, child.stop = node.start + starts[branch], node.start + starts[branch + 1]
        child.missing_start, child.missing_stop = node.start + starts[split.n_branches], node.stop
        child.share = weight_of(scoring, state.branches[branch]) / (node.weight - blended_weight)
        child.overwrites_parent = node.spilled and turn == 0
        child.depth, child.parent, child.branch = node.depth + 1, output.used[DRAFTS] - 1, branch
        child.parent_thread = output.thread
        child.planned = node.planned if node.action == REGROW else state.planned[branch]
        child.seed, child.n_offered = next_seed(node.seed, branch), work.rules.features_per_node
        if direction and split.test == THRESHOLD:  # All below stay on their side of the middle.
            left, right = state.branches[0], state.branches[1]
            middle = (
                mean_of(node, left, weight_of(scoring, left)) / 2 + mean_of(node, right, weight_of(scoring, right)) / 2
            )
            middle = min(max(middle, node.lower), node.upper)
            if (direction > 0) == (branch == 0):
                child.upper = middle
            else:
                child.lower = middle
