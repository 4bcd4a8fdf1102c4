"""A member of a forest is grown on a bag of the rows. Its root takes them from lists that stay sorted."""

import numpy as np

from gainwood.kernels import inner_kernel, unsigned
from gainwood.learn.index.entries import row_of
from gainwood.learn.state import Data, NodeState


@inner_kernel
def take_bag(data: Data, state: NodeState) -> None:
    """Write every entry and move on only past a drawn one, which leaves no branch to mispredict."""
    root, weight = state.node[0], state.weight
    for row in range(len(weight)):
        weight[row] = data.bags[root.branch, row]
    for place in range(len(data.lists)):
        entries, listed, n_listed = data.sorted_lists[place], data.lists[place], np.uint64(0)
        for index in range(len(entries)):
            listed[n_listed] = entries[index]
            n_listed += np.uint64(weight[unsigned(row_of(entries[index]))] > 0.0)
        root.stop = int(n_listed)
    for index in range(len(state.splits)):  # The bins have another member's sums.
        state.splits[index].counted_stop = 0
