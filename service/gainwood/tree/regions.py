"""A leaf as a region of the input space: for each column, the values that lead to it.

The regions of a tree tile the space of all rows. Besides the leaves', there is one wherever an inner node
answers for itself (STOP) or shares a row out among its branches (BLEND).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gainwood.kernels import Flags
from gainwood.tree.branches import ANYTHING, NOTHING, Values, branch_values, branches_of
from gainwood.tree.model import Tree
from gainwood.tree.nodes import BLEND, LEAF, children_of

# By index into the tree's columns, in the order that a path first tests them. Other columns may hold anything.
Region = dict[int, Values]


def narrowed(region: Region, feature: int, values: Values) -> Region | None:
    """The part of a region that has these values, or None if no row has."""
    both = region.get(feature, ANYTHING) & values
    return None if both == NOTHING else {**region, feature: both}


def region_at(tree: Tree, node: int, *, listed_only: bool = True) -> Region:
    """The values that lead to a node. `listed_only` omits the categories that a test does not list."""
    path = [node]
    while path[-1]:
        path.append(int(tree.parents[path[-1]]))
    region: Region = {}
    for child in reversed(path[:-1]):
        parent = int(tree.parents[child])
        feature, branch = int(tree.nodes.feature[parent]), int(children_of(tree.nodes, parent).searchsorted(child))
        values = branch_values(tree.nodes, parent, branch, listed_only=listed_only)
        region[feature] = region.get(feature, ANYTHING) & values
    return region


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
        for branch, values in reversed(list(branches_of(nodes, node))):
            if region := narrowed(ending.region, int(nodes.feature[node]), values):
                pending.append((Ending(node if branch < 0 else children[branch], region, branch == BLEND), branch < 0))


def sole_decisions(tree: Tree) -> Flags:
    """The nodes of a classification tree below which every node predicts the same class as they do."""
    ids = np.arange(len(tree.decisions))
    changes = np.concatenate([[0], np.cumsum(tree.decisions[1:] != tree.decisions[:-1])])
    return changes[ids + tree.subtree_sizes - 1] == changes  # type: ignore[no-any-return]
