"""Rows to answers. One predictor serves all three algorithms."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gainwood.errors import Notice, UncertainValue
from gainwood.kernels import Flags, Floats, Ints, Longs, inline_kernel, kernel
from gainwood.tables.spec import Label
from gainwood.tables.table import Table
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.descent import NO_DOUBT, doubt_at, reach
from gainwood.tree.model import Model, Tree
from gainwood.tree.nodes import BLEND, LEAF, STOP, Nodes
from gainwood.tree.refusals.rows import require_answers

MOST_ROWS_NAMED = 100  # In one warning.
DOUBTS = (  # In the order of `doubt_at`.
    ("missing_value", "is missing"),
    ("unseen_category", "has a value that training never saw"),
    ("out_of_range", "is far outside training's range of {} to {}"),
)


@dataclass(eq=False)
class Predictions:
    """A row's answer is that of its node, unless it is one of the few that C4.5 blended."""

    tree: Tree
    node_ids: Ints  # The node that decided each row; for a blended row, the fork.
    blended_rows: Longs
    blended_answers: Floats
    blended_votes: Floats  # The same blend of the tree's `votes`.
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
            decisions[self.blended_rows] = self.tree.decide(self.blended_votes)
        return decisions

    @property
    def n_rows(self) -> int:
        return len(self.node_ids)

    def part(self, start: int, stop: int) -> "Predictions":
        """The answers of these rows. The warnings stay those of all rows."""
        if not start and stop >= self.n_rows:
            return self
        blended = slice(*self.blended_rows.searchsorted([start, stop]))
        return replace(
            self,
            node_ids=self.node_ids[start:stop],
            blended_rows=self.blended_rows[blended] - start,
            blended_answers=self.blended_answers[blended],
            blended_votes=self.blended_votes[blended],
        )

    def labels(self) -> list[Label]:
        return labels_of(self.tree, self.decisions) if self.tree.classes else self.answers[:, 0].tolist()


def predict(tree: Tree, rows: Table, *, strict: bool = False) -> Predictions:
    """`rows` is encoded through the tree's columns, in their order."""
    node_ids, doubtful = reach(tree.nodes, tree.slots, rows.numbers, rows.codes, tree.usual_ranges)
    if tree.refuses_rows:
        require_answers(tree, rows, node_ids)
    if not len(doubtful):
        none = tree.nodes.answer[:0]
        return Predictions(tree, node_ids, doubtful, none, none, [])
    blended = tree.nodes.missing_branch[node_ids[doubtful]] == BLEND  # Or stopped there, with the same answer.
    walked = tree.slots, rows.numbers, rows.codes, tree.usual_ranges, doubtful, blended
    answers, counts, named = follow_all(tree.nodes, *walked)
    votes = answers
    if len(answers) and tree.about.fixed_predictions:
        votes = follow_all(tree.nodes._replace(answer=tree.votes), *walked)[0]
    warnings = warnings_of(tree, counts, named, strict=strict)
    return Predictions(tree, node_ids, doubtful if blended.all() else doubtful[blended], answers, votes, warnings)


def warnings_of(model: Model, counts: Longs, named: Longs, *, strict: bool) -> list[Notice]:
    """`counts` and `named` are as from `follow_all`. Under `strict` the first warning is raised instead."""
    warnings = []
    for feature, doubt in zip(*np.nonzero(counts), strict=True):
        (code, trouble), spec, count = DOUBTS[doubt], model.columns[feature], int(counts[feature, doubt])
        ends = (spec.label(end or 0) for end in (spec.minimum, spec.maximum) if spec.type == "numeric")
        column, trouble = spec.name, trouble.format(*ends)
        first_rows = named[feature, doubt, :count].tolist()
        others = f" and {count - 1} more" if count > 1 else ""
        detail = f"Column '{column}' {trouble} in row {first_rows[0]}{others}, where the tree tests it."
        if strict:
            advice = "Correct the row, or leave out `strict` to get an answer with a warning."
            raise UncertainValue(f"{detail} {advice}", column=column, row=first_rows[0])
        warnings.append(Notice(code, detail, column, first_rows, count))
    return warnings


def labels_of(model: Model, decisions: Ints) -> list[Label]:
    classes = model.classes
    return [classes[index] for index in decisions.tolist()]


@inline_kernel
def count_doubt(counts: Longs, named: Longs, feature: int, doubt: int, row: int) -> None:
    if counts[feature, doubt] < MOST_ROWS_NAMED:
        named[feature, doubt, counts[feature, doubt]] = row
    counts[feature, doubt] += 1


@kernel
def follow_all(
    nodes: Nodes, slots: Ints, numbers: Floats, codes: Ints, ranges: Floats, rows: Longs, blended: Flags
) -> tuple[Floats, Longs, Longs]:
    """Follow every branch that these rows take.

    Returns the answers of the `blended` ones, and by feature and doubt the number of rows that met it and the first.
    """
    answers = np.zeros((np.count_nonzero(blended), nodes.answer.shape[1]))
    counts = np.zeros((len(slots), len(DOUBTS)), np.int64)
    counted_row = np.zeros((len(slots), len(DOUBTS)), np.int64)  # Plus 1, so that a row counts once.
    named = np.empty((len(slots), len(DOUBTS), MOST_ROWS_NAMED), np.int64)
    pending, shares = np.empty(len(nodes.test), np.int64), np.empty(len(nodes.test))
    n_answered = 0
    for index, row in enumerate(rows):
        pending[0], shares[0], n_pending = 0, 1.0, 1
        while n_pending:
            n_pending -= 1
            node, share, branch = pending[n_pending], shares[n_pending], STOP
            if nodes.test[node] != LEAF:
                cell = cell_at(nodes, node, slots, numbers, codes, row)
                branch = branch_of(nodes, node, cell)
                feature, doubt = nodes.feature[node], doubt_at(nodes, node, cell, ranges)
                if doubt != NO_DOUBT and counted_row[feature, doubt] != row + 1:
                    count_doubt(counts, named, feature, doubt, row)
                    counted_row[feature, doubt] = row + 1
            if branch == STOP:
                for column in range(answers.shape[1] if blended[index] else 0):
                    answers[n_answered, column] += share * nodes.answer[node, column]
            elif branch == BLEND:
                for child in nodes.children[nodes.child_start[node] : nodes.child_start[node + 1]]:
                    pending[n_pending], shares[n_pending] = (child, share * nodes.weight[child] / nodes.weight[node])
                    n_pending += 1
            else:
                pending[n_pending], shares[n_pending] = (nodes.children[nodes.child_start[node] + branch], share)
                n_pending += 1
        n_answered += blended[index]
    return answers, counts, named
