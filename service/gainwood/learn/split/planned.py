"""A split that the plan gives, in place of the one that the search would choose."""

import numpy as np

from gainwood.kernels import Longs, inner_kernel
from gainwood.learn.grow.node_plan import FORCE, KEEP, NodePlan
from gainwood.learn.index.entries import row_of
from gainwood.learn.index.histograms import histogram_of
from gainwood.learn.split.search import count_known
from gainwood.learn.state import LISTED, Data, NodeState, Rules, Scoring, Split
from gainwood.learn.sums import weight_of
from gainwood.tree.branches import branch_of
from gainwood.tree.nodes import BLEND, CATEGORIES, PRESENCE, STOP, THRESHOLD


class BrokenPlan(Exception):
    """A forced test cannot be made on these rows."""


@inner_kernel
def take_planned_test(rules: Rules, data: Data, state: NodeState, lists: Longs, plan: NodePlan) -> None:
    """Put the plan's test in place of the split that the search found for its feature."""
    node, tests = state.node[0], plan.tests
    at, index = node.planned, tests.feature[node.planned]
    feature, split = data.features[index], state.splits[index]
    children = tests.children[tests.child_start[at] : tests.child_start[at + 1]]
    split.test, split.threshold, split.missing_branch = tests.test[at], tests.threshold[at], tests.missing_branch[at]
    split.forced, split.n_branches = node.action != KEEP, len(children)
    if node.action == FORCE and rules.fractional and split.missing_branch == STOP:
        split.missing_branch = BLEND
    if split.forced and len(children) > len(state.planned):
        raise BrokenPlan("leaves a branch without rows")
    for branch in range(min(len(children), len(state.planned))):
        state.planned[branch] = children[branch]
    if feature.storage == LISTED:
        entries, values = lists[feature.place, node.start : node.stop], data.numbers[feature.slot]
        low, high = 0, count_known(entries)
        while low < high:
            middle = (low + high) // 2
            if split.test == PRESENCE or values[row_of(entries[middle])] <= split.threshold:
                low = middle + 1
            else:
                high = middle
        split.position = low
    elif split.test == CATEGORIES:
        histogram = histogram_of(state, feature)
        for position, cell in enumerate(histogram.present[: split.n_present]):
            branch = histogram.side[cell] = branch_of(tests, at, np.nan if cell == feature.n_bins else float(cell))
            if split.forced and branch < 0 and cell != feature.n_bins:
                raise BrokenPlan("has no branch for a category that occurs there")
            if rules.multiway and not split.forced:  # Each category that is here now gets a branch, in order.
                state.planned[position] = children[branch] if branch >= 0 else -1


@inner_kernel
def has_empty_branch(scoring: Scoring, state: NodeState, split: Split) -> bool:
    is_empty = False
    for branch in range(split.n_branches):
        is_empty |= weight_of(scoring, state.branches[branch]) == 0.0
    return is_empty


@inner_kernel
def check_forced(scoring: Scoring, state: NodeState, split: Split, direction: int) -> None:
    """Of a final split."""
    branches = state.branches
    if has_empty_branch(scoring, state, split):
        raise BrokenPlan("leaves a branch without rows")
    left, right = branches[0, -1] / weight_of(scoring, branches[0]), branches[1, -1] / weight_of(scoring, branches[1])
    if direction and split.test == THRESHOLD and direction * (right - left) < 0.0:
        raise BrokenPlan("goes against `monotonic` on these rows")
