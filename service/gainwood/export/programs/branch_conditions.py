"""A node's test as conditions that exclude each other, for formats that are made of conditions."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from gainwood.tree.branches import branches_of, codes_in
from gainwood.tree.nodes import BLEND, LEAF, STOP, Nodes, children_of

Known = Literal["<=", ">", "in", "not in", "all", "none"]


class Condition(NamedTuple):
    """The values that go from `node` to `target`. The two are the same where the node itself answers."""

    node: int
    target: int
    known: Known  # Which known values.
    codes: list[int]
    missing: float  # The share of a missing value: 1 or 0, unless it is blended.


class Choice(NamedTuple):
    """One of a list of choices, of which the first that holds is taken."""

    level: int
    condition: Condition | None  # None takes whatever is left.
    target: int
    opens: bool  # Whether a list of the next level follows; otherwise `target` answers.


def conditions_of(nodes: Nodes, node: int) -> Iterator[Condition]:
    """Every value meets just one, but for a missing value that is blended."""
    targets = dict(enumerate(children_of(nodes, node).tolist())) | {STOP: node}
    for branch, (low, high, bits, missing) in branches_of(nodes, node, any_number=True):
        if branch != BLEND:
            of_all_codes: Known = "<=" if high < np.inf else ">" if low > -np.inf else "all"
            known: Known = of_all_codes if bits == -1 else "in" if bits > 0 else "not in" if bits else "none"
            is_blended = nodes.missing_branch[node] == BLEND and branch != STOP
            share = nodes.weight[targets[branch]] / nodes.weight[node] if is_blended else missing
            yield Condition(node, targets[branch], known, codes_in(max(bits, ~bits)), float(share))


def nested_choices(nodes: Nodes, *, flatten: bool) -> Iterator[Choice]:
    """A tree that does not blend, as nested lists of choices.

    To `flatten`, the most deeply nested branch of each node goes on in its parent's list, as with `elif`.
    Lists then nest no deeper than the logarithm of the number of leaves, however deep the tree is.
    """
    nesting = _nesting(nodes) if flatten else None
    pending = [_list_of_choices(nodes, 0, 0, nesting)]
    while pending:
        for choice in pending[-1]:
            yield choice
            if choice.opens:
                pending.append(_list_of_choices(nodes, choice.target, choice.level + 1, nesting))
                break
        else:
            pending.pop()


def _list_of_choices(nodes: Nodes, node: int, level: int, nesting: list[int] | None) -> Iterator[Choice]:
    while nodes.test[node] != LEAF:
        last = None
        if nesting is not None:
            last = max((nesting[child], child) for child in children_of(nodes, node).tolist())[1]
        for condition in conditions_of(nodes, node):
            if (target := condition.target) != last:
                yield Choice(level, condition, target, target != node and nodes.test[target] != LEAF)
        if last is None:
            return
        node = last
    yield Choice(level, None, node, False)


def _nesting(nodes: Nodes) -> list[int]:
    """How many levels of flattened lists each subtree takes: its Strahler number."""
    levels = [0] * len(nodes.test)
    for node in np.flatnonzero(nodes.test != LEAF)[::-1].tolist():
        *_, second, first = sorted(levels[child] for child in children_of(nodes, node).tolist())
        levels[node] = max(first, second + 1)
    return levels
