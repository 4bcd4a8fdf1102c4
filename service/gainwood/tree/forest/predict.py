"""Rows to a forest's answers: the mean of its members'."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gainwood.errors import Notice
from gainwood.kernels import Floats, Ints, Longs, kernel, unsigned
from gainwood.tables.spec import Label
from gainwood.tables.table import Table
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.descent import NO_DOUBT, doubt_at
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree, decide
from gainwood.tree.nodes import LEAF, Nodes
from gainwood.tree.predict import DOUBTS, MOST_ROWS_NAMED, Predictions, labels_of, predict, warnings_of


@dataclass(eq=False)
class ForestPredictions:
    """As a tree's `Predictions`, but no one node decides a row."""

    forest: Forest
    answers: Floats
    warnings: list[Notice]
    node_ids: None = None

    @cached_property
    def decisions(self) -> Ints:
        return decide(self.answers, self.forest.cost_matrix)

    def labels(self) -> list[Label]:
        return labels_of(self.forest, self.decisions) if self.forest.classes else self.answers[:, 0].tolist()


def predict_model(model: Tree | Forest, rows: Table, *, strict: bool = False) -> Predictions | ForestPredictions:
    """`rows` is encoded through the model's columns, in their order."""
    if isinstance(model, Tree):
        return predict(model, rows, strict=strict)
    return predict_forest(model, rows, strict=strict)


def predict_forest(forest: Forest, rows: Table, *, strict: bool = False) -> ForestPredictions:
    cells = forest.slots, rows.numbers, rows.codes, forest.usual_ranges
    answers, counts, named = _walk_members(forest.nodes, forest.roots, *cells)
    return ForestPredictions(forest, answers, warnings_of(forest, counts, named, strict=strict))


@kernel
def _walk_members(
    nodes: Nodes, roots: Ints, slots: Ints, numbers: Floats, codes: Ints, ranges: Floats
) -> tuple[Floats, Longs, Longs]:
    answers = np.zeros((numbers.shape[1], nodes.answer.shape[1]))
    counts = np.zeros((len(slots), len(DOUBTS)), np.int64)
    counted_row = np.zeros((len(slots), len(DOUBTS)), np.int64)
    named = np.empty((len(slots), len(DOUBTS), MOST_ROWS_NAMED), np.int64)
    for row in range(len(answers)):
        for root in roots[:-1]:
            node = unsigned(root)
            while nodes.test[node] != LEAF:
                cell = cell_at(nodes, node, slots, numbers, codes, row)
                feature, doubt = nodes.feature[node], doubt_at(nodes, node, cell, ranges)
                if doubt != NO_DOUBT and counted_row[feature, doubt] != row + 1:
                    if counts[feature, doubt] < MOST_ROWS_NAMED:
                        named[feature, doubt, counts[feature, doubt]] = row
                    counts[feature, doubt] += 1
                    counted_row[feature, doubt] = row + 1
                branch = branch_of(nodes, node, cell)
                if branch < 0:
                    break
                node = unsigned(nodes.children[nodes.child_start[node] + branch])
            for column in range(answers.shape[1]):
                answers[row, column] += nodes.answer[node, column]
        for column in range(answers.shape[1]):
            answers[row, column] /= len(roots) - 1
    return answers, counts, named
