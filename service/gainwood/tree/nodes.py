"""A tree's nodes as flat arrays, in preorder: the root is 0 and a subtree is a run of ids."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Bytes, Flags, Floats, Ints, lean_kernel

# What a node tests.
LEAF = 0
THRESHOLD = 1  # Branch 0 if value <= threshold, otherwise branch 1.
CATEGORIES = 2  # Each category that training saw at the node has its branch.
PRESENCE = 3  # Branch 0 if the number is known, branch 1 if it is missing.

# Where a missing or unlisted value goes, if not down one branch.
STOP = -1  # Nowhere: the node gives its own answer.
BLEND = -2  # Down every branch, each by its share of the node's count, as in C4.5.


class Nodes(NamedTuple):
    """Arrays have shape (n_nodes,) unless noted. Counts are sums of row weights, never scaled by costs."""

    test: Bytes
    feature: Ints  # Index into the tree's columns; -1 at a leaf.
    threshold: Floats  # 0 unless the test is THRESHOLD.
    missing_branch: Ints  # A branch, STOP or BLEND.
    unseen_branch: Ints  # For a category that the node does not list: a branch or STOP.
    empty_branches: Ints  # C4.5's branches that no row took. They have no nodes, and their rows STOP.
    child_start: Ints  # (n_nodes + 1,) Branch b leads to children[child_start[node] + b].
    children: Ints
    category_start: Ints  # (n_nodes + 1,) A node owns this run of the next two, sorted by code.
    category_code: Ints
    category_branch: Ints
    weight: Floats  # The node's count of rows.
    class_counts: Floats  # (n_nodes, n_classes); regression has no classes.
    blended_counts: Floats  # What the node's test shared out, like class_counts; no rows if nothing was.
    mean: Floats  # Of a regression target; empty for classification, as is the variance.
    variance: Floats
    # (n_nodes, n_classes) probabilities, or (n_nodes, 1) values. They are the class shares and the mean,
    # unless `auto` shrank them or `monotonic` bounded them.
    answer: Floats


def children_of(nodes: Nodes, node: int) -> Ints:
    return nodes.children[nodes.child_start[node] : nodes.child_start[node + 1]]


def groups_of(nodes: Nodes, node: int) -> list[list[int]]:
    """The category codes of each branch. A branch that only missing values take has none."""
    run = slice(nodes.category_start[node], nodes.category_start[node + 1])
    groups: list[list[int]] = [[] for _ in children_of(nodes, node)]
    for code, branch in zip(nodes.category_code[run].tolist(), nodes.category_branch[run].tolist(), strict=True):
        groups[branch].append(code)
    return groups


def parents(nodes: Nodes) -> Ints:
    """Each node's parent; -1 for the root."""
    ids = np.arange(len(nodes.test), dtype=np.int32)
    parent = np.full_like(ids, -1)
    parent[nodes.children] = np.repeat(ids, np.diff(nodes.child_start))
    return parent


def depths(nodes: Nodes) -> Ints:
    steps = np.ones(len(nodes.test))
    steps[0] = 0.0
    add_down(parents(nodes), steps)
    return steps.astype(np.int32)


def subtree_sizes(nodes: Nodes) -> Ints:
    """A node's subtree is `range(node, node + size)`."""
    sizes = np.ones(len(nodes.test))
    add_up(parents(nodes), sizes)
    return sizes.astype(np.int32)


@lean_kernel
def add_down(parent: Ints, values: Floats) -> None:
    """Add to each node's value those of its ancestors. A parent's id is below its children's."""
    for node in range(1, len(parent)):
        values[node] += values[parent[node]]


@lean_kernel
def add_up(parent: Ints, values: Floats) -> None:
    """Add to each node's value those of its descendants."""
    for node in range(len(parent) - 1, 0, -1):
        values[parent[node]] += values[node]


def collapse(nodes: Nodes, to_leaf: Flags) -> tuple[Nodes, Ints]:
    """The tree with these nodes as leaves, and the old id of each node that is left."""
    parent = parents(nodes)
    leaves_above = to_leaf[parent].astype(np.float64)
    leaves_above[0] = 0.0
    add_down(parent, leaves_above)
    kept = np.flatnonzero(leaves_above == 0.0).astype(np.int32)
    return select(nodes, kept, to_leaf[kept]), kept


def select(nodes: Nodes, kept: Ints, to_leaf: Flags) -> Nodes:
    """The nodes `kept`, numbered in that order. Those not turned `to_leaf` must keep their children."""
    new_id = np.empty(len(nodes.test), np.int32)
    new_id[kept] = np.arange(len(kept), dtype=np.int32)
    child_start, children = gather_runs(nodes.child_start, kept, to_leaf)
    category_start, categories = gather_runs(nodes.category_start, kept, to_leaf)

    def of_node(values: Floats) -> Floats:
        return values.take(kept, axis=0) if len(values) else values

    def of_test(values: NDArray[Any], at_leaf: int) -> NDArray[Any]:
        picked = values.take(kept, axis=0)
        picked[to_leaf] = at_leaf
        return picked

    return Nodes(
        test=of_test(nodes.test, LEAF),
        feature=of_test(nodes.feature, -1),
        threshold=of_test(nodes.threshold, 0),
        missing_branch=of_test(nodes.missing_branch, STOP),
        unseen_branch=of_test(nodes.unseen_branch, STOP),
        empty_branches=of_test(nodes.empty_branches, 0),
        child_start=child_start,
        children=new_id[nodes.children[children]],
        category_start=category_start,
        category_code=nodes.category_code[categories],
        category_branch=nodes.category_branch[categories],
        weight=of_node(nodes.weight),
        class_counts=of_node(nodes.class_counts),
        blended_counts=of_test(nodes.blended_counts, 0) if len(nodes.blended_counts) else nodes.blended_counts,
        mean=of_node(nodes.mean),
        variance=of_node(nodes.variance),
        answer=of_node(nodes.answer),
    )


def gather_runs(start: Ints, owners: NDArray[Any], emptied: Flags | bool = False) -> tuple[Ints, Ints]:
    """For runs laid end to end: the new `start` when only `owners` keep theirs, and the indices to take."""
    return lay_out_runs(start[owners], np.where(emptied, 0, start[owners + 1] - start[owners]))


def lay_out_runs(first: NDArray[Any], length: NDArray[Any]) -> tuple[Ints, Ints]:
    """Put scattered runs end to end: where each now starts, and the indices to take."""
    start = np.zeros(len(first) + 1, np.int32)
    np.cumsum(length, out=start[1:])
    indices = np.repeat((first - start[:-1]).astype(np.int32), length) + np.arange(start[-1], dtype=np.int32)
    return start, indices
