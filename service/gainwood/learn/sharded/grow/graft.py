"""Putting many subtrees in the place of leaves at once."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from gainwood.kernels import Ints
from gainwood.learn.grow.assemble import heaviest_splits
from gainwood.learn.select.method import Grown
from gainwood.tree.candidates import Candidates, renumber
from gainwood.tree.nodes import LEAF, Nodes, lay_out_runs, select

Arrays = TypeVar("Arrays", Nodes, Candidates)


def grafted(tree: Grown, subtrees: dict[int, Grown]) -> tuple[Grown, Ints]:
    """The tree with a subtree at each of these leaves, and the new id of each of its own nodes."""
    parts, leaves = [tree, *subtrees.values()], list(subtrees)
    sizes = np.array([len(part.nodes.test) for part in parts], np.int32)
    offsets = sizes.cumsum(dtype=np.int32) - sizes
    first, length = np.arange(sizes[0], dtype=np.int32), np.ones(sizes[0], np.int32)
    first[leaves], length[leaves] = offsets[1:], sizes[1:]
    new_id, kept = lay_out_runs(first, length)

    nodes = _end_to_end([part.nodes for part in parts], "children", offsets)
    nodes.children[: len(tree.nodes.children)] = first[tree.nodes.children]
    nodes = select(nodes, kept, nodes.test[kept] == LEAF)
    recorded, heaviest = np.full(sizes.sum(), -1, np.int32), heaviest_splits(nodes)
    recorded[kept[heaviest]] = heaviest
    candidates = renumber(_end_to_end([part.candidates for part in parts], "node", offsets), recorded)
    return Grown(nodes, candidates), new_id[:-1]


def _end_to_end(parts: Sequence[Arrays], of_node_ids: str, offsets: Ints) -> Arrays:
    joined: list[Any] = []
    for name, arrays in zip(parts[0]._fields, zip(*parts, strict=True), strict=True):
        lengths = [len(array) for array in arrays]
        if name.endswith("_start"):
            joined.append(np.concatenate([[0], *map(np.diff, arrays)]).cumsum(dtype=np.int32))
        else:
            joined.append(np.concatenate(arrays))
        if name == of_node_ids:
            joined[-1] += np.repeat(offsets, lengths)
    return type(parts[0])._make(joined)
