"""Where the cells of some nodes and features lie in a table, and the cell of each of a shard's rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gainwood.kernels import Floats, Ints, Longs, Records, inline_kernel, lean_kernel, signed, step_kernel, unsigned
from gainwood.learn.sharded.grow.answers import Answers, Indices, Sums, moments_of
from gainwood.learn.sharded.grow.bins import Bins
from gainwood.learn.sharded.grow.placed import Placed
from gainwood.learn.sharded.rows import Rows
from gainwood.learn.state import Node

BLOCK = 2048
ALIGNMENT = 16  # Of a run, so that the lowest bits of its start are free to hold its shift.
_ALL_ROWS = np.empty(0, np.uint32)


class Layout(NamedTuple):
    """Each node has a run of cells: its categories', and then its numbers'. A feature's first is for missing values.

    The table starts with a spare run, for the rows of other nodes. Say there are 8 bins, one number and no category,
    and the layout has the first and the third node of a level, in cells of 1 bin and of 4:

        runs   [0 + 3, 16 + 0, 0 + 3, 32 + 2]
        table  0: spare    16: missing, bin 1, ..., bin 8    32: missing, bins 1 to 4, bins 5 to 8
    """

    runs: Indices  # For each value of `Placed`: the run's start, plus a shift. Numbers' cells are 2 ** shift bins wide.
    bits: int  # There are 2 ** bits bins.
    numbers: Longs  # Their rows in `Bins`.
    number_slots: Ints
    category_slots: Ints
    category_start: Longs  # (n_categories + 1,) Within a run.
    n_cells: int
    n_columns: int
    has_counts: bool  # Whether every sum is a count that fits in 32 bits, which halves a table.
    is_sparse: bool  # Whether so few rows are in its nodes that the others are better left out.
    nodes: Records[Node]  # Of the level, if moments are needed.

    def zeros(self, n_cells: int) -> Sums:
        return np.zeros((n_cells, self.n_columns), np.uint32 if self.has_counts else np.float64)

    def run_starts(self, places: Longs) -> Longs:
        """Of these nodes of the level, as a column."""
        return self.runs[places + 1, None].astype(np.int64) // ALIGNMENT * ALIGNMENT

    def number_starts(self, places: Longs) -> Longs:
        """Shape (n_nodes, n_numbers)."""
        sizes: Longs = 1 + (1 << self.bits - self.runs[places + 1, None].astype(np.int64) % ALIGNMENT)
        return self.run_starts(places) + int(self.category_start[-1]) + sizes * np.arange(len(self.numbers))


class Laid(NamedTuple):
    """A shard's rows in a layout."""

    row: Indices  # Empty if they are all the shard's.
    run: Indices
    answers: Answers


def laid_out(
    layout: Layout,
    placed: Sequence[Placed],
    rows: Sequence[Rows],
    weights: Sequence[Floats | None],
    bins: Sequence[Bins],
) -> Iterator[tuple[Laid, Rows, Bins]]:
    """For each shard that has rows of the layout's nodes. Each overwrites the last, since new memory is slow."""
    room = _ALL_ROWS
    for at, own in enumerate(placed):
        room = room if len(room) >= len(own) else np.empty(len(own), np.uint32)
        row = np.flatnonzero((layout.runs >= ALIGNMENT).take(own)).astype(np.uint32) if layout.is_sparse else _ALL_ROWS
        if len(places := room[: len(row if layout.is_sparse else own)]):
            places[:] = own.take(row) if layout.is_sparse else own
            answers = Answers.of(own_rows := rows[at], weights[at])
            answers = answers.take(row) if len(row) else answers
            if len(answers.target):
                answers = answers._replace(target=moments_of(places, answers, layout.nodes))
            _look_up(places, layout.runs)
            yield Laid(row, places, answers), own_rows, bins[at]


@lean_kernel
def _look_up(places: Indices, runs: Indices) -> None:
    for index in range(len(places)):
        places[index] = runs[places[index]]


@step_kernel
def find_cells(
    values: Bins | Ints, laid: Laid, start: int, before: int, number: int, bits: int, room: Indices
) -> Indices:
    """Of a block of the rows, in one feature. That is the layout's `number`, or a category if that is negative.

    `before` is where in a run the numbers' cells start, or the category's.
    """
    run, row, own = laid.run[start : start + BLOCK], laid.row[start:], values[start:]
    cells, earlier_bins = room[: len(run)], number << bits
    if number < 0:
        for index in range(len(cells)):
            code = values[row[index]] if len(row) else own[index]
            cells[index] = (signed(run[index]) & -ALIGNMENT) + before + 1 + code
    elif len(row):
        for index in range(len(cells)):
            cells[index] = before + number + _cell(run[index], earlier_bins + values[row[index]])
    else:
        for index in range(len(cells)):
            cells[index] = before + number + _cell(run[index], earlier_bins + own[index])
    return cells


@inline_kernel
def _cell(run: int, fine_bin: int) -> int:
    """It rounds up, which leaves only bin 0, that of missing values, in a number's first cell."""
    shift = unsigned(run & ALIGNMENT - 1)
    return unsigned(run - shift + unsigned(unsigned(fine_bin + unsigned(1 << shift) - 1) >> shift))
