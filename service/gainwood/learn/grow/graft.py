"""Putting one subtree in another's place."""

import numpy as np

from gainwood.kernels import Flags, Ints
from gainwood.tree.nodes import LEAF, Nodes, children_of, select, subtree_sizes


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


def rewired(nodes: Nodes, replacement: Ints, to_leaf: Flags) -> tuple[Nodes, Ints]:
    """The tree in which each node's `replacement` stands in its place, in preorder, and its nodes' old ids."""
    kept, pending = [], [int(replacement[0])]
    while pending:
        kept.append(node := pending.pop())
        if not to_leaf[node]:
            pending += replacement[children_of(nodes, node)][::-1].tolist()
    kept_ids = np.array(kept, np.int32)
    return select(nodes._replace(children=replacement[nodes.children]), kept_ids, to_leaf[kept_ids]), kept_ids
