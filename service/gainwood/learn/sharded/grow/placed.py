"""Which of a shard's rows are in which of some nodes, and those nodes' sums."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Ints, Longs, Records, kernel, signed, unsigned
from gainwood.learn.sharded.grow.answers import Answers, Indices, add_rows, moments_of
from gainwood.learn.sharded.grow.bins import find_extremes
from gainwood.learn.sharded.rows import Rows
from gainwood.learn.state import Node
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.descent import reach
from gainwood.tree.nodes import LEAF, Nodes

# For each row its node's place among the nodes, counted from 1, or else 0. It is kept in the narrowest type.
Placed = NDArray[np.unsignedinteger[Any]]


def places_of(nodes: NDArray[Any], tree: Nodes) -> Indices:
    """As `Placed`, for each of the tree's nodes."""
    places = np.zeros(len(tree.test), np.uint32)
    places[nodes] = range(1, len(nodes) + 1)
    return places


def place(rows: Rows, weight: Floats | None, tree: Nodes, slots: Ints, places: Indices) -> Placed:
    """A row whose `weight` is 0 is in no node."""
    narrow = _narrowed(places, places)
    is_root = len(tree.test) == 1  # It may have no weight yet, which `reach` needs.
    placed = narrow.repeat(rows.n_rows) if is_root else narrow.take(reach(tree, slots, rows.numbers, rows.codes)[0])
    return placed if weight is None else placed * (weight > 0.0)


def move_down(placed: Placed, rows: Rows, parents: Longs, tree: Nodes, slots: Ints, places: Indices) -> Placed:
    """From these nodes into their children."""
    inner, first = np.flatnonzero(tree.test[parents] != LEAF), np.zeros(len(parents) + 1, np.uint32)
    first[inner + 1] = places[tree.children[tree.child_start[parents[inner]]]]  # Its siblings come next.
    moved = placed.astype(np.uint32)
    _move_down(moved, rows.numbers, rows.codes, parents, first, tree, slots)
    return _narrowed(moved, places)


def _narrowed(placed: Indices, places: Indices) -> Placed:
    return placed.astype(np.min_scalar_type(places.max()))


@kernel
def _move_down(
    placed: Indices, numbers: Floats, codes: Ints, parents: Longs, first: Indices, tree: Nodes, slots: Ints
) -> None:
    for row in range(len(placed)):
        branch, own_first = -1, signed(first[placed[row]])
        if own_first:
            node = unsigned(parents[unsigned(placed[row] - 1)])
            branch = branch_of(tree, node, cell_at(tree, node, slots, numbers, codes, unsigned(row)))
        placed[row] = (own_first + branch) * (branch >= 0)


def node_sums(placed: Placed, rows: Rows, weight: Floats | None, n_nodes: int, n_classes: int) -> tuple[Floats, Floats]:
    """By node its rows, then its weight by class or else its weight and weighted target; and the targets' extremes."""
    places, (label, target, weight) = placed.astype(np.uint32), Answers.of(rows, weight)
    table = np.zeros((n_nodes + 1, n_classes + bool(len(weight)) if n_classes else 4))
    extremes = np.full((n_nodes + 1, 2), np.inf)
    find_extremes(target, places, extremes)
    add_rows(places, Answers(label, target * weight if len(target) and len(weight) else target, weight), 0, table)
    sizes = table.sum(axis=1) if table.shape[1] == n_classes else table[:, -1]
    return np.column_stack([sizes, table[:, : n_classes or 2]])[1:], extremes[1:]


def joined(one: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Of sums and extremes."""
    return one[0] + other[0], np.minimum(one[1], other[1])


def node_moments(placed: Placed, rows: Rows, weight: Floats | None, nodes: Records[Node], near_means: Floats) -> Floats:
    """By node its moment, and the sums of its deviations from a value near its mean and of their squares, in units."""
    listed = np.flatnonzero(placed)
    places, answers = placed.take(listed).astype(np.uint32), Answers.of(rows, weight).take(listed)
    node, weights = places - 1, answers.weight if len(answers.weight) else 1.0
    deviation = (answers.target - near_means[node]) / nodes["unit"][node]
    summed = (moments_of(places, answers, nodes), weights * deviation, weights * deviation**2)
    return np.array([np.bincount(node, values, len(nodes)) for values in summed], np.float64)
