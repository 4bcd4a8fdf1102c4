"""Which of a shard's rows are in which of some nodes, and those nodes' sums."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Ints, Longs, Records, kernel, lean_kernel, unsigned
from gainwood.learn.grow.node_stats import moment_grid, moment_of
from gainwood.learn.sharded.grow.bins import find_extremes
from gainwood.learn.sharded.rows import Rows
from gainwood.learn.state import Node
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.descent import reach
from gainwood.tree.nodes import LEAF, Nodes


class Answers(NamedTuple):
    """By row. Each is empty where a sample's would be."""

    label: Ints
    target: Floats  # Or the moment, once that is known.
    weight: Floats

    def take(self, picked: NDArray[Any]) -> "Answers":
        return Answers._make(array.take(picked) if len(array) else array for array in self)


class Placed(NamedTuple):
    start: Longs  # (n_nodes + 1,) A node owns this run of `row` and of the answers.
    row: Ints
    answers: Answers

    @property
    def node(self) -> Ints:
        return np.repeat(np.arange(len(self.start) - 1, dtype=np.int32), np.diff(self.start))


def places_of(nodes: NDArray[Any], tree: Nodes) -> Ints:
    """For each of the tree's nodes its place among these, or -1."""
    places = np.full(len(tree.test), -1, np.int32)
    places[nodes] = range(len(nodes))
    return places


def place(rows: Rows, weight: Floats | None, tree: Nodes, slots: Ints, places: Ints) -> Placed:
    """`weight` replaces the rows' own, and leaves out those of weight 0."""
    is_root = len(tree.test) == 1  # It may have no weight yet, which `reach` needs.
    ends = places.take(np.zeros(rows.n_rows, np.intp) if is_root else reach(tree, slots, rows.numbers, rows.codes)[0])
    start, row = _by_place(ends if weight is None else np.where(weight > 0.0, ends, -1), places.max() + 1)
    return Placed(start, row, Answers(rows.labels, rows.target, rows.weight if weight is None else weight).take(row))


def move_down(placed: Placed, rows: Rows, parents: Longs, tree: Nodes, slots: Ints, places: Ints) -> Placed:
    """From these nodes into their children."""
    ends = _children(placed.start, placed.row, rows.numbers, rows.codes, parents, tree, slots, places)
    start, order = _by_place(ends, places.max() + 1)
    return Placed(start, placed.row.take(order), placed.answers.take(order))


@kernel
def _children(
    start: Longs, row: Ints, numbers: Floats, codes: Ints, parents: Longs, tree: Nodes, slots: Ints, places: Ints
) -> Ints:
    ends = np.full(len(row), -1, np.int32)
    for at, node in enumerate(parents):
        if tree.test[node] != LEAF:
            own, own_ends = row[start[at] : start[at + 1]], ends[start[at] : start[at + 1]]
            first = places[tree.children[tree.child_start[node]]]  # Its siblings come next.
            for index in range(len(own)):
                branch = branch_of(tree, node, cell_at(tree, node, slots, numbers, codes, unsigned(own[index])))
                own_ends[index] = first + branch if branch >= 0 else -1
    return ends


@kernel
def _by_place(places: Ints, n_places: int) -> tuple[Longs, Ints]:
    """A counting sort that leaves out -1: where each place's run starts, and the order."""
    start, order = np.zeros(n_places + 2, np.int64), np.empty(len(places), np.int32)
    for index in range(len(places)):
        start[unsigned(places[index] + 2)] += 1
    start = start.cumsum()
    free = start.copy()
    for index in range(len(places)):
        at = unsigned(places[index] + 1)
        order[unsigned(free[at])] = index
        free[at] += 1
    return start[1:] - start[1], order[start[1] :]


def node_sums(placed: Placed, n_classes: int) -> tuple[Floats, Floats]:
    """By node its rows, then its weight by class or else its weight and weighted targets; and those's extremes."""
    node, sizes, (label, target, weight) = placed.node, np.diff(placed.start), placed.answers
    table, extremes = np.zeros((len(sizes), n_classes + 1 if n_classes else 4)), np.full((len(sizes), 2), np.inf)
    find_extremes(target, node, extremes)
    add_rows(
        node.view(np.uint32),
        Answers(label, target * weight if len(target) and len(weight) else target, weight),
        0,
        table,
    )
    return np.column_stack([sizes, table[:, : n_classes or 2]]), extremes


def joined(one: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Of sums and extremes."""
    return one[0] + other[0], np.minimum(one[1], other[1])


def node_moments(placed: Placed, with_moments: Placed, nodes: Records[Node], near_means: Floats) -> Floats:
    """By node its moment, and the sums of its deviations from a value near its mean and of their squares, in units."""
    node, weight = placed.node, placed.answers.weight if len(placed.answers.weight) else 1.0
    deviation = (placed.answers.target - near_means[node]) / nodes["unit"][node]
    summed = (with_moments.answers.target, weight * deviation, weight * deviation**2)
    return np.array([np.bincount(node, values, len(nodes)) for values in summed], np.float64)


def with_moments(placed: Placed, nodes: Records[Node]) -> Placed:
    return placed._replace(answers=placed.answers._replace(target=_moments(placed.start, placed.answers, nodes)))


@kernel
def _moments(start: Longs, answers: Answers, nodes: Records[Node]) -> Floats:
    moments = np.empty(len(answers.target))
    for at in range(len(nodes)):
        node, grid = nodes[at], moment_grid(nodes[at].weight)
        for index in range(start[at], start[at + 1]):
            weight = answers.weight[index] if len(answers.weight) else 1.0
            moments[index] = moment_of((answers.target[index] - node.centre) / node.unit, weight, grid)
    return moments


@lean_kernel
def add_rows(cells: NDArray[np.uint32], answers: Answers, first: int, table: Floats) -> None:
    """The answers from the `first` on, each to its cell's row of the table.

    That has the sums as the grower has them, then for regression the absolute moments, and last the number of rows,
    unless the sums tell that.
    """
    label, target, weight = answers.label[first:], answers.target[first:], answers.weight[first:]
    if len(target):
        for index in range(len(cells)):
            cell, moment = cells[index], target[index]
            table[cell, 0] += weight[index] if len(weight) else 1.0
            table[cell, 1] += moment
            table[cell, 2] += abs(moment)
            table[cell, 3] += 1.0
    elif len(weight):
        for index in range(len(cells)):
            table[cells[index], unsigned(label[index])] += weight[index]
            table[cells[index], -1] += 1.0
    else:
        for index in range(len(cells)):
            table[cells[index], unsigned(label[index])] += 1.0
