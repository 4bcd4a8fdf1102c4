"""Counting live rows. A tree's counts are one array of integers, so those of several processes or periods add up.

They are stored by position, in this order:

    each node's decided rows, or a forest's rows      counted since version 0.1.0
    each column's missing cells                       "
    each column's unseen cells                        "
    the rows that were binned, and the sum of the squares of their weights in the bins
    each column's missing cells that were sent as such, and not left out
    each column's cells outside training's range
    each column's bins

Columns of numbers and dates come before those of categories.
"""

from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from gainwood.explain.drift.bins import bins_by_code, edges_of
from gainwood.kernels import Flags, Floats, Ints, Longs, lean_kernel
from gainwood.tables.spec import MISSING, UNSEEN
from gainwood.tables.table import Table
from gainwood.tree.model import Model, Tree

# Finding a cell's bin costs more than predicting from it. So once an array has this many rows, only a sample of each
# further batch is binned: at first one row in 4, and at last one in 32. All else is counted for every row.
ROWS_BINNED_IN_FULL = 10_000
_FIRST_STEP, _LAST_STEP = 4, 32
_MOST_LAYOUTS_CACHED = 8


class ColumnCounts(NamedTuple):
    missing: int
    unseen: int
    sent_missing: int
    out_of_range: int
    bins: Longs


class Counters:
    """Where a model's counts are in their array."""

    def __init__(self, model: Model) -> None:
        about = model.about
        numeric = [column for column in model.columns if not column.is_categorical]
        categorical = [column for column in model.columns if column.is_categorical]
        self._places = {column.name: place for place, column in enumerate([*numeric, *categorical])}
        edges = [np.append(edges_of(about, column), np.inf) for column in numeric]  # As many as there are bins.
        by_code = [bins_by_code(about, column) for column in categorical]
        n_bins = [*map(len, edges), *(int(bins.max(initial=0)) + 1 for bins in by_code)]
        self.n_nodes = len(model.nodes.test) if isinstance(model, Tree) else 1
        self._first_bin = self.n_nodes + 4 * len(n_bins) + 2
        self.size = self._first_bin + sum(n_bins)
        self._edges = np.concatenate([np.empty(0), *edges])
        bin_starts, code_starts = np.cumsum([0, *n_bins]), np.cumsum([0, *map(len, by_code)])
        # Each argument makes a call of the kernel slower, so it gets these three as one.
        parts = [bin_starts, code_starts + len(bin_starts) + len(code_starts), *by_code]
        self._layout: Longs = np.concatenate(parts, dtype=np.int64)
        self._flags_of = lru_cache(_MOST_LAYOUTS_CACHED)(
            lambda absent, names=tuple(self._places): np.array([name in absent for name in names], np.bool_)
        )

    def zeros(self) -> Longs:
        return np.zeros(self.size, np.int64)

    def add(self, counts: Longs, node_ids: Ints | None, rows: Table, in_full: int = ROWS_BINNED_IN_FULL) -> None:
        node_ids = np.zeros(rows.n_rows, np.int32) if node_ids is None else node_ids
        absent = self._flags_of(rows.absent)
        count_rows(node_ids, rows.numbers, rows.codes, absent, self._layout, self._edges, in_full, counts)

    def binned(self, counts: Longs) -> tuple[int, float]:
        """The rows that the bins stand for, and how many rows of equal weight would tell as much."""
        n_rows, squares = counts[self.n_nodes + 2 * len(self._places) :][:2].tolist()
        return n_rows, n_rows**2 / (squares or 1)

    def of_column(self, counts: Longs, name: str) -> ColumnCounts:
        place, n_columns = self._places[name], len(self._places)
        first = self.n_nodes + place
        cells = counts[[first, first + n_columns, first + 2 * n_columns + 2, first + 3 * n_columns + 2]].tolist()
        start, stop = self._first_bin + self._layout[place : place + 2]
        return ColumnCounts._make([*cells, counts[start:stop]])


@cached(WeakKeyDictionary(), key=lambda model: model)
def counters_of(model: Model) -> Counters:
    return Counters(model)


def count_table(model: Model, node_ids: Ints | None, rows: Table, copies: Longs | None = None) -> Longs:
    """The counts of a whole table, with no row left out of the bins. A row may stand for several `copies`."""
    counters = counters_of(model)
    counts = counters.zeros()
    if copies is None:
        counters.add(counts, node_ids, rows, rows.n_rows + 1)
        return counts
    for bit in range(int(copies.max(initial=0)).bit_length()):  # A row of 5 copies is counted 1 + 4 times.
        own = np.flatnonzero(copies >> bit & 1)
        part = Table(rows.columns, rows.numbers.take(own, axis=1), rows.codes.take(own, axis=1), rows.absent)
        counts += count_table(model, None if node_ids is None else node_ids[own], part) << bit
    return counts


@lean_kernel
def count_rows(
    node_ids: Ints,
    numbers: Floats,
    codes: Ints,
    absent: Flags,
    layout: Longs,
    edges: Floats,
    in_full: int,
    counts: Longs,
) -> None:
    """`layout` has where each column's bins start, then where it has each column's bins by code, and then those."""
    n_rows, n_numeric, n_columns = len(node_ids), len(numbers), len(absent)
    first_bin = len(counts) - layout[n_columns]
    out_of_range, sent_missing = first_bin - n_columns, first_bin - 2 * n_columns
    binned = sent_missing - 2
    unseen, missing = binned - n_columns, binned - 2 * n_columns
    for row in range(n_rows):
        counts[node_ids[row]] += 1
    for place in range(n_columns):
        n_missing = n_strange = 0
        if place < n_numeric:
            below, highest = edges[layout[place]], edges[layout[place + 1] - 2]
            for row in range(n_rows):
                cell = numbers[place, row]
                n_missing += np.isnan(cell)
                n_strange += (cell <= below) | (cell > highest)
        else:
            for row in range(n_rows):
                n_missing += codes[place - n_numeric, row] == MISSING
                n_strange += codes[place - n_numeric, row] == UNSEEN
        counts[missing + place] += n_missing
        counts[sent_missing + place] += n_missing * (not absent[place])
        strange = out_of_range if place < n_numeric else unseen
        counts[strange + place] += n_strange

    n_before = counts[binned]
    step = min(max((n_before + n_rows - 1) // in_full * _FIRST_STEP, 1), _LAST_STEP)
    counts[binned] += n_rows
    for start in range(0, n_rows, step):
        # One row stands for its run. It is drawn by a hash, since a batch may repeat itself at any period.
        weight = min(step, n_rows - start)
        hashed = (n_before + start) * 0x2545F491 & 0x7FFFFFFF
        row = start + (((hashed ^ hashed >> 15) * 0x2C1B3C6D & 0x7FFFFFFF) * weight >> 31)
        counts[binned + 1] += weight * weight
        for place in range(n_numeric):
            cell, own = numbers[place, row], layout[place]
            own_edges = edges[own : layout[place + 1]]
            for at in range(len(own_edges)):
                own += cell > own_edges[at]
            if not np.isnan(cell):
                counts[first_bin + own] += weight
        for slot in range(len(codes)):
            code = codes[slot, row]
            if code >= 0:
                own = layout[n_numeric + slot] + layout[layout[n_columns + 1 + slot] + code]
                counts[first_bin + own] += weight
