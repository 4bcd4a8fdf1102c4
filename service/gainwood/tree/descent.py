"""The way of rows down a tree, as far as each takes one branch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import (
    Flags,
    Floats,
    Ints,
    Longs,
    inline_kernel,
    inner_kernel,
    kernel,
    lean_kernel,
    signed,
    step_kernel,
    unsigned,
)
from gainwood.tables.spec import MISSING, UNSEEN
from gainwood.threads import share_out
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.nodes import CATEGORIES, LEAF, THRESHOLD, Nodes

Rows = NDArray[np.uint16]  # Counted from the start of their block.

NO_DOUBT, IS_MISSING, IS_UNSEEN, IS_OUT_OF_RANGE = -1, 0, 1, 2

BLOCK_ROWS = 2**13
_FEWEST_ROWS_TOGETHER = 3
_CELLS_IN_A_CACHE_LINE = 8
_BITS_IN_A_WORD = 63
_BUSY_SHARE = 0.03  # Of the rows, that test a column.
_ROWS_FOR_A_THREAD = 2**16
_MOST_THREADS = 2  # Reading the cells soon takes all the memory's speed.
_NO_SLOTS, _NO_ROWS = np.empty(0, np.int32), np.empty(0, np.int64)


class Block(NamedTuple):
    slots: Ints
    numbers: Floats
    codes: Ints
    ranges: Floats
    first: int
    node_ids: Ints
    doubtful: Flags


def reach(nodes: Nodes, slots: Ints, numbers: Floats, codes: Ints, ranges: Floats | None = None) -> tuple[Ints, Longs]:
    """The node at which each row ends or forks, and the rows that met a doubtful value.

    `ranges` has the lowest and the highest number that raises no doubt, shape (n_columns, 2).
    """
    ranges = np.tile([-np.inf, np.inf], (len(slots), 1)) if ranges is None else ranges
    n_rows = numbers.shape[1]
    node_ids, doubtful = np.empty(n_rows, np.int32), np.zeros(n_rows, np.bool_)
    if n_rows == 1:
        in_doubt = _descend_alone(nodes, slots, numbers, codes, ranges, node_ids, doubtful)
        return node_ids, doubtful.nonzero()[0] if in_doubt else _NO_ROWS
    if n_rows <= _ROWS_FOR_A_THREAD:
        _descend(nodes, slots, numbers, codes, ranges, _NO_SLOTS, 0, n_rows, node_ids, doubtful)
    else:
        cuts = nodes.test == THRESHOLD
        busy = slots[np.bincount(nodes.feature[cuts], nodes.weight[cuts], len(slots)) > _BUSY_SHARE * nodes.weight[0]]

        def descend(_thread: int, start: int) -> None:
            stop = min(start + _ROWS_FOR_A_THREAD, n_rows)
            _descend(nodes, slots, numbers, codes, ranges, busy, start, stop, node_ids, doubtful)

        share_out(descend, range(0, n_rows, _ROWS_FOR_A_THREAD), _MOST_THREADS)
    return node_ids, doubtful.nonzero()[0]


@inline_kernel
def doubt_at(nodes: Nodes, node: int, cell: float, ranges: Floats) -> int:
    if np.isnan(cell):
        return IS_MISSING
    if nodes.test[node] == CATEGORIES:
        return IS_UNSEEN if cell == UNSEEN else NO_DOUBT
    feature = unsigned(nodes.feature[node])
    return IS_OUT_OF_RANGE if (cell < ranges[feature, 0]) | (cell > ranges[feature, 1]) else NO_DOUBT


@lean_kernel
def _descend_alone(
    nodes: Nodes, slots: Ints, numbers: Floats, codes: Ints, ranges: Floats, node_ids: Ints, doubtful: Flags
) -> bool:
    """For one row the call is most of the cost, and that of a lean kernel is less. Says if the row is doubtful."""
    _walk(nodes, unsigned(0), Block(slots, numbers, codes, ranges, signed(0), node_ids, doubtful), signed(0))
    return bool(doubtful[0])


@kernel
def _descend(
    nodes: Nodes,
    slots: Ints,
    numbers: Floats,
    codes: Ints,
    ranges: Floats,
    busy: Ints,
    start: int,
    stop: int,
    node_ids: Ints,
    doubtful: Flags,
) -> float:
    """Each node divides all of a block's rows that reach it, from one list into the other, so no path is guessed.

    The `busy` slots are first read in order, which brings them into the cache several times as fast. The sum of
    what was read is returned only so that the compiler keeps the reads.
    """
    most_rows, read = min(BLOCK_ROWS, stop - start), 0.0
    lists, pending = np.empty((2, most_rows), np.uint16), np.empty((most_rows + 1, 4), np.int32)
    spare = np.empty(2 * most_rows + 1, np.int32)
    for first in range(start, stop, BLOCK_ROWS):
        block = Block(slots, numbers, codes, ranges, first, node_ids[first:], doubtful[first:])
        n_rows = min(BLOCK_ROWS, stop - first)
        for slot in busy:
            for cell in numbers[slot, first : first + n_rows : _CELLS_IN_A_CACHE_LINE]:
                read += cell
        for row in range(n_rows):
            lists[0, row] = row
        descend_block(nodes, signed(0), block, n_rows, lists, pending, spare)
    return read


@inner_kernel
def descend_block(nodes: Nodes, root: int, block: Block, n_rows: int, lists: Rows, pending: Ints, spare: Ints) -> None:
    """Find the nodes of the first `n_rows` rows in `lists[0]`."""
    n_pending = _push(pending, 0, root, 0, 0, n_rows)
    while n_pending:
        n_pending -= 1
        node, side = unsigned(pending[n_pending, 0]), unsigned(pending[n_pending, 1])
        low, high = pending[n_pending, 2], pending[n_pending, 3]
        rows, divided, other = lists[side, low:high], lists[1 - side, low:high], 1 - side
        children = nodes.children[nodes.child_start[node] : nodes.child_start[node + 1]]
        if not len(children):
            for index in range(len(rows)):
                block.node_ids[rows[index]] = node
        elif len(rows) < max(_FEWEST_ROWS_TOGETHER, len(children)):
            for row in rows:
                _walk(nodes, node, block, row)
        elif nodes.test[node] == THRESHOLD or _fits_a_word(nodes, node, len(children)):
            if nodes.test[node] == THRESHOLD:
                n_left, n_right = _divide_by_threshold(nodes, node, block, rows, divided)
            else:
                n_left, n_right = _divide_by_subset(nodes, node, block, rows, divided)
            n_pending = _push(pending, n_pending, children[1], other, high - n_right, high)
            n_pending = _push(pending, n_pending, children[0], other, low, low + n_left)
        else:
            ends = spare[: len(children) + 1]
            _divide(nodes, node, block, rows, divided, ends, _routes(nodes, node, spare[len(ends) :][: 32 * len(rows)]))
            for branch, child in enumerate(children):
                n_pending = _push(pending, n_pending, child, other, low + ends[branch], low + ends[branch + 1])


@inline_kernel
def _push(pending: Ints, n_pending: int, node: int, side: int, low: int, high: int) -> int:
    """Unless the node has no rows."""
    pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2], pending[n_pending, 3] = node, side, low, high
    return n_pending + (low < high)


@inline_kernel
def _step(nodes: Nodes, node: int, block: Block, row: int) -> int:
    """The row's branch. If that is none, the row ends here."""
    cell = cell_at(nodes, node, block.slots, block.numbers, block.codes, block.first + signed(row))
    block.node_ids[row] = node
    block.doubtful[row] |= doubt_at(nodes, node, cell, block.ranges) != NO_DOUBT
    return branch_of(nodes, node, cell)


@inline_kernel
def _walk(nodes: Nodes, node: int, block: Block, row: int) -> None:
    while nodes.test[node] != LEAF:
        branch = _step(nodes, node, block, row)
        if branch < 0:
            break
        node = unsigned(nodes.children[nodes.child_start[node] + branch])
    block.node_ids[row] = node


@inline_kernel
def _divide_by_threshold(nodes: Nodes, node: int, block: Block, rows: Rows, divided: Rows) -> tuple[int, int]:
    """Fills `divided` from both ends, and says how far."""
    cells, threshold = block.numbers[block.slots[nodes.feature[node]], block.first :], nodes.threshold[node]
    lowest, highest = block.ranges[nodes.feature[node], 0], block.ranges[nodes.feature[node], 1]
    left, right = 0, len(rows) - 1
    for index in range(len(rows)):
        row = rows[index]
        branch = signed(cells[row] > threshold)
        if not (lowest <= cells[row] and cells[row] <= highest):  # Also if it is missing.
            branch = _step(nodes, node, block, row)
            if branch < 0:
                continue
        divided[unsigned(left)] = divided[unsigned(right)] = row
        left, right = left + 1 - branch, right - branch
    return left, len(rows) - 1 - right


@inline_kernel
def _fits_a_word(nodes: Nodes, node: int, n_branches: int) -> bool:
    """Whether the node divides categories in two, and each code that it lists can be one bit of an integer."""
    low, end = nodes.category_start[node], nodes.category_start[node + 1]
    return bool(n_branches == 2 and low < end and nodes.category_code[unsigned(end - 1)] < _BITS_IN_A_WORD)


@inline_kernel
def _divide_by_subset(nodes: Nodes, node: int, block: Block, rows: Rows, divided: Rows) -> tuple[int, int]:
    """As `_divide_by_threshold`."""
    codes, listed, go_right = block.codes[block.slots[nodes.feature[node]], block.first :], 0, 0
    for at in range(unsigned(nodes.category_start[node]), unsigned(nodes.category_start[node + 1])):
        listed |= 1 << signed(nodes.category_code[at])
        go_right |= signed(nodes.category_branch[at]) << signed(nodes.category_code[at])
    left, right = 0, len(rows) - 1
    for index in range(len(rows)):
        row = rows[index]
        bit = min(signed(codes[row]) & 0xFFFFFFFF, _BITS_IN_A_WORD)  # A missing or unseen code is negative.
        branch = go_right >> bit & 1
        if not listed >> bit & 1:
            branch = _step(nodes, node, block, row)
            if branch < 0:
                continue
        divided[unsigned(left)] = divided[unsigned(right)] = row
        left, right = left + 1 - branch, right - branch
    return left, len(rows) - 1 - right


@step_kernel
def _routes(nodes: Nodes, node: int, room: Ints) -> Ints:
    """The branch of each code, which saves a search. Empty if they do not fit."""
    low, end = nodes.category_start[node], nodes.category_start[node + 1]
    if low == end or nodes.category_code[end - 1] >= len(room):
        return room[:0]
    routes = room[: nodes.category_code[end - 1] + 1]
    for code in range(len(routes)):
        routes[code] = nodes.unseen_branch[node]
    for listed in range(low, end):
        routes[nodes.category_code[listed]] = nodes.category_branch[listed]
    return routes


@inline_kernel
def _divide(nodes: Nodes, node: int, block: Block, rows: Rows, divided: Rows, ends: Ints, routes: Ints) -> None:
    """A counting sort. Branch b gets `divided[ends[b] : ends[b + 1]]`."""
    for branch in range(len(ends)):
        ends[branch] = 0
    slot = block.slots[nodes.feature[node]]
    for row in rows:
        code = block.codes[slot, block.first + signed(row)] if len(routes) else MISSING
        branch = routes[code] if 0 <= code < len(routes) else _step(nodes, node, block, row)
        block.node_ids[row] = ~branch if branch >= 0 else node  # The branch, for the second pass.
        if branch >= 0:
            ends[branch] += 1
    for branch in range(1, len(ends)):
        ends[branch] += ends[branch - 1]
    for row in rows:
        branch = ~block.node_ids[row]
        if branch >= 0:
            ends[branch] -= 1
            divided[ends[branch]] = row
