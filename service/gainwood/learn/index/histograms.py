"""Features with few values are not kept in sorted lists: a node counts its rows by value, which is as exact."""

from typing import NamedTuple

from gainwood.kernels import Bytes, Floats, Ints, Longs, inline_kernel, inner_kernel, unsigned
from gainwood.learn.grow.node_plan import REGROW
from gainwood.learn.index.entries import Run, class_of, entry_of, row_of
from gainwood.learn.state import Feature, NodeState, Scratch, Split
from gainwood.learn.sums import clear

_SHORT_SORT = 16
SORT_STACK = 128


class Histogram(NamedTuple):
    """One feature's sums by bin. Its last bin is that of missing values."""

    table: Floats
    present: Ints
    seen: Bytes
    side: Ints


@inline_kernel
def histogram_of(state: NodeState, feature: Feature) -> Histogram:
    first, end = feature.first_bin, feature.first_bin + feature.n_bins + 1
    return Histogram(state.table[first:end], state.present[first:end], state.seen[first:end], state.side[first:end])


@inner_kernel
def fill_histogram(
    cells: Bytes | Ints, rows: Longs, state: NodeState, histogram: Histogram, split: Split, scratch: Scratch
) -> None:
    """Sum the node's rows by bin, and list the bins that have any.

    The bins may still have the sums of an ancestor. Sums are exact, so its other rows can be taken out instead.
    """
    node, start, stop = state.node[0], split.counted_start, split.counted_stop
    own = Run(rows[node.start : node.stop], state.weight, state.moment)
    of_ancestor = (start <= node.start) & (node.stop <= stop) & (len(state.fraction) == 0)
    if of_ancestor & (split.n_present < 2) & (node.action == REGROW):
        return  # One bin had all of its rows, so the feature cannot split these.
    if of_ancestor & (len(state.moment) == 0) & (stop - start < 2 * len(own.entries)):
        _add_rows(cells, Run(rows[start : node.start], state.weight, state.moment), -1.0, histogram.table)
        _add_rows(cells, Run(rows[node.stop : stop], state.weight, state.moment), -1.0, histogram.table)
        split.n_present = _drop_empty(histogram.table, histogram.present[: split.n_present])
    else:
        split.n_present = _count_afresh(cells, own, histogram, split.n_present, scratch.keys, scratch.cursor)
    split.counted_start, split.counted_stop = node.start, node.stop


@inline_kernel
def _add_rows(cells: Bytes | Ints, rows: Run, sign: float, table: Floats) -> None:
    """A code of -1 indexes the last bin."""
    entries = rows.entries
    if len(rows.moment):
        for index in range(len(entries)):
            row = row_of(entries[index])
            table[cells[row], 0] += rows.weight[row] if len(rows.weight) else 1.0
            table[cells[row], 1] += rows.moment[row]
    elif len(rows.weight):
        for index in range(len(entries)):
            row = row_of(entries[index])
            table[cells[row], class_of(entries[index])] += sign * rows.weight[row]
    else:
        for index in range(len(entries)):
            table[cells[row_of(entries[index])], class_of(entries[index])] += sign


@inline_kernel
def _drop_empty(table: Floats, present: Ints) -> int:
    n_present = 0
    for cell in present:
        has_rows = False
        for column in range(table.shape[1]):
            has_rows |= table[unsigned(cell), column] > 0.0
        present[n_present] = cell
        n_present += has_rows
    return n_present


@inline_kernel
def _count_afresh(
    cells: Bytes | Ints, rows: Run, histogram: Histogram, n_stale: int, keys: Floats, stack: Longs
) -> int:
    table, present, seen = histogram.table, histogram.present, histogram.seen
    entries, width = rows.entries, table.shape[1]
    for index in range(n_stale):
        clear(table[unsigned(present[index])])
    _add_rows(cells, rows, 1.0, table)
    if len(seen) * width <= 2 * len(entries):
        for cell in range(len(seen)):
            present[cell] = cell
        return _drop_empty(table, present)
    n_present = 0
    for entry in entries:
        seen[cells[row_of(entry)]] = 1
    if len(seen) <= 12 * len(entries):
        for cell in range(len(seen)):
            present[n_present] = cell
            n_present += int(seen[cell])
            seen[cell] = 0
        return n_present
    for entry in entries:  # Few rows among many bins: going through all the bins would cost more.
        cell = cells[row_of(entry)]
        keys[n_present] = present[n_present] = cell if cell >= 0 else len(seen) - 1
        n_present += int(seen[cell])
        seen[cell] = 0
    sort_by_key(keys[:n_present], present, stack)
    return n_present


@inline_kernel
def as_run(table: Floats, order: Ints, keys: Floats, regression: bool, scratch: Scratch) -> Run:
    """These bins as entries, so that they are cut like an attribute list.

    A bin has an entry for each of its classes, or just one with a weight and a moment where that says it all.
    Bins with equal `keys` share a rank. Without keys, a bin is its own rank.
    """
    entries, weight, moment = scratch.buffer, scratch.cell_weight, scratch.cell_moment
    n_entries = rank = 0
    for index in range(len(order)):
        cell = unsigned(order[index])
        if not len(keys):
            rank = cell
        elif index and keys[index] != keys[index - 1]:
            rank = index
        if table.shape[1] == 2:
            entries[index], n_entries = entry_of(rank, 0, index), index + 1
            weight[index], moment[index] = table[cell, 0] + (0.0 if regression else table[cell, 1]), table[cell, 1]
            continue
        for label in range(table.shape[1]):
            at = unsigned(n_entries)
            entries[at], weight[at] = entry_of(rank, label, n_entries), table[cell, label]
            n_entries += table[cell, label] > 0.0
    return Run(entries[:n_entries], weight, moment)


@inner_kernel
def sort_by_key(keys: Floats, items: Ints, stack: Longs) -> None:
    """Sort both arrays in place, without allocating: a three-way quicksort, since keys often repeat."""
    low, high, n_stacked = 0, len(keys), 0
    while True:
        while high - low > _SHORT_SORT:
            pivot = keys[low + (low * 40503 + high * 2654435761 >> 8) % (high - low)]
            less = _move_to_front(keys, items, low, high, pivot, False)
            more = _move_to_front(keys, items, less, high, pivot, True)
            if less - low < high - more:  # The longer part waits, so the stack stays short.
                stack[n_stacked], stack[n_stacked + 1], high = more, high, less
            else:
                stack[n_stacked], stack[n_stacked + 1], low = low, less, more
            n_stacked += 2
        for index in range(low + 1, high):
            key, item, place = keys[index], items[index], index
            while place > low and keys[place - 1] > key:
                keys[place], items[place] = keys[place - 1], items[place - 1]
                place -= 1
            keys[place], items[place] = key, item
        if not n_stacked:
            return
        n_stacked -= 2
        low, high = stack[n_stacked], stack[n_stacked + 1]


@inline_kernel
def _move_to_front(keys: Floats, items: Ints, low: int, high: int, pivot: float, or_equal: bool) -> int:
    """Put the keys below the pivot first, without a branch to mispredict. Returns where they end."""
    keys, items, end = keys[low:high], items[low:high], 0
    for index in range(len(keys)):
        key, item = keys[index], items[index]
        keys[index], items[index] = keys[end], items[end]
        keys[end], items[end] = key, item
        end += not key > pivot if or_equal else key < pivot
    return low + end
