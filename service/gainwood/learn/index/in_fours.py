"""Counts a large node's rows for four binned features in one pass.

An entry is then unpacked once for all four, and an addition to one bin need not wait for the one before it.
"""

from gainwood.compiling.spans import span
from gainwood.kernels import Bytes, Floats, Longs, inline_kernel, inner_kernel, unsigned
from gainwood.learn.index.entries import class_of, row_of
from gainwood.learn.index.histograms import can_subtract, clear_bins, histogram_of, is_constant
from gainwood.learn.state import BINNED, Data, NodeState


@inner_kernel
def count_in_fours(data: Data, state: NodeState, rows: Longs, offered: Longs, four: Longs) -> None:
    """Marks the features that it has `counted`. Those that it leaves are counted one by one, as they are searched."""
    node = state.node[0]
    for subtracts in range(2):
        n_found = start = stop = 0
        for index in offered:
            split = state.splits[unsigned(index)]
            if data.features[unsigned(index)].storage != BINNED or is_constant(state, split):
                continue
            if not n_found:
                start, stop = split.counted_start, split.counted_stop
            is_alike = not subtracts or (split.counted_start == start and split.counted_stop == stop)
            four[n_found] = index
            n_found += is_alike and can_subtract(state, split) == subtracts
            if n_found < len(four):
                continue
            for member in four:
                state.splits[member].counted, n_found = True, 0
                if not subtracts:
                    clear_bins(histogram_of(state, data.features[member]), state.splits[member].n_present)
            if subtracts:
                _add_rows(data, state, span(rows, start, node.start), -1.0, four)
                _add_rows(data, state, span(rows, node.stop, stop), -1.0, four)
            else:
                _add_rows(data, state, span(rows, node.start, node.stop), 1.0, four)


@inner_kernel
def _add_rows(data: Data, state: NodeState, entries: Longs, sign: float, four: Longs) -> None:
    first, second = _bins_of(data, state, four[0]), _bins_of(data, state, four[1])
    third, fourth = _bins_of(data, state, four[2]), _bins_of(data, state, four[3])
    for position in range(len(entries)):
        row, column = row_of(entries[position]), class_of(entries[position])
        amount = sign * state.weight[row] if len(state.weight) else sign
        _add(first, row, column, amount)
        _add(second, row, column, amount)
        _add(third, row, column, amount)
        _add(fourth, row, column, amount)
    for position in range(len(entries) if len(state.moment) else 0):
        row, column = row_of(entries[position]), class_of(entries[position]) + 1
        amount = state.moment[row]
        _add(first, row, column, amount)
        _add(second, row, column, amount)
        _add(third, row, column, amount)
        _add(fourth, row, column, amount)


@inline_kernel
def _bins_of(data: Data, state: NodeState, index: int) -> tuple[Bytes, Floats]:
    feature = data.features[unsigned(index)]
    return data.bins[unsigned(feature.place)], histogram_of(state, feature).table


@inline_kernel
def _add(bins: tuple[Bytes, Floats], row: int, column: int, amount: float) -> None:
    cells, table = bins
    table[cells[row], column] += amount
