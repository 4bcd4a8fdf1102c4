"""Many trees, each on its own bag of the rows. A thread takes a batch of them, and grows it in one pass.

On a small table, setting up a pass takes longer than growing a tree.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, records
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.sample import Sample
from gainwood.learn.state import Node
from gainwood.tree.nodes import Nodes

Seeds = Sequence[int] | NDArray[np.uint64]

_ROWS_IN_A_BATCH = 2**16
_CELLS_IN_A_BATCH = 2**21
_MOST_CELLS_IN_ALL_GROWERS = 2**25  # Each has its own lists. Past this, threads share one grower.
_CELLS_WORTH_A_THREAD = 2**16  # Of all trees together.


class BatchGrower:
    def __init__(self, sample: Sample, tree_count: int, threads: int, max_nodes: int) -> None:
        n_cells = sample.n_rows * (len(sample.columns) + 8)
        n_growers = min(threads, tree_count, max(_MOST_CELLS_IN_ALL_GROWERS // n_cells, 1))
        self.threads = min(n_growers, math.ceil(tree_count * n_cells / _CELLS_WORTH_A_THREAD))
        first = Grower(sample, threads, max_nodes)
        first.threads = max(first.threads // n_growers, 1)
        # A grower's lists hold one tree at a time, so threads that share them take no batches.
        most = max(min(_ROWS_IN_A_BATCH // sample.n_rows, _CELLS_IN_A_BATCH // n_cells), 1) if first.threads == 1 else 1
        size = math.ceil(tree_count / (self.threads * math.ceil(tree_count / (self.threads * most))))
        self.batches = [slice(start, min(start + size, tree_count)) for start in range(0, tree_count, size)]
        first.max_nodes *= size
        self._growers = [_BagGrower(first) for _ in range(self.threads)]

    def grow(self, thread: int, growth: GrowthOptions, bags: Floats, seeds: Seeds) -> Nodes:
        """The trees end to end. A bag has each row's weight, and a seed decides which features the nodes draw."""
        return self._growers[thread].grow_bags(growth, bags, seeds)


class _BagGrower(Grower):
    """A copy of `grower` with its own lists. It shares all that growing only reads.

    The trees of a batch can use the same lists, since pending nodes are a stack and none of them waits: each tree is
    finished before the next root takes its bag.
    """

    def __init__(self, grower: Grower) -> None:
        vars(self).update(vars(grower), _buffers_by_blending={})
        lists = self._data.lists
        self._data = self._data._replace(lists=np.empty_like(lists), sorted_lists=lists)
        self._weight = np.empty(self.sample.n_rows)

    def grow_bags(self, growth: GrowthOptions, bags: Floats, seeds: Seeds) -> Nodes:
        self._data, roots = self._data._replace(bags=bags), records(Node, len(seeds))
        roots["stop"], roots["branch"], roots["seed"] = self.sample.n_rows, np.arange(len(seeds)), seeds
        return self._grow_from(roots, growth, self._weight, self._buffers(blends=False))[0]
