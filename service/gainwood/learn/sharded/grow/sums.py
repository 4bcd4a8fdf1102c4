"""The tasks of a search. Each passes over some shards, and sums or lists the rows of some nodes by value."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import (
    Flags,
    Floats,
    Ints,
    Longs,
    inline_kernel,
    kernel,
    lean_kernel,
    signed,
    step_kernel,
    unsigned,
)
from gainwood.learn.sharded.grow.answers import Answers, Indices, Sums, add_rows, eight
from gainwood.learn.sharded.grow.bins import Bins, find_extremes
from gainwood.learn.sharded.grow.layout import BLOCK, Laid, Layout, find_cells, laid_out

_SIGN_FREE = (1 << 63) - 1


def sum_cells(*shards: Sequence[Any], layout: Layout) -> Sums:
    table = layout.zeros(layout.n_cells)
    for laid, rows, bins in laid_out(layout, *shards):
        for slot, before in zip(layout.category_slots, layout.category_start, strict=False):
            _sum_cells(rows.codes[slot], laid, before, -1, 0, table)
        for number, index in enumerate(layout.numbers):
            _sum_cells(bins[index], laid, layout.category_start[-1], number, layout.bits, table)
    return table


@kernel
def _sum_cells(values: Bins | Ints, laid: Laid, before: int, number: int, bits: int, table: Sums) -> None:
    room = np.empty(BLOCK, np.uint32)
    for start in range(0, len(laid.run), BLOCK):
        add_rows(find_cells(values, laid, start, before, number, bits, room), laid.answers, start, table)


class Spans(NamedTuple):
    """Ranges of values to look into, in order. Each lies within one cell of a layout."""

    cell: Longs
    low: Floats
    high: Floats
    first_part: Longs  # (n_spans + 1,) For cutting them into parts that are 2 ** shift floats wide.
    shift: Longs
    numbers: Longs  # Those of the layout that have any.


class Found(NamedTuple):
    """Rows that lie in spans."""

    span: Ints
    value: Floats
    answers: Answers


class _Picked(NamedTuple):
    """Likewise, but with their places among a shard's answers in place of a copy of their own."""

    span: Ints
    value: Floats
    row: Indices


def _picked(shards: Sequence[Sequence[Any]], layout: Layout, spans: Spans) -> Iterator[tuple[_Picked, Answers]]:
    """For each shard and number. Each overwrites the last."""
    first = np.flatnonzero(np.diff(spans.cell, prepend=-1))
    cells, counts = spans.cell[first], np.diff(first, append=len(spans.cell))
    has_span, first_span = np.zeros(layout.n_cells, np.bool_), np.empty(layout.n_cells, np.int32)
    has_span[cells], first_span[cells], end = True, first, np.repeat(first + counts, counts).astype(np.int32)
    before, values = layout.category_start[-1], np.empty(0)
    for laid, rows, bins in laid_out(layout, *shards):
        if len(values) < (n_rows := len(laid.run)):
            picked, span, values = np.empty(n_rows + 1, np.uint32), np.empty(n_rows, np.int32), np.empty(n_rows)
        for number in spans.numbers:
            own = rows.numbers[layout.number_slots[number]]
            n_picked = _pick(bins[layout.numbers[number]], laid, before, number, layout.bits, has_span, picked, span)
            n_found = _find_spans(
                own, laid.row, picked[:n_picked], span, values, first_span, end, spans.low, spans.high
            )
            yield _Picked(span[:n_found], values[:n_found], picked[:n_found]), laid.answers


@kernel
def _pick(
    bins: Bins, laid: Laid, before: int, number: int, bits: int, has_span: Flags, picked: Indices, their_cells: Ints
) -> int:
    """The rows whose cell has a span."""
    room, n_picked = np.empty(BLOCK, np.uint32), signed(0)
    for start in range(0, len(laid.run), BLOCK):
        cells, n_before = find_cells(bins, laid, start, before, number, bits, room), n_picked
        room[len(cells) :] = 0  # A spare cell.
        are_many = 64 * n_picked > start  # Then testing for any would be no saving.
        for at in range(0, len(cells), 8):
            a, b, c, d, e, f, g, h = eight(room, at)
            first = has_span[a], has_span[b], has_span[c], has_span[d]
            second = has_span[e], has_span[f], has_span[g], has_span[h]
            if are_many or first[0] | first[1] | first[2] | first[3] | second[0] | second[1] | second[2] | second[3]:
                n_picked = _list_four(second, start + at + 4, picked, _list_four(first, start + at, picked, n_picked))
        for index in range(n_before, n_picked):
            their_cells[unsigned(index)] = cells[unsigned(picked[unsigned(index)] - start)]
    return n_picked


@inline_kernel
def _list_four(flags: tuple[bool, ...], first: int, listed: Indices, n_listed: int) -> int:
    """Those of four rows in a row that are flagged. Each is written, and the next overwrites it if it is not."""
    second = n_listed + flags[0]
    third = second + flags[1]
    fourth = third + flags[2]
    listed[unsigned(n_listed)], listed[unsigned(second)] = first, first + 1
    listed[unsigned(third)], listed[unsigned(fourth)] = first + 2, first + 3
    return fourth + flags[3]


@lean_kernel
def _find_spans(
    column: Floats,
    row: Indices,
    picked: Indices,
    span: Ints,
    values: Floats,
    first_span: Ints,
    end: Ints,
    lows: Floats,
    highs: Floats,
) -> int:
    """Keeps the picked rows that are in a span, with their values, and says how many. `span` comes with their cells.

    `end` has the end of the spans that share a span's cell. Each loop is short, so that many of its reads overlap.
    """
    for index in range(len(picked)):
        values[index] = column[row[picked[index]] if len(row) else picked[index]] + 0.0
        span[index] = first_span[unsigned(span[index])]
    for index in range(len(picked)):
        value, low = values[index], unsigned(span[index])
        high = unsigned(end[low])
        while high - low > 1:
            middle = unsigned(low + high >> 1)
            low, high = (middle, high) if lows[middle] <= value else (low, middle)
        span[index] = signed(low) if (lows[low] <= value) & (value <= highs[low]) else -1
    n_found = 0
    for index in range(len(picked)):
        if span[index] >= 0:
            at = unsigned(n_found)
            picked[at], span[at], values[at], n_found = picked[index], span[index], values[index], n_found + 1
    return n_found


def list_spans(*shards: Sequence[Any], layout: Layout, spans: Spans) -> list[Found]:
    """In the order of span and value."""
    found = [
        Found(span.copy(), values.copy(), answers.take(rows))
        for (span, values, rows), answers in _picked(shards, layout, spans)
    ]
    if not found:
        return []
    span, values, answers = end_to_end(*found)
    by_value = values.argsort()  # Two plain sorts are several times as fast as `lexsort`.
    order = by_value[np.sort(span[by_value].astype(np.int64) << 32 | np.arange(len(span))) & 0xFFFFFFFF]
    return [Found(span[order], values[order], answers.take(order))]


def end_to_end(*lists: Found) -> Found:
    span, value, answers = zip(*lists, strict=True)
    joined = Answers._make(map(np.concatenate, zip(*answers, strict=True)))
    return Found(np.concatenate(span), np.concatenate(value), joined)


def sum_parts(*shards: Sequence[Any], layout: Layout, spans: Spans) -> tuple[Sums, Floats]:
    """The table of the spans' parts, and each one's extremes."""
    table, extremes = layout.zeros(spans.first_part[-1]), np.full((spans.first_part[-1], 2), np.inf)
    for picked, answers in _picked(shards, layout, spans):
        _sum_parts(picked, answers, spans.low.view(np.int64), spans.first_part, spans.shift, table, extremes)
    return table, extremes


@kernel
def _sum_parts(
    picked: _Picked, answers: Answers, low_bits: Longs, first_part: Longs, shift: Longs, table: Sums, extremes: Floats
) -> None:
    room, (label, target, weight) = np.empty(BLOCK, np.uint32), answers
    for start in range(0, len(picked.row), BLOCK):
        own, values, span = picked.row[start : start + BLOCK], picked.value[start : start + BLOCK], picked.span[start:]
        parts, value_bits = room[: len(own)], values.view(np.int64)
        for index in range(len(parts)):
            at = unsigned(span[index])
            steps = np.uint64(_steps_between(low_bits[at], value_bits[index])) >> np.uint64(shift[at])
            parts[index] = first_part[at] + signed(steps)
        find_extremes(values, parts, extremes)
        add_rows(parts, Answers(_taken(label, own), _taken(target, own), _taken(weight, own)), 0, table)


@step_kernel
def _taken(array: NDArray[Any], rows: Indices) -> NDArray[Any]:
    taken = np.empty(len(rows) if len(array) else 0, array.dtype)
    for index in range(len(taken)):
        taken[index] = array[rows[index]]
    return taken


def _steps(low_bits: Any, high_bits: Any) -> Any:
    return (high_bits ^ (high_bits >> 63 & _SIGN_FREE)) - (low_bits ^ (low_bits >> 63 & _SIGN_FREE))


_steps_between = inline_kernel(_steps)


def floats_between(low: Floats, high: Floats) -> NDArray[np.uint64]:
    """How many floats there are. Halving that, and not the difference, ends within 64 steps for any values."""
    return _steps(low.view(np.int64), high.view(np.int64)).view(np.uint64)  # type: ignore[no-any-return]
