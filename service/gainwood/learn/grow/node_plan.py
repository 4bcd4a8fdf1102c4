"""What the grower is to do at each node. One grower thus makes new trees, recounts old ones and builds in a policy."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from gainwood.compiling.references import by_reference
from gainwood.kernels import Bytes, Flags
from gainwood.tree.nodes import CATEGORIES, LEAF, STOP, THRESHOLD, Nodes

KEEP = 0  # Take the plan's test. If all rows go one way, skip it.
FORCE = 1  # Take the plan's test, or refuse the plan if that leaves a branch empty or breaks `monotonic`.
REGROW = 2  # Take the best split, and so on below.
MAKE_LEAF = 3
FORCE_FEATURE = 4  # Take the best split of the plan's feature, or refuse the plan if it has none.
PIN = 5  # Take the plan's test with its very groups and routes. If that leaves a branch empty, make a leaf.


@by_reference
class NodePlan(NamedTuple):
    tests: Nodes  # Their statistics are not used.
    actions: Bytes


def keeping(nodes: Nodes, pinned: Flags | bool | None = None, at_leaves: int = MAKE_LEAF) -> NodePlan:
    """The same tests, with statistics from the grower's rows."""
    actions = KEEP if pinned is None else np.where(pinned, PIN, KEEP)
    return NodePlan(nodes, np.where(nodes.test == LEAF, at_leaves, actions).astype(np.uint8))


@cache
def regrowing() -> NodePlan:
    return NodePlan(_stump(LEAF, -1, 0.0, ()), np.array([REGROW], np.uint8))


def forcing(
    feature: int, threshold: float | None = None, groups: Sequence[Sequence[int]] = (), missing_branch: int = STOP
) -> NodePlan:
    """This threshold, a branch for each group of category codes, or else the feature's best. Growth below is free."""
    tests = _stump(CATEGORIES if groups else THRESHOLD, feature, threshold or 0.0, groups or ((), ()))
    tests.missing_branch[0] = missing_branch
    action = FORCE if groups or threshold is not None else FORCE_FEATURE
    return NodePlan(tests, np.where(tests.test == LEAF, REGROW, action).astype(np.uint8))


def _stump(test: int, feature: int, threshold: float, groups: Sequence[Sequence[int]]) -> Nodes:
    is_root, no_counts = np.arange(len(groups) + 1, dtype=np.int32) == 0, np.empty((0, 0))
    listed = np.array(sorted((code, branch) for branch, group in enumerate(groups) for code in group), np.int32)
    codes, branches = listed.reshape(-1, 2).T.copy()
    stop, after_root = np.full(len(is_root), STOP, np.int32), np.arange(len(is_root) + 1, dtype=np.int32).clip(max=1)
    tests = (
        is_root * np.uint8(test),
        np.where(is_root, feature, stop),
        is_root * float(threshold),
        stop.copy(),
        stop,
        0 * stop,
    )
    runs = (
        after_root * len(groups),
        np.arange(1, len(is_root), dtype=np.int32),
        after_root * len(codes),
        codes,
        branches,
    )
    return Nodes(*tests, *runs, np.empty(0), no_counts, no_counts, np.empty(0), np.empty(0), no_counts)
