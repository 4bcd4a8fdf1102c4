"""Rows to answers. One predictor serves all three algorithms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gainwood.errors import Notice, UncertainValue
from gainwood.kernels import Flags, Floats, Ints, Longs, inline_kernel, kernel, signed, unsigned
from gainwood.tables.spec import MISSING, UNSEEN, Label
from gainwood.tables.table import Table
from gainwood.threads import share_out
from gainwood.tree.model import Tree, decide
from gainwood.tree.nodes import BLEND, CATEGORIES, LEAF, PRESENCE, STOP, THRESHOLD, Nodes

MOST_ROWS_NAMED = 100  # In one warning.
_BLOCK_ROWS = 2_048
_CELLS_IN_A_CACHE_LINE = 8
_BUSY_SHARE = 0.03  # Of the rows, that test a column.
_NO_SLOTS = np.empty(0, np.int32)
_ROWS_FOR_A_THREAD = 2**17
_MOST_THREADS = 2  # Reading the cells soon takes all the memory's speed.
_DOUBTS = (("missing_value", "is missing"), ("unseen_category", "has a value that training never saw"))


@dataclass(frozen=True, eq=False)
class Predictions:
    """A row's answer is that of its node, unless it is one of the few that C4.5 blended."""

    tree: Tree
    node_ids: Ints  # The node that decided each row; for a blended row, the fork.
    blended_rows: Longs
    blended_answers: Floats
    warnings: list[Notice]

    @cached_property
    def answers(self) -> Floats:
        """Probabilities, shape (n_rows, n_classes), or for regression values, shape (n_rows, 1)."""
        answers = self.tree.nodes.answer.take(self.node_ids, axis=0)
        answers[self.blended_rows] = self.blended_answers
        return answers

    @cached_property
    def decisions(self) -> Ints:
        """Each row's index into the tree's classes."""
        decisions = self.tree.decisions.take(self.node_ids)
        if len(self.blended_rows):
            decisions[self.blended_rows] = decide(self.blended_answers, self.tree.cost_matrix)
        return decisions

    def labels(self) -> list[Label]:
        classes = self.tree.classes
        return [classes[index] for index in self.decisions.tolist()] if classes else self.answers[:, 0].tolist()


def predict(tree: Tree, rows: Table, *, strict: bool = False) -> Predictions:
    """`rows` is encoded through the tree's columns, in their order."""
    node_ids, doubtful = reach(tree.nodes, tree.slots, rows.numbers, rows.codes)
    if not len(doubtful):
        return Predictions(tree, node_ids, doubtful, tree.nodes.answer[:0], [])
    answers, counts, named = follow_all(tree.nodes, tree.slots, rows.numbers, rows.codes, doubtful)
    warnings = []
    for feature, doubt in zip(*np.nonzero(counts), strict=True):
        (code, trouble), column, count = (_DOUBTS[doubt], tree.columns[feature].name, int(counts[feature, doubt]))
        first_rows = named[feature, doubt, :count].tolist()
        others = f" and {count - 1} more" if count > 1 else ""
        detail = f"Column '{column}' {trouble} in row {first_rows[0]}{others}, where the tree tests it."
        if strict:
            advice = "Send a known value, or leave out `strict` to get an answer with a warning."
            raise UncertainValue(f"{detail} {advice}", column=column, row=first_rows[0])
        warnings.append(Notice(code, detail, column, first_rows, count))
    blended = tree.nodes.missing_branch[node_ids[doubtful]] == BLEND  # Or stopped there, with the same answer.
    return Predictions(tree, node_ids, doubtful[blended], answers[blended], warnings)


def reach(nodes: Nodes, slots: Ints, numbers: Floats, codes: Ints) -> tuple[Ints, Longs]:
    """The node at which each row ends or forks, and the rows that met a missing or unseen value."""
    n_rows = numbers.shape[1]
    node_ids, doubtful = np.empty(n_rows, np.int32), np.empty(n_rows, np.bool_)
    if n_rows <= _ROWS_FOR_A_THREAD:
        _descend(nodes, slots, numbers, codes, _NO_SLOTS, 0, n_rows, node_ids, doubtful)
    else:
        cuts = nodes.test == THRESHOLD
        busy = slots[np.bincount(nodes.feature[cuts], nodes.weight[cuts], len(slots)) > _BUSY_SHARE * nodes.weight[0]]

        def descend(_thread: int, start: int) -> None:
            stop = min(start + _ROWS_FOR_A_THREAD, n_rows)
            _descend(nodes, slots, numbers, codes, busy, start, stop, node_ids, doubtful)

        share_out(descend, range(0, n_rows, _ROWS_FOR_A_THREAD), _MOST_THREADS)
    return node_ids, doubtful.nonzero()[0]


@inline_kernel
def cell_at(nodes: Nodes, node: int, slots: Ints, numbers: Floats, codes: Ints, row: int) -> float:
    """The cell that a node tests: a number or a category's code, and NaN if it is missing."""
    slot = unsigned(slots[unsigned(nodes.feature[node])])
    if nodes.test[node] != CATEGORIES:
        return numbers[slot, row]  # type: ignore[no-any-return]
    return np.nan if codes[slot, row] == MISSING else float(codes[slot, row])


@inline_kernel
def branch_of(nodes: Nodes, node: int, cell: float) -> int:
    """The branch that a cell takes at an inner node, or STOP or BLEND."""
    if np.isnan(cell):
        return int(nodes.missing_branch[node])
    if nodes.test[node] == PRESENCE:
        return 0
    if nodes.test[node] != CATEGORIES:
        return 1 if cell > nodes.threshold[node] else 0
    low, end = int(nodes.category_start[node]), int(nodes.category_start[node + 1])
    length = end - low
    while length > 1:
        half = length >> 1
        low += half if nodes.category_code[low + half] <= cell else 0
        length -= half
    listed = low < end and nodes.category_code[low] == cell
    return int(nodes.category_branch[low] if listed else nodes.unseen_branch[node])


@kernel
def _descend(
    nodes: Nodes,
    slots: Ints,
    numbers: Floats,
    codes: Ints,
    busy: Ints,
    start: int,
    stop: int,
    node_ids: Ints,
    doubtful: Flags,
) -> float:
    """A block of rows goes down a level at a time, so that the processor works on many at once and guesses no path.

    The `busy` slots are first read in order, which brings them into the cache several times as fast. The sum of
    what was read is returned only so that the compiler keeps the reads.
    """
    moving, read = np.empty(min(_BLOCK_ROWS, stop - start), np.uint32), 0.0
    for first in range(start, stop, _BLOCK_ROWS):
        n_moving = min(_BLOCK_ROWS, stop - first)
        for slot in busy:
            for cell in numbers[slot, first : first + n_moving : _CELLS_IN_A_CACHE_LINE]:
                read += cell
        for index in range(n_moving):
            moving[index], node_ids[first + index], doubtful[first + index] = first + index, 0, False
        while n_moving and nodes.test[0] != LEAF:
            n_left = 0
            for index in range(n_moving):
                row = moving[index]
                node, cell = unsigned(node_ids[row]), np.nan
                if nodes.test[node] == THRESHOLD:
                    cell = cell_at(nodes, node, slots, numbers, codes, row)
                branch = signed(cell > nodes.threshold[node])
                if np.isnan(cell):  # Anything but a known number at a threshold.
                    cell = cell_at(nodes, node, slots, numbers, codes, row)
                    branch = branch_of(nodes, node, cell)
                    doubtful[row] |= np.isnan(cell) or (nodes.test[node] == CATEGORIES and cell == UNSEEN)
                    if branch < 0:
                        continue
                node_ids[row] = child = nodes.children[unsigned(nodes.child_start[node] + branch)]
                moving[unsigned(n_left)] = row
                n_left += nodes.test[unsigned(child)] != LEAF
            n_moving = n_left
    return read


@kernel
def follow_all(nodes: Nodes, slots: Ints, numbers: Floats, codes: Ints, rows: Longs) -> tuple[Floats, Longs, Longs]:
    """Follow every branch that these rows take.

    Returns their answers, and by feature and doubt the number of rows that met it and the first of them.
    """
    answers = np.zeros((len(rows), nodes.answer.shape[1]))
    counts = np.zeros((len(slots), 2), np.int64)
    counted_row = np.zeros((len(slots), 2), np.int64)  # Plus 1, so that a row counts once.
    named = np.empty((len(slots), 2, MOST_ROWS_NAMED), np.int64)
    pending, shares = np.empty(len(nodes.test), np.int64), np.empty(len(nodes.test))
    for index, row in enumerate(rows):
        pending[0], shares[0], n_pending = 0, 1.0, 1
        while n_pending:
            n_pending -= 1
            node, share, branch = pending[n_pending], shares[n_pending], STOP
            if nodes.test[node] != LEAF:
                cell = cell_at(nodes, node, slots, numbers, codes, row)
                branch = branch_of(nodes, node, cell)
                unseen = nodes.test[node] == CATEGORIES and cell == UNSEEN
                feature, doubt = nodes.feature[node], int(unseen)
                if (unseen or np.isnan(cell)) and counted_row[feature, doubt] != row + 1:
                    if counts[feature, doubt] < MOST_ROWS_NAMED:
                        named[feature, doubt, counts[feature, doubt]] = row
                    counts[feature, doubt] += 1
                    counted_row[feature, doubt] = row + 1
            if branch == STOP:
                for column in range(answers.shape[1]):
                    answers[index, column] += share * nodes.answer[node, column]
            elif branch == BLEND:
                for child in nodes.children[nodes.child_start[node] : nodes.child_start[node + 1]]:
                    pending[n_pending], shares[n_pending] = (child, share * nodes.weight[child] / nodes.weight[node])
                    n_pending += 1
            else:
                pending[n_pending], shares[n_pending] = (nodes.children[nodes.child_start[node] + branch], share)
                n_pending += 1
    return answers, counts, named
