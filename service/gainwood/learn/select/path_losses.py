"""A tree's losses at every step of its pruning path."""

from itertools import repeat

import numpy as np

from gainwood.kernels import Floats, Ints, Longs, inline_kernel, lean_kernel, signed
from gainwood.learn.prune.shrinkage import observed
from gainwood.learn.sample import Sample
from gainwood.learn.select.spans import Arrivals, Spans, own_spans
from gainwood.tree.model import Cutoff, decide
from gainwood.tree.nodes import Nodes, select
from gainwood.tree.scores import LEAST_PROBABILITY

# The columns of a row of losses, each a weighted sum. SQUARED is the Brier score for classes. MISRANKED is
# 1 − ROC AUC times RANKED, the weight of the rows that it was measured on: none, if they were all of one class.
# Only ERRORS heeds a cut-off. Trees are chosen by COST, so that a cut-off changes no test.
WEIGHT, ERRORS, COST, LOG_LOSS, SQUARED, MISRANKED, RANKED = range(7)
N_LOSSES = 7


def losses_of(
    spans: Spans,
    costs: Floats | None,
    n_steps: int,
    *,
    regression: bool,
    cutoff: Cutoff | None = None,
    votes: Floats | None = None,
) -> Floats:
    """Shape (n_steps, N_LOSSES). `votes`, one row for each span, decide in place of the answers."""
    changes = np.zeros((n_steps + 1, N_LOSSES))
    if regression:
        _add_squared_errors(spans, changes)
    else:
        votes = spans.answer if votes is None else votes
        decisions, prices = decide(votes, costs), 1.0 - np.eye(votes.shape[1]) if costs is None else costs
        _add_class_losses(spans, decisions, decide(votes, None, cutoff) if cutoff else decisions, prices, changes)
    losses: Floats = np.maximum(changes[:-1].cumsum(axis=0), 0.0)
    if not regression and np.count_nonzero(totals := ((spans.first == 0) & (spans.last > 0)) @ spans.sums) > 1:
        losses[:, RANKED] = losses[:, WEIGHT]
        losses[:, MISRANKED] = losses[:, WEIGHT] * _misranked_share(spans, totals, n_steps)
    return losses


def row_losses(arrivals: Arrivals, answer: Floats, sample: Sample, n_steps: int, votes: Floats | None = None) -> Floats:
    voted = repeat(None) if votes is None else (spans.answer for spans in arrivals.spans(votes))
    parts = (
        losses_of(spans, sample.costs, n_steps, regression=not sample.n_classes, cutoff=sample.cutoff, votes=own)
        for spans, own in zip(arrivals.spans(answer), voted, strict=False)
    )
    return sum(parts, np.zeros(N_LOSSES))


def training_losses(
    nodes: Nodes,
    costs: Floats | None,
    first_gone: Longs,
    n_steps: int,
    cutoff: Cutoff | None = None,
    votes: Floats | None = None,
) -> Floats:
    spans = own_spans(nodes, first_gone, n_steps)
    return losses_of(spans, costs, n_steps, regression=len(nodes.mean) > 0, cutoff=cutoff, votes=votes)


def baseline_of(nodes: Nodes, costs: Floats | None, cutoff: Cutoff | None) -> dict[str, float]:
    """The scores of a single leaf of the training rows."""
    root = select(nodes, np.zeros(1, np.int32), np.ones(1, np.bool_))
    losses = training_losses(root._replace(answer=observed(root)), costs, np.zeros(1, np.int64), 1, cutoff)
    return as_scores(losses[0], costs, nodes.variance)


def as_scores(losses: Floats, costs: Floats | None, variance: Floats) -> dict[str, float]:
    """One row of losses by the names that users read. `variance` is the tree's, empty for classes."""
    means = (np.maximum(losses, 0.0) / losses[WEIGHT]).tolist()
    if len(variance):
        return {"rmse": means[SQUARED] ** 0.5, "r2": 1.0 - means[SQUARED] / float(variance[0]) if variance[0] else 1.0}
    scores = {"accuracy": max(1.0 - means[ERRORS], 0.0), "log_loss": means[LOG_LOSS]}
    if means[RANKED]:
        scores["roc_auc"] = max(1.0 - means[MISRANKED] / means[RANKED], 0.0)
    return scores if costs is None else scores | {"cost": means[COST]}


@lean_kernel
def _add_squared_errors(spans: Spans, changes: Floats) -> None:
    for span in range(len(spans.first)):
        weight, mean, variance = spans.sums[span, 0], spans.sums[span, 1], spans.sums[span, 2]
        _add(changes, spans, span, signed(WEIGHT), weight)
        _add(changes, spans, span, signed(SQUARED), weight * (variance + np.square(spans.answer[span, 0] - mean)))


@lean_kernel
def _add_class_losses(spans: Spans, decisions: Ints, by_cutoff: Ints, costs: Floats, changes: Floats) -> None:
    for span in range(len(spans.first)):
        weight = cost = log_loss = squares = right = 0.0
        for label in range(len(costs)):
            count, probability = spans.sums[span, label], spans.answer[span, label]
            squares += probability * probability
            if count > 0.0:
                weight, cost = weight + count, cost + count * costs[label, decisions[span]]
                log_loss -= count * np.log(max(probability, LEAST_PROBABILITY))
                right += count * probability
        _add(changes, spans, span, signed(WEIGHT), weight)
        _add(changes, spans, span, signed(ERRORS), weight - spans.sums[span, by_cutoff[span]])
        _add(changes, spans, span, signed(COST), cost)
        _add(changes, spans, span, signed(LOG_LOSS), log_loss)
        _add(changes, spans, span, signed(SQUARED), weight * (1.0 + squares) - 2.0 * right)


@inline_kernel
def _add(changes: Floats, spans: Spans, span: int, column: int, loss: float) -> None:
    """A loss comes in at its span's first step and goes at the last."""
    if spans.first[span] < spans.last[span]:
        changes[spans.first[span], column] += loss
        changes[spans.last[span], column] -= loss


def _misranked_share(spans: Spans, totals: Floats, n_steps: int) -> Floats:
    """1 − ROC AUC by step: the mean over the classes that have rows, each against the rest. Of two, one tells all."""
    labels, weight = totals.nonzero()[0][int(len(totals) == 2) :], spans.sums @ np.ones(len(totals))
    seen, used = np.zeros((len(labels), n_steps, 6)), (spans.first < spans.last) & (weight > 0.0)
    possible = spans.answer > 0.0
    for label, own in zip(labels.tolist(), seen, strict=True):
        ranked = (used & possible[:, label]).nonzero()[0]
        _count_misranked(spans, weight, label, ranked[(-spans.answer[ranked, label]).argsort()], own)
    positives, negatives = totals[labels, None], (totals.sum() - totals[labels])[:, None]
    at_zero = (positives - seen[:, :, 1]) * (negatives + seen[:, :, 2]) / 2
    return ((seen[:, :, 0] + at_zero) / (positives * negatives)).mean(axis=0).clip(0.0, 1.0)  # type: ignore[no-any-return]


@lean_kernel
def _count_misranked(spans: Spans, weight: Floats, label: int, order: Longs, seen: Floats) -> None:
    """Go down the probabilities, and count the pairs in which a negative row comes first. A tie counts half.

    By step, `seen` has those pairs, the positives and the negatives so far, the last probability, and the
    positives and the negatives that have it.
    """
    for span in order:
        probability, positive = spans.answer[span, label], spans.sums[span, label]
        negative = weight[span] - positive
        for step in range(spans.first[span], spans.last[span]):
            own = seen[step]
            if own[3] != probability:
                own[3], own[4], own[5] = probability, 0.0, 0.0
            own[0] += positive * (own[2] + (negative - own[5]) / 2) + negative * own[4] / 2
            own[1], own[2], own[4], own[5] = own[1] + positive, own[2] + negative, own[4] + positive, own[5] + negative
