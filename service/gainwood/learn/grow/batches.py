"""Several trees in one pass of the grower. On a small table, setting up a tree takes longer than growing it."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gainwood.kernels import Flags, Floats, Longs, lean_kernel, records, unsigned
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.index.entries import row_of
from gainwood.learn.sample import Sample
from gainwood.learn.state import Node
from gainwood.tree.nodes import Nodes

_ROWS_IN_A_BATCH = 2**16
_CELLS_IN_A_BATCH = 2**21


def _batch_size(sample: Sample, tree_count: int) -> int:
    most = max(
        min(_ROWS_IN_A_BATCH // sample.n_rows, _CELLS_IN_A_BATCH // (sample.numbers.size + sample.codes.size)), 1
    )
    return math.ceil(tree_count / math.ceil(tree_count / most))


class BatchGrower(Grower):
    """Each tree of a batch has its own copy of the rows, and its own run of the lists. Tree k's row r is k × n + r."""

    def __init__(self, sample: Sample, tree_count: int, threads: int, max_nodes: int) -> None:
        super().__init__(sample, threads, max_nodes)
        self.size, data = _batch_size(sample, tree_count), self._data
        self._sorted, n_rows = data.lists, self.size * sample.n_rows
        self.max_nodes *= self.size
        names = ("numbers", "codes", "bins", "target") if self.size > 1 else ()
        copies: dict[str, Any] = {name: np.tile(getattr(data, name), self.size) for name in names}
        lists = np.empty((len(data.lists), n_rows), np.int64)
        self._data = data._replace(lists=lists, held=np.empty(n_rows), **copies)

    def for_another_thread(self) -> "BatchGrower":
        """It shares all that growing only reads."""
        other = copy.copy(self)
        other._data = self._data._replace(lists=np.empty_like(self._data.lists), held=np.empty_like(self._data.held))
        other._buffers_by_blending = {}
        return other

    def grow_batch(self, growth: GrowthOptions, weights: Floats, seeds: Sequence[int]) -> Nodes:
        """The trees end to end. `weights` has a row for each, and a seed decides which features its nodes draw."""
        drawn, roots = weights > 0.0, records(Node, len(seeds))
        _list_drawn(self._sorted, drawn, self._data.lists)
        sizes = np.count_nonzero(drawn, axis=1)
        roots["start"], roots["stop"] = sizes.cumsum() - sizes, sizes.cumsum()
        roots["branch"], roots["seed"] = range(len(seeds)), seeds
        return self._grow_from(roots, growth, weights.ravel(), self._buffers(blends=False))[0]


@lean_kernel
def _list_drawn(in_order: Longs, drawn: Flags, lists: Longs) -> None:
    """Write every entry and move on only past a drawn one, which leaves no branch to mispredict."""
    for place in range(len(lists)):
        entries, listed, n_listed = in_order[place], lists[place], np.uint64(0)
        for tree in range(len(drawn)):
            own, first_row = drawn[tree], tree * len(entries)
            for index in range(len(entries)):
                listed[n_listed] = entries[index] + first_row
                n_listed += np.uint64(own[unsigned(row_of(entries[index]))])
