"""The tasks of a search. Each passes over some shards, and sums or lists the rows of some nodes by value."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Flags, Floats, Ints, Longs, inline_kernel, kernel, lean_kernel, signed, unsigned
from gainwood.learn.sharded.grow.bins import Bins, find_extremes
from gainwood.learn.sharded.grow.placed import Answers, Placed, add_rows
from gainwood.learn.sharded.rows import Rows

Indices = NDArray[np.uint32]

_SIGN_FREE = (1 << 63) - 1
_BLOCK = 1024


class Layout(NamedTuple):
    """Where the cells of some nodes lie in a table. A node's cells of a feature start with that of missing values."""

    places: Longs  # Of the nodes, in the level.
    first: Longs  # (n_features, n_nodes) The numbers come first, and then the categories.
    shift: Longs  # By node: its cells are 2 ** shift bins wide.
    number_slots: Ints
    category_slots: Ints
    n_cells: int
    n_columns: int


def sum_cells(placed: Sequence[Placed], rows: Sequence[Rows], bins: Sequence[Bins], layout: Layout) -> Floats:
    table, n_numbers = np.zeros((layout.n_cells, layout.n_columns)), len(layout.number_slots)
    for own, own_rows, own_bins in zip(placed, rows, bins, strict=True):
        for values, first in zip(own_bins, layout.first, strict=False):
            _sum_cells(values, own, layout.places, first, layout.shift, table)
        for slot, first in zip(layout.category_slots, layout.first[n_numbers:], strict=True):
            _sum_cells(own_rows.codes[slot], own, layout.places, first + 1, 0 * layout.shift, table)
    return table


@kernel
def _sum_cells(bins: Bins | Ints, placed: Placed, places: Longs, first: Longs, shift: Longs, table: Floats) -> None:
    cells = np.empty(_BLOCK, np.uint32)
    for node, place in enumerate(places):
        for start in range(placed.start[place], placed.start[place + 1], _BLOCK):
            block = placed.row[start : min(start + _BLOCK, placed.start[place + 1])]
            for index in range(len(block)):
                cells[index] = _cell_of(bins[unsigned(block[index])], first[node], shift[node])
            add_rows(cells[: len(block)], placed.answers, start, table)


@inline_kernel
def _cell_of(fine_bin: int, first: int, shift: int) -> int:
    return first + (signed(fine_bin) + (1 << shift) - 1 >> shift)


class Spans(NamedTuple):
    """Ranges of values to look into, in order. Each lies within one cell of a layout."""

    cell: Longs
    low: Floats
    high: Floats
    first_part: Longs  # (n_spans + 1,) For cutting them into parts that are 2 ** shift floats wide.
    shift: Longs
    searched: Flags  # (n_numbers, n_nodes) Whether any is of this number and this node.


class Found(NamedTuple):
    """Rows that lie in spans."""

    span: Ints
    value: Floats
    answers: Answers


def _found(
    placed: Sequence[Placed], rows: Sequence[Rows], bins: Sequence[Bins], layout: Layout, spans: Spans
) -> Iterator[Found]:
    """For each shard and number."""
    cells, first, counts = np.unique(spans.cell, return_index=True, return_counts=True)
    after, end = np.zeros(layout.n_cells, np.int32), np.repeat(first + counts, counts)
    after[cells] = first + 1
    for own, own_rows, own_bins in zip(placed, rows, bins, strict=True):
        picked, span = np.empty(len(own.row) + 1, np.uint32), np.empty(len(own.row) + 1, np.int32)
        for number in np.flatnonzero(spans.searched.any(axis=1)):
            nodes = np.flatnonzero(spans.searched[number])
            runs = layout.places[nodes], layout.first[number, nodes], layout.shift[nodes]
            n_picked = _pick(own_bins[number], own, *runs, after, picked, span)
            values = own_rows.numbers[layout.number_slots[number]].take(own.row.take(picked[:n_picked]))
            n_found = _find_spans(values, picked, span, end, spans.low, spans.high)
            yield Found(span[:n_found].copy(), values[:n_found], own.answers.take(picked[:n_found]))


@lean_kernel
def _pick(
    bins: Bins, placed: Placed, places: Longs, first: Longs, shift: Longs, after: Ints, picked: Indices, span: Ints
) -> int:
    """The rows whose cell has a span, with the first such. `after` has it for each cell, counted from 1."""
    n_picked = 0
    for node, place in enumerate(places):
        own_first, own_shift = first[node], shift[node]
        for index in range(unsigned(placed.start[place]), unsigned(placed.start[place + 1])):
            own = after[unsigned(_cell_of(bins[unsigned(placed.row[index])], own_first, own_shift))]
            picked[unsigned(n_picked)], span[unsigned(n_picked)] = index, own - 1
            n_picked += own > 0
    return n_picked


@lean_kernel
def _find_spans(values: Floats, picked: Indices, span: Ints, end: Longs, lows: Floats, highs: Floats) -> int:
    """Keeps the rows that are in a span, and says how many. `end` has the end of the spans that share a span's cell."""
    n_found = 0
    for index in range(len(values)):
        value, low = values[index] + 0.0, signed(span[index])
        high = end[low]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if lows[middle] <= value else (low, middle)
        picked[n_found], span[n_found], values[n_found] = picked[index], low, value
        n_found += (lows[low] <= value) & (value <= highs[low])
    return n_found


def list_spans(*arguments: Any, **keywords: Any) -> Found:
    return end_to_end(*_found(*arguments, **keywords))


def end_to_end(*lists: Found) -> Found:
    span, value, answers = zip(*lists, strict=True)
    joined = Answers._make(map(np.concatenate, zip(*answers, strict=True)))
    return Found(np.concatenate(span), np.concatenate(value), joined)


def sum_parts(
    placed: Sequence[Placed], rows: Sequence[Rows], bins: Sequence[Bins], layout: Layout, spans: Spans
) -> tuple[Floats, Floats]:
    """The table of the spans' parts, and each one's extremes."""
    table, extremes = np.zeros((spans.first_part[-1], layout.n_columns)), np.full((spans.first_part[-1], 2), np.inf)
    for span, values, answers in _found(placed, rows, bins, layout, spans):
        parts = _parts(span, values.view(np.int64), spans.low.view(np.int64), spans.first_part, spans.shift)
        add_rows(parts, answers, 0, table)
        find_extremes(values, parts, extremes)
    return table, extremes


@kernel
def _parts(span: Ints, value_bits: Longs, low_bits: Longs, first_part: Longs, shift: Longs) -> Indices:
    parts = np.empty(len(span), np.uint32)
    for index in range(len(span)):
        own = unsigned(span[index])
        steps = np.uint64(_steps_between(low_bits[own], value_bits[index])) >> np.uint64(shift[own])
        parts[index] = first_part[own] + signed(steps)
    return parts


def _steps(low_bits: Any, high_bits: Any) -> Any:
    return (high_bits ^ (high_bits >> 63 & _SIGN_FREE)) - (low_bits ^ (low_bits >> 63 & _SIGN_FREE))


_steps_between = inline_kernel(_steps)


def floats_between(low: Floats, high: Floats) -> NDArray[np.uint64]:
    """How many floats there are. Halving that, and not the difference, ends within 64 steps for any values."""
    return _steps(low.view(np.int64), high.view(np.int64)).view(np.uint64)  # type: ignore[no-any-return]
