"""A leaf as a region of the input space: for each column, the values that lead to it.

The regions of a tree tile the space of all rows. Besides the leaves', there is one wherever an inner node
answers for itself (STOP) or shares a row out among its branches (BLEND).
"""

import math
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import TooLarge
from gainwood.kernels import Flags
from gainwood.tables.spec import MISSING, Column
from gainwood.tree.model import Tree
from gainwood.tree.nodes import BLEND, CATEGORIES, LEAF, PRESENCE, STOP, Nodes, children_of, groups_of

MOST_BRANCHES = 30_000  # The sets of a node's branches take memory by the square of their number.
_LARGEST = sys.float_info.max


class Values(NamedTuple):
    """Some of a column's values; by default all. Numbers use `low` and `high`, and categories `bits`."""

    low: float = -math.inf  # low < number <= high
    high: float = math.inf
    # Bit i is the category with code i. A negative number has every higher bit set, and so also holds the
    # categories that training never saw: ~0b10 is "anything but category 1".
    bits: int = -1
    missing: bool = True

    def __and__(self, other: "Values") -> "Values":
        low, high = max(self.low, other.low), min(self.high, other.high)
        if low >= high or low >= _LARGEST or not (bits := self.bits & other.bits):
            return ONLY_MISSING if self.missing and other.missing else NOTHING
        return Values(low, high, bits, self.missing and other.missing)

    @property
    def has_known(self) -> bool:
        """Whether there is any value here but the missing one."""
        return self.bits != 0

    @property
    def has_unseen(self) -> bool:
        return self.bits < 0

    def codes(self, column: Column) -> list[int]:
        """The categories here that training saw."""
        return codes_in(self.bits & ((1 << len(column.categories)) - 1))

    def holds(self, column: Column, cell: float) -> bool:
        """`cell` is a number or a category's code, and NaN if it is missing."""
        if math.isnan(cell):
            return self.missing
        if column.is_categorical:
            return self.has_unseen if cell < 0 else bool(self.bits >> int(cell) & 1)
        return self.has_known and self.low < cell <= self.high

    def holds_each(self, column: Column, cells: NDArray[Any]) -> Flags:
        """As `holds`, for cells as a table stores them."""
        if not column.is_categorical:
            return np.where(np.isnan(cells), self.missing, (self.low < cells) & (cells <= self.high) & self.has_known)
        by_code = np.zeros(len(column.categories) + 2, np.bool_)
        by_code[self.codes(column)] = True
        by_code[-2:] = self.has_unseen
        by_code[MISSING] = self.missing
        return by_code.take(cells)


ANYTHING = Values()
KNOWN = Values(missing=False)
ONLY_MISSING = Values(bits=0)
NOTHING = Values(bits=0, missing=False)

# By index into the tree's columns, in the order that a path first tests them. Other columns may hold anything.
Region = dict[int, Values]


def bits_of(codes: Iterable[int]) -> int:
    return sum(1 << code for code in set(codes))


def codes_in(bits: int) -> list[int]:
    """The set bits of a number that is not negative."""
    codes = []
    while bits:
        codes.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return codes


def branch_values(nodes: Nodes, node: int, branch: int, *, listed_only: bool = False) -> Values:
    """What an inner node sends down a branch, or to STOP or BLEND. `listed_only` omits categories it does not list."""
    missing = bool(nodes.missing_branch[node] == branch)
    if nodes.test[node] == CATEGORIES:
        run = slice(nodes.category_start[node], nodes.category_start[node + 1])
        codes, here = nodes.category_code[run], nodes.category_branch[run] == branch
        if nodes.unseen_branch[node] == branch and not (listed_only and here.any()):
            return Values(bits=~bits_of(codes[~here].tolist()), missing=missing)
        return Values(bits=bits_of(codes[here].tolist()), missing=missing)
    if branch < 0 or (nodes.test[node] == PRESENCE and branch == 1):
        return Values(bits=0, missing=missing)
    if nodes.test[node] == PRESENCE:
        return KNOWN
    threshold = float(nodes.threshold[node])
    return Values(low=threshold, missing=missing) if branch else Values(high=threshold, missing=missing)


def outlets(nodes: Nodes, node: int) -> list[tuple[int, Values]]:
    """Each branch of an inner node with its values, then STOP and BLEND if any value goes there."""
    if nodes.test[node] == CATEGORIES:
        if (n_branches := len(children_of(nodes, node))) > MOST_BRANCHES:
            raise TooLarge(
                f"Node {node} has {n_branches:,} branches, and regions are worked out for at most {MOST_BRANCHES:,}. "
                "Its column is most likely an ID: train again with `ignore`."
            )
        missing, unseen = int(nodes.missing_branch[node]), int(nodes.unseen_branch[node])
        ways = [
            (branch, Values(bits=bits_of(codes), missing=branch == missing))
            if branch != unseen
            else (branch, branch_values(nodes, node, branch))
            for branch, codes in enumerate(groups_of(nodes, node))
        ]
    else:
        ways = [(branch, branch_values(nodes, node, branch)) for branch in (0, 1)]
    return ways + [(way, values) for way in (STOP, BLEND) if (values := branch_values(nodes, node, way)) != NOTHING]


def narrowed(region: Region, feature: int, values: Values) -> Region | None:
    """The part of a region that has these values, or None if no row has."""
    both = region.get(feature, ANYTHING) & values
    return None if both == NOTHING else {**region, feature: both}


class Ending(NamedTuple):
    """Where the rows of a region end: at a leaf, at an inner node that answers, or at a fork that `blends`."""

    node: int
    region: Region
    blends: bool = False


def endings(tree: Tree, within: Region | None = None, as_leaves: Flags | None = None) -> Iterator[Ending]:
    """The regions that tile `within`, in preorder; a node's own come after its subtree's.

    Nodes flagged in `as_leaves` are not looked into. A leaf that no row can reach is left out.
    """
    nodes = tree.nodes
    pending: list[tuple[Ending, bool]] = [(Ending(0, within or {}), False)]
    while pending:
        ending, ends_here = pending.pop()
        node = ending.node
        if ends_here or nodes.test[node] == LEAF or (as_leaves is not None and as_leaves[node]):
            yield ending
            continue
        children = children_of(nodes, node).tolist()
        for branch, values in reversed(outlets(nodes, node)):
            if region := narrowed(ending.region, int(nodes.feature[node]), values):
                pending.append((Ending(node if branch < 0 else children[branch], region, branch == BLEND), branch < 0))


def sole_decisions(tree: Tree) -> Flags:
    """The nodes of a classification tree below which every node predicts the same class as they do."""
    ids = np.arange(len(tree.decisions))
    changes = np.concatenate([[0], np.cumsum(tree.decisions[1:] != tree.decisions[:-1])])
    return changes[ids + tree.subtree_sizes - 1] == changes  # type: ignore[no-any-return]
