"""Rows to a forest's answers: the mean of its members'."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gainwood.errors import Notice
from gainwood.kernels import Bytes, Flags, Floats, Ints, Longs, kernel, signed, unsigned
from gainwood.tables.spec import Label
from gainwood.tables.table import Table
from gainwood.threads import share_out
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.descent import NO_DOUBT, Block, descend_block, doubt_at
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF, Nodes
from gainwood.tree.predict import DOUBTS, MOST_ROWS_NAMED, Predictions, count_doubt, labels_of, predict, warnings_of

# Every member reads a block's cells, so they should stay in the cache. But each node should get several rows.
_BYTES_IN_A_BLOCK, _FEWEST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 3 * 2**18, 2**12, 2**14
_DESCENTS_WORTH_THREADS = 2**15  # Fewer also fit one block.
_MOST_THREADS = 2
_ONE_VOTE_EACH = np.empty((0, 0), np.uint8)


class Cells(NamedTuple):
    """Rows as `reach` takes them."""

    slots: Ints
    numbers: Floats
    codes: Ints
    ranges: Floats


@dataclass(eq=False)
class ForestPredictions:
    """As a tree's `Predictions`, but no one node decides a row."""

    forest: Forest
    answers: Floats
    warnings: list[Notice]
    node_ids: None = None

    @cached_property
    def decisions(self) -> Ints:
        return self.forest.decide(self.answers)

    @property
    def n_rows(self) -> int:
        return len(self.answers)

    def part(self, start: int, stop: int) -> "ForestPredictions":
        return self if not start and stop >= self.n_rows else replace(self, answers=self.answers[start:stop])

    def labels(self) -> list[Label]:
        return labels_of(self.forest, self.decisions) if self.forest.classes else self.answers[:, 0].tolist()


def predict_model(model: Tree | Forest, rows: Table, *, strict: bool = False) -> Predictions | ForestPredictions:
    """`rows` is encoded through the model's columns, in their order."""
    if isinstance(model, Tree):
        return predict(model, rows, strict=strict)
    return predict_forest(model, rows, strict=strict)


def predict_forest(forest: Forest, rows: Table, *, strict: bool = False) -> ForestPredictions:
    answers = np.zeros((rows.n_rows, forest.nodes.answer.shape[1]))
    cells = Cells(forest.slots, rows.numbers, rows.codes, forest.usual_ranges)
    doubtful = add_answers(forest.nodes, forest.roots, cells, answers, threads=_MOST_THREADS)
    answers /= forest.tree_count
    if not len(doubtful):
        return ForestPredictions(forest, answers, [])
    counts, named = _count_doubts(forest.nodes, forest.roots, forest.first_tests, *cells, doubtful)
    return ForestPredictions(forest, answers, warnings_of(forest, counts, named, strict=strict))


def add_answers(
    nodes: Nodes, roots: Ints, cells: Cells, sums: Floats, votes: Bytes = _ONE_VOTE_EACH, *, threads: int = 1
) -> Longs:
    """Add each member's answer to each row's `sums`, in the members' order. Returns the rows that met a doubt.

    `votes`, shape (n_members, n_rows), says how many times each answer is added.
    """
    n_rows = len(sums)
    doubtful = np.zeros(n_rows, np.bool_)
    if n_rows * len(roots) < _DESCENTS_WORTH_THREADS:
        _add_answers(nodes, roots, *cells, votes, 0, n_rows, sums, doubtful)
        return doubtful.nonzero()[0]
    n_fitting = _BYTES_IN_A_BLOCK * n_rows // max(cells.numbers.nbytes + cells.codes.nbytes, 1)
    most_rows = min(max(n_fitting, _FEWEST_BLOCK_ROWS), _MOST_BLOCK_ROWS)
    size = math.ceil(n_rows / (threads * math.ceil(n_rows / (threads * most_rows))))  # As many blocks for each thread.

    def add(_thread: int, start: int) -> None:
        _add_answers(nodes, roots, *cells, votes, start, min(start + size, n_rows), sums, doubtful)

    share_out(add, range(0, n_rows, size), threads)
    return doubtful.nonzero()[0]


@kernel
def _add_answers(
    nodes: Nodes,
    roots: Ints,
    slots: Ints,
    numbers: Floats,
    codes: Ints,
    ranges: Floats,
    votes: Bytes,
    start: int,
    stop: int,
    sums: Floats,
    doubtful: Flags,
) -> None:
    n_rows = stop - start
    lists, pending = np.empty((2, n_rows), np.uint16), np.empty((n_rows + 1, 4), np.int32)
    spare, node_ids, rows = np.empty(2 * n_rows + 1, np.int32), np.empty(n_rows, np.int32), np.empty(n_rows, np.uint16)
    block = Block(slots, numbers, codes, ranges, start, node_ids, doubtful[start:])
    for member in range(len(roots) - 1):
        n_answered = signed(0)
        for row in range(n_rows):
            lists[0, n_answered] = rows[n_answered] = row
            n_answered += votes[member, start + row] > 0 if len(votes) else True
        descend_block(nodes, signed(roots[member]), block, n_answered, lists, pending, spare)
        for index in range(n_answered):
            row, node = unsigned(start + rows[index]), unsigned(node_ids[rows[index]])
            for column in range(sums.shape[1]):
                sums[row, column] += (votes[member, row] if len(votes) else 1) * nodes.answer[node, column]


@kernel
def _count_doubts(
    nodes: Nodes,
    roots: Ints,
    first_tests: Longs,
    slots: Ints,
    numbers: Floats,
    codes: Ints,
    ranges: Floats,
    rows: Longs,
) -> tuple[Longs, Longs]:
    """As `follow_all` counts them. A row goes through members only until each of its doubtful cells has been tested."""
    counts = np.zeros((len(slots), len(DOUBTS)), np.int64)
    named = np.empty((len(slots), len(DOUBTS), MOST_ROWS_NAMED), np.int64)
    untested = np.full(len(slots), NO_DOUBT)
    for row in rows:
        n_untested = 0
        for test in first_tests:
            doubt = doubt_at(nodes, test, cell_at(nodes, test, slots, numbers, codes, row), ranges)
            untested[nodes.feature[test]] = doubt
            n_untested += doubt != NO_DOUBT
        for root in roots[:-1]:
            node = signed(root)
            while n_untested > 0 and nodes.test[node] != LEAF:
                feature = nodes.feature[node]
                if untested[feature] != NO_DOUBT:
                    count_doubt(counts, named, feature, untested[feature], row)
                    untested[feature], n_untested = NO_DOUBT, n_untested - 1
                branch = branch_of(nodes, node, cell_at(nodes, node, slots, numbers, codes, row))
                if branch < 0:
                    break
                node = signed(nodes.children[nodes.child_start[node] + branch])
    return counts, named
