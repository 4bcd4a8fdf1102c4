"""Hands a node's entries to its children, keeping every list in its sorted order."""

import numpy as np

from gainwood.compiling.spans import span
from gainwood.kernels import Bytes, Ints, Longs, inline_kernel, inner_kernel, lean_kernel, signed
from gainwood.learn.index.entries import MISSING_RANK, rank_of, row_of
from gainwood.learn.index.histograms import histogram_of
from gainwood.learn.index.short_lists import list_of
from gainwood.learn.state import BINNED, Data, NodeState, OutputBuffers, Rules, Scratch
from gainwood.learn.sums import on_grid


@inner_kernel
def route(data: Data, state: NodeState, lists: Longs, index: int) -> None:
    """Mark each row with its part under a final split, and find where each part will start.

    The parts are the branches and then, if there are any, the rows to blend.
    """
    node, feature, split, part_start = state.node[0], data.features[index], state.splits[index], state.part_start
    missing_part = split.missing_branch if split.missing_branch >= 0 else split.n_branches
    entries = list_of(state, lists, feature) if split.listed else span(lists[0], node.start, node.stop)
    side, n_below = histogram_of(state, feature).side, split.position
    side[-1] = missing_part
    for part in range(node.n_parts + 1):
        part_start[part] = 0
    if node.n_parts == 2 and (split.listed or (feature.storage == BINNED and not node.spilled)):
        if split.listed:
            n_right = _mark_by_position(entries, n_below, missing_part, state.goes_right)
        else:
            n_right = _mark_by_bin(entries, data.bins[feature.place], side, state.goes_right)
        part_start[1], part_start[2] = len(entries) - n_right, len(entries)
        return
    storage, place, slot = feature.storage, feature.place, feature.slot
    for position in range(len(entries)):
        row = row_of(entries[position])
        if split.listed:
            part = _part_at(entries, position, n_below, missing_part)
        else:
            part = signed(side[data.bins[place, row]] if storage == BINNED else side[data.codes[slot, row]])
        state.part[row] = part
        part_start[part + 1] += 1
        if node.n_parts == 2:
            _mark(state.goes_right, row, part)
    for part in range(node.n_parts):
        part_start[part + 1] += part_start[part]


@inline_kernel
def _part_at(entries: Longs, position: int, n_below: int, missing_part: int) -> int:
    return missing_part if rank_of(entries[position]) == MISSING_RANK else int(position >= n_below)


@inline_kernel
def _mark(goes_right: Longs, row: int, part: int) -> None:
    goes_right[row >> 6] = goes_right[row >> 6] & ~(signed(1) << (row & 63)) | part << (row & 63)


@inline_kernel
def _mark_by_position(entries: Longs, n_below: int, missing_part: int, goes_right: Longs) -> int:
    n_right = 0
    for position in range(len(entries)):
        part = _part_at(entries, position, n_below, missing_part)
        _mark(goes_right, row_of(entries[position]), part)
        n_right += part
    return n_right


@inline_kernel
def _mark_by_bin(rows: Longs, cells: Bytes, side: Ints, goes_right: Longs) -> int:
    """Outside the spill rows ascend, so a word is written whole and need not be read. Other nodes' bits are unused."""
    n_right = word = at = signed(0)
    for position in range(len(rows)):
        row = row_of(rows[position])
        part = signed(side[cells[row]])
        goes_right[row >> 6] = word = word * (row >> 6 == at) | part << (row & 63)
        n_right, at = n_right + part, row >> 6
    return n_right


@inner_kernel
def partition(state: NodeState, scratch: Scratch, lists: Longs, first: int, end: int) -> None:
    """Sort the node's run of the lists from `first` to `end` by part, stably."""
    start, stop, n_parts = state.node[0].start, state.node[0].stop, state.node[0].n_parts
    for index in range(first, end):
        entries = span(lists[index], start, stop)
        if n_parts == 2:
            partition_in_two(entries, state.goes_right, scratch.buffer)
        else:
            _partition_in_many(entries, state.part, state.part_start[:n_parts], scratch)


@lean_kernel
def partition_in_two(entries: Longs, goes_right: Longs, buffer: Longs) -> None:
    """Write each entry to both sides and move on in one, which leaves no branch to mispredict.

    rows 4 9 2 7, of which 9 and 7 go right  ->  4 2 | 9 7
    """
    n_left = n_right = np.uint64(0)
    for index in range(len(entries)):
        entry = entries[index]
        right = np.uint64(goes_right[row_of(entry) >> 6] >> (entry & 63) & 1)
        entries[n_left] = buffer[n_right] = entry
        n_left += np.uint64(1) - right
        n_right += right
    _copy(buffer, span(entries, int(n_left), len(entries)))


@inline_kernel
def _partition_in_many(entries: Longs, part: Ints, part_start: Longs, scratch: Scratch) -> None:
    cursor = scratch.cursor[: len(part_start)]
    _copy(part_start, cursor)
    for entry in entries:
        own = part[row_of(entry)]
        scratch.buffer[cursor[own]] = entry
        cursor[own] += 1
    _copy(scratch.buffer, entries)


@inline_kernel
def _copy(source: Longs, target: Longs) -> None:
    for index in range(len(target)):
        target[index] = source[index]


@inner_kernel
def take_share(rules: Rules, data: Data, state: NodeState, output: OutputBuffers, buffer: Longs) -> None:
    """Merge the rows that the node's parent could not place into the node's lists, at a part of their weight."""
    node = state.node[0]
    lists, held = (output.spill, output.spill_held) if node.spilled else (data.lists, data.held)
    finest = min(rules.grid, 2.0**-30)  # On the weights' grid, a weight's share is that of as many single rows.
    for position in range(node.missing_start, node.missing_stop):
        row = row_of(lists[0, position])
        state.fraction[row] = max(on_grid(held[position] * node.share, finest), finest)
        state.weight[row] = max(on_grid(data.weight[row] * state.fraction[row], rules.grid), rules.grid)
    size = node.stop - node.start + node.missing_stop - node.missing_start
    start = node.missing_stop - size if node.overwrites_parent else node.spill_top
    for index in range(len(lists)):
        _merge(lists[index, node.start : node.stop], lists[index, node.missing_start : node.missing_stop], buffer)
        _copy(buffer, output.spill[index, start : start + size])
    node.start, node.stop, node.spilled = start, start + size, True
    node.spill_top = max(node.spill_top, node.stop)


@inline_kernel
def _merge(first: Longs, second: Longs, merged: Longs) -> None:
    at_first = at_second = 0
    while at_first < len(first) and at_second < len(second):
        from_first = first[at_first] <= second[at_second]
        merged[at_first + at_second] = min(first[at_first], second[at_second])
        at_first += from_first
        at_second += not from_first
    rest = first[at_first:] if at_first < len(first) else second[at_second:]
    _copy(rest, merged[at_first + at_second : len(first) + len(second)])
