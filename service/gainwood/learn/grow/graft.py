"""Putting subtrees in the place of nodes."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Flags, Ints, lean_kernel
from gainwood.tree.candidates import Candidates
from gainwood.tree.nodes import LEAF, Nodes, lay_out_runs, select

Arrays = TypeVar("Arrays", Nodes, Candidates)


def graft(nodes: Nodes, subtrees: dict[int, Nodes]) -> tuple[Nodes, Ints]:
    """The tree with a subtree at each of these leaves, and where each node came from.

    The subtrees' ids follow the tree's, in the order given.
    """
    parts, leaves = [nodes, *subtrees.values()], list(subtrees)
    if any(len(part.blended_counts) for part in parts):  # A tree that blends nothing has no such rows.
        parts = [p if len(p.blended_counts) else p._replace(blended_counts=0 * p.class_counts) for p in parts]
    sizes = np.array([len(part.test) for part in parts], np.int32)
    offsets = sizes.cumsum(dtype=np.int32) - sizes
    first, length = np.arange(sizes[0], dtype=np.int32), np.ones(sizes[0], np.int32)
    first[leaves], length[leaves] = offsets[1:], sizes[1:]
    joined, sources = concatenated(parts), lay_out_runs(first, length)[1]
    joined.children[:] += np.repeat(offsets, sizes - 1)
    joined.children[: len(nodes.children)] = first[nodes.children]
    return select(joined, sources, joined.test[sources] == LEAF), sources


def concatenated(parts: Sequence[Arrays]) -> Arrays:
    """The ids of nodes stay as they are."""
    return type(parts[0])._make(_joined(name, [getattr(part, name) for part in parts]) for name in parts[0]._fields)


def _joined(name: str, arrays: list[NDArray[Any]]) -> NDArray[Any]:
    if not name.endswith("_start"):
        return np.concatenate(arrays)
    return np.cumsum(np.concatenate([[0], *map(np.diff, arrays)]), dtype=np.int32)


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
