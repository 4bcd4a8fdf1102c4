"""A row that C4.5 shared out gets a blend of several leaves' answers, so the nodes' counts alone cannot score it.

A tree keeps which leaves such rows reached. That is enough to score any tree that is pruned from it.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from gainwood.kernels import Floats, Ints
from gainwood.learn.sample import Sample
from gainwood.learn.select.path_losses import losses_of
from gainwood.learn.select.spans import Spans
from gainwood.tree.descent import reach
from gainwood.tree.model import Cutoff
from gainwood.tree.nodes import LEAF, Nodes
from gainwood.tree.predict import follow_all
from gainwood.tree.report import BlendedRows

_MOST_CELLS = 2**18  # Of blended rows times leaves.


def blended_rows(nodes: Nodes, sample: Sample) -> list[BlendedRows]:
    """None, if there are too many."""
    leaves = np.flatnonzero(nodes.test == LEAF)
    if not len(nodes.blended_counts) or len(nodes.test) * len(leaves) > 4 * _MOST_CELLS:
        return []
    rows = np.flatnonzero(nodes.test[reach(nodes, sample.slots, sample.numbers, sample.codes)[0]] != LEAF)
    if len(rows) * len(leaves) > _MOST_CELLS:
        return []
    naming_leaves = nodes._replace(answer=(np.arange(len(nodes.test))[:, None] == leaves).astype(np.float64))
    ranges = np.zeros((len(sample.slots), 2))  # They matter only to warnings.
    every = np.ones(len(rows), np.bool_)
    shares = follow_all(naming_leaves, sample.slots, sample.numbers, sample.codes, ranges, rows, every)[0]
    weights: Counter[tuple[int, bytes]] = Counter()
    for label, weight, own in zip(
        sample.labels[rows].tolist(), sample.weights_or_ones[rows].tolist(), shares, strict=True
    ):
        weights[label, own.tobytes()] += weight
    kinds = ((label, weight, np.frombuffer(own)) for (label, own), weight in sorted(weights.items()))
    return [BlendedRows(label, weight, leaves[own > 0].tolist(), own[own > 0].tolist()) for label, weight, own in kinds]


def after_pruning(rows: list[BlendedRows], kept: Ints) -> list[BlendedRows]:
    """`kept` has the old ids of the nodes that are left. In preorder, a node that is gone follows its new leaf."""
    return [replace(each, leaves=(np.searchsorted(kept, each.leaves, "right") - 1).tolist()) for each in rows]


def blended_losses(
    nodes: Nodes, votes: Floats, rows: list[BlendedRows], costs: Floats | None, cutoff: Cutoff | None
) -> Floats:
    """Of all training rows: the blended ones, and what is left of each leaf's counts without them."""
    counts = nodes.class_counts * (nodes.test == LEAF)[:, None]
    answers, sums = np.zeros((2, len(rows), counts.shape[1]))
    for index, each in enumerate(rows):
        answers[index], sums[index, each.label] = each.shares @ nodes.answer[each.leaves], each.weight
        np.subtract.at(counts[:, each.label], each.leaves, each.weight * np.array(each.shares))
    answers, sums = np.vstack([nodes.answer, answers]).round(12), np.vstack([counts * (counts > 1e-6), sums])
    votes = np.vstack([votes, *(each.shares @ votes[each.leaves] for each in rows)])
    first = np.zeros(len(sums), np.int64)
    spans = Spans(first, first + 1, answers, sums)
    return losses_of(spans, costs, 1, regression=False, cutoff=cutoff, votes=votes)[0]  # type: ignore[no-any-return]
