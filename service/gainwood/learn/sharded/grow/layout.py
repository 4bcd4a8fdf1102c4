"""Where the cells of some nodes and features lie in a table, and the cell of each of a shard's rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gainwood.kernels import Bytes, Floats, Ints, Longs, Records, kernel, signed, step_kernel, unsigned
from gainwood.learn.sharded.grow.answers import Answers, Indices, moments_of
from gainwood.learn.sharded.grow.bins import Bins
from gainwood.learn.sharded.grow.placed import Placed
from gainwood.learn.sharded.rows import Rows
from gainwood.learn.state import Node

BLOCK = 2048
_ALL_ROWS = np.empty(0, np.uint32)


class Layout(NamedTuple):
    """Each node has a run of cells: its categories', and then its numbers'. A feature's first is for missing values.

    The table starts with a spare run, for the rows of other nodes.
    """

    first: Indices  # By place in the level, counted from 1: where the node's run starts. 0 for other nodes.
    shift: Bytes  # Likewise: its numbers' cells are 2 ** shift bins wide.
    bits: int  # There are 2 ** bits bins.
    numbers: Longs  # Their rows in `Bins`.
    number_slots: Ints
    category_slots: Ints
    category_start: Longs  # (n_categories + 1,) Within a run.
    n_cells: int
    n_columns: int
    is_sparse: bool  # Whether so few rows are in its nodes that the others are better left out.
    nodes: Records[Node]  # Of the level, if moments are needed.

    def starts(self, places: Longs) -> Longs:
        """Of these nodes' numbers, shape (n_nodes, n_numbers)."""
        first, shift = self.first[places + 1, None].astype(np.int64), self.shift[places + 1, None].astype(np.int64)
        return first + self.category_start[-1] + np.arange(len(self.numbers)) * (1 + (1 << self.bits - shift))  # type: ignore[no-any-return]


class Laid(NamedTuple):
    """A shard's rows in a layout."""

    row: Indices  # Empty if they are all the shard's.
    first: Indices
    shift: Bytes
    answers: Answers


def laid_out(
    layout: Layout,
    placed: Sequence[Placed],
    rows: Sequence[Rows],
    weights: Sequence[Floats | None],
    bins: Sequence[Bins],
) -> Iterator[tuple[Laid, Rows, Bins]]:
    """For each shard that has rows of the layout's nodes."""
    for at, own in enumerate(placed):
        row = np.flatnonzero((layout.first > 0).take(own)).astype(np.uint32) if layout.is_sparse else _ALL_ROWS
        if len(places := (own.take(row) if layout.is_sparse else own).astype(np.uint32)):
            answers = Answers.of(own_rows := rows[at], weights[at])
            answers = answers.take(row) if len(row) else answers
            if len(answers.target):
                answers = answers._replace(target=moments_of(places, answers, layout.nodes))
            yield Laid(row, *_runs(places, layout.first, layout.shift), answers), own_rows, bins[at]


@kernel
def _runs(places: Indices, firsts: Indices, shifts: Bytes) -> tuple[Indices, Bytes]:
    first, shift = np.empty(len(places), np.uint32), np.empty(len(places), np.uint8)
    for index in range(len(places)):
        first[index], shift[index] = firsts[places[index]], shifts[places[index]]
    return first, shift


@step_kernel
def find_cells(
    values: Bins | Ints, laid: Laid, start: int, before: int, number: int, bits: int, room: Indices
) -> Indices:
    """Of a block of the rows, in one feature. That is the layout's `number`, or a category if that is negative.

    `before` is where in a run the numbers' cells start, or the category's.
    """
    first, shift, row = laid.first[start : start + BLOCK], laid.shift[start:], laid.row[start : start + BLOCK]
    cells, own, is_category = room[: len(first)], values[start:], signed(number < 0)
    if len(row):
        for index in range(len(cells)):
            cells[index] = values[row[index]] + is_category
    else:
        for index in range(len(cells)):
            cells[index] = own[index] + is_category
    if is_category:
        for index in range(len(cells)):
            cells[index] += first[index] + before
    else:
        earlier_bins, earlier_cells = (number << bits) - 1, before + number
        for index in range(len(cells)):
            steps = unsigned(shift[index] & 15)  # Rounding up leaves only bin 0, that of missing values, in cell 0.
            wide = unsigned(unsigned(cells[index] + earlier_bins + unsigned(1 << steps)) >> steps)
            cells[index] = first[index] + earlier_cells + wide
    return cells
