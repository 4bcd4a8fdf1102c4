"""A tree's losses at every step of its pruning path, on its own rows and on rows that were held out.

`first_gone[node]` is the first step at which the node's split is gone. It answers from then until its parent's is.
"""

import numpy as np

from gainwood.kernels import Floats, Ints, Longs, inline_kernel, kernel
from gainwood.learn.sample import Sample
from gainwood.learn.sums import add, clear
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.model import DECISION_TOLERANCE, decide
from gainwood.tree.nodes import BLEND, LEAF, STOP, Nodes, parents
from gainwood.tree.scores import LEAST_PROBABILITY

# The columns of a row of losses, each a weighted sum. SQUARED is the Brier score for classes.
WEIGHT, ERRORS, COST, LOG_LOSS, SQUARED = range(5)
N_LOSSES = 5


def training_losses(nodes: Nodes, costs: Floats | None, first_gone: Longs, n_steps: int) -> Floats:
    """From the nodes' own statistics, shape (n_steps, N_LOSSES). A row that C4.5 shared out counts in parts."""
    by_node = {WEIGHT: nodes.weight}
    if len(nodes.mean):
        by_node[SQUARED] = nodes.weight * (nodes.variance + (nodes.answer[:, 0] - nodes.mean) ** 2)
    else:
        counts, decisions = nodes.class_counts, decide(nodes.answer, costs)
        by_node[ERRORS] = nodes.weight - counts[np.arange(len(counts)), decisions]
        by_node[LOG_LOSS] = -np.einsum("nk,nk->n", counts, np.log(np.maximum(nodes.answer, LEAST_PROBABILITY)))
        by_node[COST] = by_node[ERRORS] if costs is None else np.einsum("nk,nk->n", counts, costs.T[decisions])
    last = np.append(first_gone, n_steps)[parents(nodes)]
    answering = np.flatnonzero(first_gone < last)
    first, last, losses = first_gone[answering], last[answering], np.zeros((n_steps + 1, N_LOSSES))
    for column, values in by_node.items():
        losses[:, column] = np.bincount(first, values[answering], n_steps + 1)
        losses[:, column] -= np.bincount(last, values[answering], n_steps + 1)
    return losses[:-1].cumsum(axis=0).clip(min=0.0)


def row_losses(nodes: Nodes, sample: Sample, weight: Floats, first_gone: Longs, n_steps: int) -> Floats:
    """Of the sample's rows with these weights, as `/predict` would answer them. Shape (n_steps, N_LOSSES)."""
    costs = np.empty((0, 0)) if sample.costs is None else sample.costs
    rows = sample.slots, sample.numbers, sample.codes, sample.labels, sample.target, weight
    tolerance = DECISION_TOLERANCE * (costs.max(initial=0.0) or 1.0)
    return _row_losses(nodes, first_gone, n_steps, *rows, costs, tolerance)[:-1].cumsum(axis=0)


def as_scores(losses: Floats, costs: Floats | None, variance: Floats) -> dict[str, float]:
    """One row of losses by the names that users read. `variance` is the tree's, empty for classes."""
    means = (np.maximum(losses, 0.0) / losses[WEIGHT]).tolist()
    if len(variance):
        return {"rmse": means[SQUARED] ** 0.5, "r2": 1.0 - means[SQUARED] / float(variance[0]) if variance[0] else 1.0}
    scores = {"accuracy": max(1.0 - means[ERRORS], 0.0), "log_loss": means[LOG_LOSS]}
    return scores if costs is None else scores | {"cost": means[COST]}


@kernel
def _row_losses(
    nodes: Nodes,
    first_gone: Longs,
    n_steps: int,
    slots: Ints,
    numbers: Floats,
    codes: Ints,
    labels: Ints,
    target: Floats,
    weight: Floats,
    costs: Floats,
    tolerance: float,
) -> Floats:
    """The change in each loss at each step. A row's answer changes at few steps, and is judged only there."""
    changes = np.zeros((n_steps + 1, N_LOSSES))
    answer_changes, changed = np.zeros((n_steps + 1, nodes.answer.shape[1])), np.zeros(n_steps + 1)
    answer, losses = np.zeros(nodes.answer.shape[1]), np.zeros(N_LOSSES)
    pending = np.zeros((len(nodes.test), 3))  # Node, share, and the step at which its parent takes over.
    for row in range(len(weight)):
        if weight[row] == 0.0:
            continue
        pending[0, 0], pending[0, 1], pending[0, 2], n_pending = 0, 1.0, n_steps, 1
        while n_pending:
            n_pending -= 1
            node, share, last = int(pending[n_pending, 0]), pending[n_pending, 1], int(pending[n_pending, 2])
            branch = STOP
            if nodes.test[node] != LEAF and first_gone[node]:
                branch = branch_of(nodes, node, cell_at(nodes, node, slots, numbers, codes, row))
            first = 0 if branch == STOP else first_gone[node]
            if first < last:
                add(answer_changes[first], nodes.answer[node], share)
                add(answer_changes[last], nodes.answer[node], -share)
                changed[first] = 1.0
            if branch != STOP:
                start = nodes.child_start[node] + max(branch, 0)
                for child in nodes.children[start : nodes.child_start[node + 1] if branch == BLEND else start + 1]:
                    part = nodes.weight[child] / nodes.weight[node] if branch == BLEND else 1.0
                    pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2] = child, share * part, first
                    n_pending += 1
        clear(answer)
        clear(losses)
        for step in range(n_steps):
            if changed[step]:
                add(answer, answer_changes[step], 1.0)
                clear(answer_changes[step])
                changed[step] = 0.0
                add(changes[step], losses, -weight[row])
                if len(labels):
                    _judge(answer, labels[row], costs, tolerance, losses)
                else:
                    losses[WEIGHT], losses[SQUARED] = 1.0, (answer[0] - target[row]) ** 2
                add(changes[step], losses, weight[row])
    return changes


@inline_kernel
def _judge(probabilities: Floats, label: int, costs: Floats, tolerance: float, losses: Floats) -> None:
    decision, best, squares = 0, -np.inf, 0.0
    for predicted in range(len(probabilities)):
        squares += probabilities[predicted] ** 2
        merit = 0.0 if len(costs) else probabilities[predicted]
        for actual in range(len(costs)):
            merit -= probabilities[actual] * costs[actual, predicted]
        if merit > best + tolerance:
            decision, best = predicted, merit
    losses[WEIGHT], losses[ERRORS] = 1.0, decision != label
    losses[COST] = costs[label, decision] if len(costs) else losses[ERRORS]
    losses[LOG_LOSS] = -np.log(probabilities[label] if probabilities[label] > 1e-13 else LEAST_PROBABILITY)
    losses[SQUARED] = squares - 2.0 * probabilities[label] + 1.0
