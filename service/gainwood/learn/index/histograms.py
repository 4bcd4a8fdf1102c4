"""Features with few values are not kept in sorted lists: a node counts its rows by value, which is as exact."""

from typing import NamedTuple

from gainwood.compiling.spans import span
from gainwood.kernels import Bytes, Floats, Ints, Longs, inline_kernel, inner_kernel, unsigned
from gainwood.learn.grow.node_plan import REGROW
from gainwood.learn.index.entries import Run, class_of, entry_of, row_of
from gainwood.learn.state import Feature, NodeState, Scoring, Scratch, Split
from gainwood.learn.sums import classes_in, clear, weight_of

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
    table, present = span(state.table, first, end), span(state.present, first, end)
    return Histogram(table, present, span(state.seen, first, end), span(state.side, first, end))


@inline_kernel
def _are_of_ancestor(state: NodeState, split: Split) -> bool:
    """Whether a feature's bins still have the sums of an ancestor. With blending, runs are reused and cannot tell."""
    node = state.node[0]
    return (split.counted_start <= node.start) & (node.stop <= split.counted_stop) & (len(state.fraction) == 0)


@inline_kernel
def is_constant(state: NodeState, split: Split) -> bool:
    """Whether one bin had all the rows of an ancestor, so that there is nothing to search."""
    return _are_of_ancestor(state, split) & (split.n_present < 2) & (state.node[0].action == REGROW)


@inline_kernel
def can_subtract(state: NodeState, split: Split) -> bool:
    """Sums are exact, so an ancestor's other rows can be taken out, if they are fewer. Moments are a node's own."""
    are_fewer = split.counted_stop - split.counted_start < 2 * (state.node[0].stop - state.node[0].start)
    return _are_of_ancestor(state, split) & are_fewer & (len(state.moment) == 0)


@inline_kernel
def clear_bins(histogram: Histogram, n_present: int) -> None:
    for index in range(n_present):
        clear(histogram.table[unsigned(histogram.present[index])])


@inner_kernel
def fill_histogram(
    cells: Bytes | Ints, rows: Longs, state: NodeState, feature: Feature, split: Split, scratch: Scratch
) -> None:
    """Sum the node's rows by bin, unless they are `counted`, and list the bins that have any."""
    node, histogram, weight, moment = state.node[0], histogram_of(state, feature), state.weight, state.moment
    if can_subtract(state, split):
        if not split.counted:
            _add_rows(cells, Run(span(rows, split.counted_start, node.start), weight, moment), -1.0, histogram.table)
            _add_rows(cells, Run(span(rows, node.stop, split.counted_stop), weight, moment), -1.0, histogram.table)
        split.n_present = _drop_empty(histogram.table, span(histogram.present, 0, split.n_present), state.classes)
    else:
        own = span(rows, node.start, node.stop)
        if not split.counted:
            clear_bins(histogram, split.n_present)
            _add_rows(cells, Run(own, weight, moment), 1.0, histogram.table)
        split.n_present = _list_present(cells, own, histogram, state.classes, scratch)
    split.counted, split.counted_start, split.counted_stop = False, node.start, node.stop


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
def _drop_empty(table: Floats, present: Ints, classes: Longs) -> int:
    n_present = 0
    for cell in present:
        sums, has_rows = table[unsigned(cell)], False
        if len(sums) == 2:
            has_rows = max(sums[0], sums[1]) > 0.0
        else:
            for label in classes_in(classes):
                has_rows |= sums[unsigned(label)] > 0.0
        present[unsigned(n_present)] = cell
        n_present += has_rows
    return n_present


@inline_kernel
def _list_present(cells: Bytes | Ints, entries: Longs, histogram: Histogram, classes: Longs, scratch: Scratch) -> int:
    table, present, seen, keys = histogram.table, histogram.present, histogram.seen, scratch.keys
    if len(seen) * classes[0] <= 2 * len(entries):
        for cell in range(len(seen)):
            present[cell] = cell
        return _drop_empty(table, present, classes)
    n_present = 0
    for entry in entries:
        seen[cells[row_of(entry)]] = 1
    if len(seen) <= 12 * len(entries):
        for cell in range(len(seen)):
            present[unsigned(n_present)] = cell
            n_present += int(seen[cell])
            seen[cell] = 0
        return n_present
    for entry in entries:  # Few rows among many bins: going through all the bins would cost more.
        cell = cells[row_of(entry)]
        keys[n_present] = present[n_present] = cell if cell >= 0 else len(seen) - 1
        n_present += int(seen[cell])
        seen[cell] = 0
    sort_by_key(span(keys, 0, n_present), present, scratch.cursor)
    return n_present


@inline_kernel
def as_run(scoring: Scoring, table: Floats, order: Ints, keys: Floats, scratch: Scratch) -> Run:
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
            weight[index], moment[index] = weight_of(scoring, table[cell]), table[cell, 1]
            continue
        for label in classes_in(scoring.classes):
            at, amount = unsigned(n_entries), table[cell, unsigned(label)]
            entries[at], weight[at] = entry_of(rank, label, n_entries), amount
            n_entries += amount > 0.0
    return Run(span(entries, 0, n_entries), weight, moment)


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
            key, item, place = keys[unsigned(index)], items[unsigned(index)], index
            while place > low and keys[unsigned(place - 1)] > key:
                before = unsigned(place - 1)
                keys[unsigned(place)], items[unsigned(place)] = keys[before], items[before]
                place -= 1
            keys[unsigned(place)], items[unsigned(place)] = key, item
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
