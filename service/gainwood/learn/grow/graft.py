"""Putting one subtree in another's place."""

import numpy as np

from gainwood.kernels import Flags, Ints, lean_kernel
from gainwood.tree.nodes import LEAF, Nodes, select, subtree_sizes


def graft(nodes: Nodes, at: int, subtree: Nodes) -> tuple[Nodes, Ints]:
    """The tree with `subtree` at this node, and where each node came from: the subtree's ids follow the tree's."""
    n_nodes, parts = len(nodes.test), subtree._asdict()
    parts["children"] = subtree.children + n_nodes
    for name in ("child_start", "category_start"):
        parts[name] = parts[name][1:] + getattr(nodes, name)[-1]
    if len(nodes.blended_counts) or len(subtree.blended_counts):  # A tree that blends nothing has no such rows.
        nodes = nodes._replace(
            blended_counts=nodes.blended_counts if len(nodes.blended_counts) else 0 * nodes.class_counts
        )
        parts["blended_counts"] = subtree.blended_counts if len(subtree.blended_counts) else 0 * subtree.class_counts
    joined = Nodes._make(np.concatenate([getattr(nodes, name), parts[name]]) for name in Nodes._fields)
    joined.children[joined.children == at] = n_nodes
    kept = np.r_[:at, n_nodes : len(joined.test), at + subtree_sizes(nodes)[at] : n_nodes].astype(np.int32)
    return select(joined, kept, joined.test[kept] == LEAF), kept


def rewired(nodes: Nodes, replacement: Ints, to_leaf: Flags) -> Nodes:
    """The tree in which each node's `replacement`, itself or a descendant, stands in its place."""
    nodes, reached = nodes._replace(children=replacement[nodes.children]), np.zeros(len(to_leaf), np.bool_)
    reached[replacement[0]] = True
    _reach_down(nodes.child_start, nodes.children, to_leaf, reached)
    kept = np.flatnonzero(reached).astype(np.int32)
    return select(nodes, kept, to_leaf[kept])


@lean_kernel
def _reach_down(child_start: Ints, children: Ints, to_leaf: Flags, reached: Flags) -> None:
    for node in range(len(reached)):
        if reached[node] and not to_leaf[node]:
            for place in range(child_start[node], child_start[node + 1]):
                reached[children[place]] = True
