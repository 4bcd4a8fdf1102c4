"""A pruning path: the nested trees that one parameter cuts from a tree, from the whole tree to the smallest."""

from dataclasses import dataclass

import numpy as np

from gainwood.kernels import Flags, Floats, Longs
from gainwood.learn.prune.cost_complexity import cost_complexity_levels
from gainwood.learn.prune.entropy_loss import entropy_loss_levels
from gainwood.learn.prune.levels import SAME_LEVEL, added_leaves
from gainwood.learn.prune.min_gain import min_gain_levels
from gainwood.learn.sample import Sample
from gainwood.learn.select.path_losses import as_scores, row_losses, training_losses
from gainwood.learn.select.spans import Arrivals
from gainwood.tree.model import Cutoff
from gainwood.tree.nodes import LEAF, Nodes
from gainwood.tree.report import PruningStep

MOST_STEPS = 100
_ABOVE_ALL_LEVELS = 1e300  # But those of pinned splits.


@dataclass(frozen=True, eq=False)
class Path:
    method: str
    level: Floats  # By node.
    values: Floats  # By step: the least value of the parameter that gives it.
    typical: Floats  # By step: the value at which other trees, those of the folds, stand for it.
    chosen: int | None = None  # The step of a value that was given.

    @property
    def parameter(self) -> str:
        return "min_gain" if self.method == "min_gain" else "alpha"


def path_method(pruning: str | None) -> str:
    """A method with no parameter to turn up gets the path of `cost_complexity`, at whose start it stands."""
    return pruning if pruning in ("min_gain", "entropy_loss") else "cost_complexity"


def levels(nodes: Nodes, method: str, criterion: str, costs: Floats | None, pinned: Flags | None = None) -> Floats:
    """No level is above its parent's, a leaf's is 0, and that of a `pinned` split is infinite."""
    if method == "cost_complexity":
        level = cost_complexity_levels(nodes, criterion, costs, pinned)
    else:
        level = min_gain_levels(nodes, pinned) if method == "min_gain" else entropy_loss_levels(nodes, costs, pinned)
    least = 1e-15 * level[level > 0].min(initial=1.0)  # So that a parameter of 0 prunes nothing.
    return np.where(nodes.test == LEAF, 0.0, np.maximum(level, least))


def path_of(level: Floats, method: str, value: float | None, start: float = 0.0) -> Path:
    """A long path is thinned to steps about evenly spaced in the logarithm of the tree's size.

    `start` is the value at which the tree is already cut.
    """
    ordered = np.append(start, np.sort(level[(level > 0.0) & (level < np.inf)]))
    values = ordered[np.append(ordered[1:] > ordered[:-1] * (1 + SAME_LEVEL), True)]
    following = np.append(values[1:], _ABOVE_ALL_LEVELS)
    steps = np.arange(len(values))
    if len(values) > MOST_STEPS:
        sizes = np.geomspace(1, len(ordered), MOST_STEPS - 1).round().astype(np.intp)
        steps = np.unique(np.searchsorted(values, ordered[len(ordered) - sizes]))
    given = np.searchsorted(values, (value or start) * (1 + SAME_LEVEL), "right") - 1
    steps = np.union1d(steps, [given])
    values, following = values[steps], following[steps]
    typical = np.sqrt(values) * np.sqrt(np.where(values > 0.0, following, 0.0))  # The geometric mean, after Breiman.
    if value is None:
        return Path(method, level, values, typical)
    chosen = int(np.searchsorted(steps, given))
    typical[chosen] = value
    return Path(method, level, values, typical, chosen)


def first_gone(level: Floats, values: Floats) -> Longs:
    return np.searchsorted(values * (1 + SAME_LEVEL), level)


def leaf_counts(nodes: Nodes, gone: Longs, n_steps: int) -> Floats:
    removed = np.bincount(gone, added_leaves(nodes), n_steps + 1)
    return 1.0 + removed.sum() - removed.cumsum()[:n_steps]  # type: ignore[no-any-return]


def report(
    nodes: Nodes,
    path: Path,
    costs: Floats | None,
    cutoff: Cutoff | None,
    *,
    held_out: Floats | None = None,
    chosen: int = 0,
    sample: Sample | None = None,
    votes: Floats | None = None,
) -> list[PruningStep]:
    """`votes` are as a tree's, if it has fixed predictions."""
    gone, n_steps = first_gone(path.level, path.values), len(path.values)
    n_leaves = leaf_counts(nodes, gone, n_steps)
    if sample and len(nodes.blended_counts):  # A blended answer is no one node's, so it takes the rows.
        arrivals = Arrivals(nodes, sample, sample.weights_or_ones, gone, n_steps)
        training = row_losses(arrivals, nodes.answer, sample, n_steps, votes)
    else:
        training = training_losses(nodes, costs, gone, n_steps, cutoff, votes)
    return [
        PruningStep(
            parameter=path.parameter,
            value=float(path.values[step]),
            leaf_count=round(n_leaves[step]),
            training=as_scores(training[step], costs, nodes.variance),
            cross_validated=None if held_out is None else as_scores(held_out[step], costs, nodes.variance),
            chosen=step == chosen,
        )
        for step in range(n_steps)
    ]
