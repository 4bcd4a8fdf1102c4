"""What each row is answered at every step of a pruning path.

`first_gone[node]` is the first step at which the node's split is gone. It answers from then until its parent's is.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gainwood.kernels import Floats, Ints, Longs, kernel
from gainwood.learn.sample import Sample
from gainwood.learn.sums import add, clear
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.descent import reach
from gainwood.tree.nodes import BLEND, LEAF, STOP, Nodes, add_up, parents

_MOST_BLENDED_CELLS = 2**25


class Spans(NamedTuple):
    """From step `first` up to `last`, the rows with these `sums` get this answer."""

    first: Longs
    last: Longs
    answer: Floats
    sums: Floats  # Their weight by class or, for regression, their weight, mean and variance.


def own_spans(nodes: Nodes, first_gone: Longs, n_steps: int) -> Spans:
    """Of the training rows, from the nodes' statistics. A row that C4.5 shared out counts in parts."""
    sums = np.column_stack([nodes.weight, nodes.mean, nodes.variance]) if len(nodes.mean) else nodes.class_counts
    return Spans(first_gone, np.append(first_gone, n_steps)[parents(nodes)], nodes.answer, sums)


class Arrivals:
    """Where the rows that have weight end in a tree, as `/predict` would send them."""

    def __init__(
        self, nodes: Nodes, sample: Sample, weight: Floats, first_gone: Longs, n_steps: int, ends: Ints | None = None
    ) -> None:
        """`ends` has each row's node, if that is known already."""
        self._nodes, self._sample, self._weight, self._path = nodes, sample, weight, (first_gone, n_steps)
        rows, n_nodes, parent = np.flatnonzero(weight != 0.0), len(nodes.test), parents(nodes)
        ends = _ends_of(rows, nodes, sample) if ends is None else ends[rows]
        forks = nodes.missing_branch[ends] == BLEND
        self._blended = rows[forks]
        self._n_parts = 1 + len(self._blended) * n_steps * sample.n_classes // _MOST_BLENDED_CELLS
        if self._n_parts > 1:
            self._blended = self._blended[np.argsort(sample.row_hashes[self._blended])]
        stopped = np.unique(ends[(nodes.test[ends] != LEAF) & ~forks])  # Inner nodes that answer some rows themselves.
        self._answering = np.append(np.arange(n_nodes), stopped)
        self._first = np.append(first_gone, 0 * stopped)
        self._last = np.append(np.append(first_gone, n_steps)[parent], first_gone[stopped])

        def summed(values: Floats) -> Floats:
            total = np.bincount(ends, values, n_nodes).astype(np.float64)
            own = total[stopped]
            add_up(parent, total)
            return np.append(total, own)

        weight = weight[rows]
        if sample.n_classes:
            labels = sample.labels[rows]
            self._sums = np.column_stack([summed(weight * (labels == label)) for label in range(sample.n_classes)])
        else:
            deviation, total = sample.target[rows] - nodes.mean[0], summed(weight)
            mean, square = (summed(weight * deviation**power) / np.maximum(total, 1e-300) for power in (1, 2))
            self._sums = np.column_stack([total, mean + nodes.mean[0], np.maximum(square - mean**2, 0.0)])
        used = (self._first < self._last) & (summed(weight) > 0.0)
        self._answering, self._first, self._last = self._answering[used], self._first[used], self._last[used]
        self._sums = self._sums[used]

    def spans(self, answer: Floats) -> Iterator[Spans]:
        """Under these answers of the nodes. Very many blended rows come in parts, each with its share of the others."""
        sample, sums = self._sample, self._sums / self._n_parts
        whole = Spans(self._first, self._last, answer.take(self._answering, axis=0), sums)
        if not len(self._blended):
            yield whole
            return
        nodes = self._nodes._replace(answer=answer)
        for part in range(self._n_parts):
            blended = self._blended[part :: self._n_parts].copy()
            rows, first, last, answers = _blend(nodes, *self._path, sample.slots, sample.numbers, sample.codes, blended)
            sums = np.zeros_like(answers)
            sums[np.arange(len(rows)), sample.labels[rows]] = self._weight[rows]
            yield Spans._make(map(np.concatenate, zip(whole, (first, last, answers.round(12), sums), strict=True)))


def _ends_of(rows: Longs, nodes: Nodes, sample: Sample) -> Ints:
    if len(rows) == sample.n_rows:
        return reach(nodes, sample.slots, sample.numbers, sample.codes)[0]
    return reach(nodes, sample.slots, sample.numbers.take(rows, axis=1), sample.codes.take(rows, axis=1))[0]


@kernel
def _blend(
    nodes: Nodes, first_gone: Longs, n_steps: int, slots: Ints, numbers: Floats, codes: Ints, rows: Longs
) -> tuple[Longs, Longs, Longs, Floats]:
    """Each row's spans for as long as its fork stands: the row, the first and last step, and the answer."""
    n_most, n_spans, width = len(rows) * n_steps, 0, nodes.answer.shape[1]
    span_row, span_first, span_last = np.empty(n_most, np.int64), np.empty(n_most, np.int64), np.empty(n_most, np.int64)
    answers, changes, changed = np.empty((n_most, width)), np.zeros((n_steps + 1, width)), np.zeros(n_steps + 1)
    answer, pending = np.zeros(width), np.zeros((len(nodes.test), 3))  # Node, share, and when its parent takes over.
    for row in rows:
        fork = 0
        while nodes.test[fork] != LEAF:
            branch = branch_of(nodes, fork, cell_at(nodes, fork, slots, numbers, codes, row))
            if branch < 0:
                break
            fork = nodes.children[nodes.child_start[fork] + branch]
        end = first_gone[fork]
        pending[0, 0], pending[0, 1], pending[0, 2], n_pending = fork, 1.0, end, 1
        while n_pending:
            n_pending -= 1
            node, share, last = int(pending[n_pending, 0]), pending[n_pending, 1], int(pending[n_pending, 2])
            branch = STOP
            if nodes.test[node] != LEAF and first_gone[node]:
                branch = branch_of(nodes, node, cell_at(nodes, node, slots, numbers, codes, row))
            first = 0 if branch == STOP else first_gone[node]
            if first < last:
                add(changes[first], nodes.answer[node], share)
                add(changes[last], nodes.answer[node], -share)
                changed[first] = 1.0
            if branch != STOP:
                start = nodes.child_start[node] + max(branch, 0)
                for child in nodes.children[start : nodes.child_start[node + 1] if branch == BLEND else start + 1]:
                    part = nodes.weight[child] / nodes.weight[node] if branch == BLEND else 1.0
                    pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2] = child, share * part, first
                    n_pending += 1
        clear(answer)
        for step in range(end):
            if changed[step]:
                add(answer, changes[step], 1.0)
                clear(changes[step])
                clear(answers[n_spans])
                add(answers[n_spans], answer, 1.0)
                span_row[n_spans], span_first[n_spans], changed[step] = row, step, 0.0
                n_spans += 1
            span_last[n_spans - 1] = step + 1
        clear(changes[end])
    return span_row[:n_spans], span_first[:n_spans], span_last[:n_spans], answers[:n_spans]
