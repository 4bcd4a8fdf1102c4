"""The tasks of one level. Each passes over a shard, and sums the rows of some nodes.

They fill tables with a row for each cell: its sums as the grower has them, then for regression its absolute moments,
and last its number of rows, unless the sums tell that.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Ints, Longs, Records, kernel, lean_kernel, signed, unsigned
from gainwood.learn.grow.node_stats import moment_grid, moment_of
from gainwood.learn.sharded.grow.bins import Bins, find_extremes
from gainwood.learn.sharded.rows import Rows
from gainwood.learn.state import Node
from gainwood.tree.descent import reach
from gainwood.tree.nodes import Nodes

_SIGN_FREE = (1 << 63) - 1


class Placed(NamedTuple):
    """A shard's rows that are in a level's nodes."""

    row: Ints
    node: Ints  # Its place in the level.
    label: Ints  # The next three are empty where a sample's would be.
    target: Floats  # Or the moment, once that is known.
    weight: Floats

    def take(self, picked: NDArray[Any]) -> "Placed":
        return Placed._make(array.take(picked) if len(array) else array for array in self)

    def among(self, places: Ints) -> "Placed":
        """Those of the nodes that have a new place, which is not -1."""
        moved = self._replace(node=places.take(self.node))
        return moved if moved.node.min(initial=0) >= 0 else moved.take(np.flatnonzero(moved.node >= 0))


def place(rows: Rows, weight: Floats | None, tree: Nodes, slots: Ints, places: Ints) -> Placed:
    """`places` goes by the tree's nodes. `weight` replaces the rows' own, and leaves out those of weight 0."""
    ends = reach(tree, slots, rows.numbers, rows.codes)[0]
    every = Placed(np.arange(rows.n_rows, dtype=np.int32), ends, rows.labels, rows.target, rows.weight)
    return (every if weight is None else every._replace(weight=weight).take(np.flatnonzero(weight))).among(places)


def node_sums(placed: Placed, n_nodes: int, n_classes: int) -> tuple[Floats, Floats]:
    """By node its rows, then its weight by class or else its weight and weighted targets; and those's extremes."""
    node, weight = placed.node, placed.weight if len(placed.weight) else None
    extremes = np.full((n_nodes * (not n_classes), 2), np.inf)
    if n_classes:
        cells = node * np.int64(n_classes) + placed.label
        sums = [np.bincount(cells, weight, n_nodes * n_classes).reshape(n_nodes, n_classes)]
    else:
        find_extremes(placed.target, node, extremes)
        weighted = placed.target if weight is None else placed.target * weight
        sums = [np.bincount(node, weight, n_nodes), np.bincount(node, weighted, n_nodes)]
    return np.column_stack([np.bincount(node, minlength=n_nodes), *sums]).astype(np.float64), extremes


def joined(one: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Of sums and extremes."""
    return one[0] + other[0], np.minimum(one[1], other[1])


def node_moments(placed: Placed, nodes: Records[Node], near_means: Floats) -> Floats:
    """By node its moment, and the sums of its deviations from a value near its mean and of their squares, in units."""
    node, weight = placed.node, placed.weight if len(placed.weight) else 1.0
    deviation = (placed.target - near_means[node]) / nodes["unit"][node]
    summed = (with_moments(placed, nodes).target, weight * deviation, weight * deviation**2)
    return np.array([np.bincount(node, values, len(nodes)) for values in summed], np.float64)


def with_moments(placed: Placed, nodes: Records[Node]) -> Placed:
    return placed._replace(target=_moments(placed, nodes)) if len(placed.target) else placed


@kernel
def _moments(placed: Placed, nodes: Records[Node]) -> Floats:
    moments, grids = np.empty(len(placed.row)), np.empty(len(nodes))
    for at in range(len(nodes)):
        grids[at] = moment_grid(nodes[at].weight)
    for index in range(len(moments)):
        node, weight = nodes[placed.node[index]], placed.weight[index] if len(placed.weight) else 1.0
        moments[index] = moment_of((placed.target[index] - node.centre) / node.unit, weight, grids[placed.node[index]])
    return moments


class Layout(NamedTuple):
    """Where the cells of some nodes lie in a table. A node's cells of a feature start with that of missing values."""

    places: Ints  # Each of the level's nodes' place among these, or -1.
    nodes: Records[Node]
    first: Longs  # (n_features, n_nodes) The numbers come first, and then the categories.
    shift: Longs  # By node: its cells are 2 ** shift bins wide.
    number_slots: Ints
    category_slots: Ints
    n_cells: int
    n_columns: int


def sum_cells(placed: Placed, rows: Rows, bins: Bins, layout: Layout) -> Floats:
    placed, table = (
        with_moments(placed.among(layout.places), layout.nodes),
        np.zeros((layout.n_cells, layout.n_columns)),
    )
    cells, rounding = np.empty(len(placed.row), np.uint32), (1 << layout.shift) - 1
    for own, first in zip(bins, layout.first, strict=False):
        _find_cells(own, placed, (first << layout.shift) + rounding, layout.shift, cells)
        add_rows(cells, placed, table)
    for slot, first in zip(layout.category_slots, layout.first[len(bins) :], strict=True):
        _find_cells(rows.codes[slot], placed, first + 1, 0 * layout.shift, cells)
        add_rows(cells, placed, table)
    return table


@lean_kernel
def _find_cells(bins: Bins | Ints, placed: Placed, offset: Longs, shift: Longs, cells: NDArray[np.uint32]) -> None:
    for index in range(len(cells)):
        node = unsigned(placed.node[index])
        cells[index] = offset[node] + signed(bins[unsigned(placed.row[index])]) >> shift[node]


@lean_kernel
def add_rows(cells: NDArray[np.uint32], placed: Placed, table: Floats) -> None:
    if len(placed.target):
        for index in range(len(cells)):
            cell, moment = cells[index], placed.target[index]
            table[cell, 0] += placed.weight[index] if len(placed.weight) else 1.0
            table[cell, 1] += moment
            table[cell, 2] += abs(moment)
            table[cell, 3] += 1.0
    elif len(placed.weight):
        for index in range(len(cells)):
            table[cells[index], unsigned(placed.label[index])] += placed.weight[index]
            table[cells[index], -1] += 1.0
    else:
        for index in range(len(cells)):
            table[cells[index], unsigned(placed.label[index])] += 1.0


class Spans(NamedTuple):
    """Ranges of values to look into, in order. Each lies within one cell of a layout."""

    cell: Longs
    low: Floats
    high: Floats
    first_part: Longs  # (n_spans + 1,) For cutting them into parts that are 2 ** shift floats wide.
    shift: Longs


def rows_in(
    placed: Placed, rows: Rows, bins: Bins, layout: Layout, spans: Spans, features: Longs
) -> Iterator[tuple[Placed, Floats]]:
    """For each of these numbers: the rows in the spans, with their span in place of their node, and their values."""
    placed = with_moments(placed.among(layout.places), layout.nodes)
    cells, rounding = np.empty(len(placed.row), np.uint32), (1 << layout.shift) - 1
    after, end = np.zeros(layout.n_cells, np.int32), np.searchsorted(spans.cell, spans.cell, "right")
    after[spans.cell] = np.searchsorted(spans.cell, spans.cell) + 1
    for feature in features:
        _find_cells(bins[feature], placed, (layout.first[feature] << layout.shift) + rounding, layout.shift, cells)
        picked, span, values = _find_spans(
            cells, placed.row, rows.numbers[layout.number_slots[feature]], after, end, spans
        )
        yield placed.take(picked)._replace(node=span), values


@kernel
def _find_spans(
    cells: NDArray[np.uint32], rows: Ints, values: Floats, after: Ints, end: Longs, spans: Spans
) -> tuple[NDArray[np.uint32], Ints, Floats]:
    """`after` has each cell's first span, counted from 1. `end` has the end of the spans that share a span's cell."""
    picked, n_picked = np.empty(len(cells) + 1, np.uint32), 0
    for index in range(len(cells)):
        picked[unsigned(n_picked)] = index
        n_picked += after[cells[index]] > 0
    found, span, n_found = np.empty(n_picked), np.empty(n_picked, np.int32), 0
    for index in range(n_picked):  # In a loop of their own, the reads do not wait for each other.
        found[index] = values[unsigned(rows[picked[index]])] + 0.0
    for index in range(n_picked):
        value, low = found[index], signed(after[cells[picked[index]]]) - 1
        high = end[low]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if spans.low[middle] <= value else (low, middle)
        picked[n_found], span[n_found], found[n_found] = picked[index], low, value
        n_found += (spans.low[low] <= value) & (value <= spans.high[low])
    return picked[:n_found], span[:n_found], found[:n_found]


def list_spans(*arguments: Any, **keywords: Any) -> tuple[Placed, Floats]:
    """As `rows_in`, end to end."""
    return end_to_end(*rows_in(*arguments, **keywords))


def end_to_end(*lists: tuple[Placed, Floats]) -> tuple[Placed, Floats]:
    placed, values = zip(*lists, strict=True)
    return Placed._make(map(np.concatenate, zip(*placed, strict=True))), np.concatenate(values)


def sum_parts(
    placed: Placed, rows: Rows, bins: Bins, layout: Layout, spans: Spans, features: Longs
) -> tuple[Floats, Floats]:
    """The table of the spans' parts, and each one's extremes."""
    table, extremes = np.zeros((spans.first_part[-1], layout.n_columns)), np.full((spans.first_part[-1], 2), np.inf)
    for found, values in rows_in(placed, rows, bins, layout, spans, features):
        steps = floats_between(spans.low[found.node], values) >> spans.shift[found.node].view(np.uint64)
        parts = (spans.first_part[found.node] + steps.view(np.int64)).astype(np.uint32)
        add_rows(parts, found, table)
        find_extremes(values, parts, extremes)
    return table, extremes


def floats_between(low: Floats, high: Floats) -> NDArray[np.uint64]:
    """How many floats there are. Halving that, and not the difference, ends within 64 steps for any values."""
    low_bits, high_bits = ((bits ^ (bits >> 63 & _SIGN_FREE)) for bits in (low.view(np.int64), high.view(np.int64)))
    distance: NDArray[np.uint64] = (high_bits - low_bits).view(np.uint64)
    return distance
