"""Cross-validation on shards. Only growing a tree, and finding where the held-out rows end in it, are different."""

from dataclasses import replace
from operator import add
from typing import Any

import numpy as np

from gainwood.kernels import Floats, Ints, Longs
from gainwood.learn.sample import Sample
from gainwood.learn.select.cross_validation import Trials
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Progress
from gainwood.learn.select.spans import Arrivals
from gainwood.learn.sharded.grow.grower import ShardedGrower
from gainwood.learn.sharded.grow.placed import node_sums, place, places_of
from gainwood.learn.sharded.rows import Rows, Shards
from gainwood.tree.nodes import Nodes


class ShardedTrials(Trials):
    def __init__(self, sample: Sample, shards: Shards, folds: Folds | None, max_nodes: int, progress: Progress) -> None:
        self._shards = shards
        super().__init__(sample, folds, 1, max_nodes, progress)

    def _make_growers(self, threads: int, max_nodes: int) -> list[Any]:
        return [ShardedGrower(self.sample, self._shards, max_nodes)]

    def _arrivals(self, nodes: Nodes, tested: Sample, weight: Any, gone: Longs, n_steps: int) -> Arrivals:
        """From a few weighted rows at each node that have the same sums as the real ones."""
        runner = self._shards.runner
        runner.stage = "scoring"
        keywords = {"tree": nodes, "slots": tested.slots, "n_classes": tested.n_classes}
        sums = runner.reduce(add, _sums_by_end, self._shards.kept, weight.kept, **keywords)
        if tested.n_classes:
            ends, labels = np.nonzero(sums)
            stand_ins, weight = replace(tested, labels=labels.astype(np.int32)), sums[ends, labels]
        else:
            ends = np.flatnonzero(sums[:, 0])
            mean, square = sums[ends, 1:].T / sums[ends, 0]
            spread = np.sqrt(np.maximum(square - mean**2, 0.0))
            target = np.tile(nodes.mean[ends] + mean, 2) + np.append(-spread, spread)
            stand_ins, ends, weight = replace(tested, target=target), np.tile(ends, 2), np.tile(sums[ends, 0] / 2, 2)
        return Arrivals(nodes, stand_ins, weight, gone, n_steps, ends.astype(np.int32))


def _sums_by_end(rows: Rows, weight: Floats, tree: Nodes, slots: Ints, n_classes: int) -> Floats:
    """By node, of the rows that end there: their weight by class, or that and their deviations and squared ones."""
    n_nodes = len(tree.test)
    placed = place(rows, weight, tree, slots, places_of(np.arange(n_nodes), tree))
    if n_classes:
        return node_sums(placed, rows, weight, n_nodes, n_classes)[0][:, 1:]
    listed = np.flatnonzero(placed)
    node, target, weight = placed[listed] - 1, rows.target[listed], weight[listed]
    sums = [np.bincount(node, weight * (target - tree.mean[node]) ** power, n_nodes) for power in range(3)]
    return np.column_stack(sums).astype(np.float64)
