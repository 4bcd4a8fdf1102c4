"""A node's test as conditions that exclude each other, for formats that are made of conditions."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from gainwood.tree.nodes import BLEND, CATEGORIES, LEAF, STOP, THRESHOLD, Nodes, children_of, groups_of


class Arm(NamedTuple):
    """The values that go from `node` to `target`. The two are the same where the node itself answers."""

    node: int
    target: int
    known: Literal["<=", ">", "in", "not in", "all", "none"]  # Which known values.
    codes: list[int]
    missing: bool


class Rung(NamedTuple):
    """One of a list of choices, of which the first that holds is taken."""

    level: int
    arm: Arm | None  # None takes whatever is left.
    target: int
    opens: bool  # Whether a list of the next level follows; otherwise `target` answers.


def blends(nodes: Nodes) -> bool:
    return bool((nodes.missing_branch == BLEND).any())


def arms_of(nodes: Nodes, node: int) -> list[Arm]:
    """Every value takes just one, but for a missing value that is blended, which takes none."""
    children, missing = children_of(nodes, node).tolist(), int(nodes.missing_branch[node])
    if nodes.test[node] != CATEGORIES:
        low = Arm(node, children[0], "<=" if nodes.test[node] == THRESHOLD else "all", [], missing == 0)
        high = Arm(node, children[1], ">" if nodes.test[node] == THRESHOLD else "none", [], missing == 1)
        return [low, high, Arm(node, node, "none", [], True)] if missing == STOP else [low, high]
    groups, unseen, arms = groups_of(nodes, node), int(nodes.unseen_branch[node]), []
    for branch, target in (*enumerate(children), (STOP, node)):
        if branch == unseen:
            others = sorted(code for other, group in enumerate(groups) if other != branch for code in group)
            arms.append(Arm(node, target, "not in" if others else "all", others, missing == branch))
        elif branch != STOP and groups[branch]:
            arms.append(Arm(node, target, "in", groups[branch], missing == branch))
        elif branch != STOP or missing == STOP:
            arms.append(Arm(node, target, "none", [], missing == branch))
    return arms


def rungs(nodes: Nodes, *, flatten: bool) -> Iterator[Rung]:
    """A tree that does not blend, as nested lists of choices.

    To `flatten`, the most deeply nested branch of each node goes on in its parent's list, as with `elif`.
    Lists then nest no deeper than the logarithm of the number of leaves, however deep the tree is.
    """
    nesting = _nesting(nodes) if flatten else None
    pending = [_list_of_choices(nodes, 0, 0, nesting)]
    while pending:
        rung = next(pending[-1], None)
        if rung is None:
            pending.pop()
            continue
        yield rung
        if rung.opens:
            pending.append(_list_of_choices(nodes, rung.target, rung.level + 1, nesting))


def _list_of_choices(nodes: Nodes, node: int, level: int, nesting: list[int] | None) -> Iterator[Rung]:
    while nodes.test[node] != LEAF:
        arms, last = arms_of(nodes, node), None
        if nesting is not None:
            last = max((nesting[arm.target], arm.target) for arm in arms if arm.target != node)[1]
        for arm in arms:
            if arm.target != last:
                yield Rung(level, arm, arm.target, arm.target != node and nodes.test[arm.target] != LEAF)
        if last is None:
            return
        node = last
    yield Rung(level, None, node, False)


def _nesting(nodes: Nodes) -> list[int]:
    """How many levels of flattened lists each subtree takes: its Strahler number."""
    levels = [0] * len(nodes.test)
    for node in np.flatnonzero(nodes.test != LEAF)[::-1].tolist():
        *_, second, first = sorted(levels[child] for child in children_of(nodes, node).tolist())
        levels[node] = max(first, second + 1)
    return levels
