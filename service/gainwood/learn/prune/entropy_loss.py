"""Li Hang's pruning: the subtree with the least Σ count · entropy + α · leaves."""

from gainwood.kernels import Flags, Floats
from gainwood.learn.prune.cost_complexity import weakest_links
from gainwood.learn.prune.levels import added_leaves, split_gains
from gainwood.tree.nodes import Nodes, parents


def entropy_loss_levels(nodes: Nodes, costs: Floats | None, pinned: Flags | None) -> Floats:
    return weakest_links(parents(nodes), split_gains(nodes, "entropy", costs, pinned), added_leaves(nodes))
