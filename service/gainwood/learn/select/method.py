"""One tree by one method, up to the point where its pruning path is cut. Folds and the final tree share it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gainwood.criteria.impurity import impurities
from gainwood.kernels import Flags, Floats
from gainwood.learn.algorithms import ALGORITHMS
from gainwood.learn.grow.assemble import heaviest_splits
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.grow.node_plan import FORCE, NodePlan, keeping
from gainwood.learn.options import TrainingOptions
from gainwood.learn.prune.best_first import beyond_best_first
from gainwood.learn.prune.error_based import confidence_for, correcting_nothing, no_better_than_a_leaf
from gainwood.learn.prune.levels import split_gains
from gainwood.learn.prune.path import path_method
from gainwood.learn.prune.shrinkage import shrunk
from gainwood.learn.prune.subtree_raising import prune_and_raise
from gainwood.learn.sample import Sample
from gainwood.learn.split.c45_thresholds import snap_thresholds
from gainwood.tree.candidates import Candidates, renumber
from gainwood.tree.model import Algorithm
from gainwood.tree.nodes import LEAF, Nodes, collapse

Progress = Callable[[float], None]

_FLOOR_PER_LEAF = 16


@dataclass(frozen=True, eq=False)
class Grown:
    nodes: Nodes
    candidates: Candidates
    prior: Floats | None = None  # If it was distilled: the forest's mean answer at each node.
    pinned: Flags | None = None  # The splits that no pruning removes. Their ancestors are among them.

    def without(self, to_leaf: Flags) -> "Grown":
        to_leaf = to_leaf if self.pinned is None else to_leaf & ~self.pinned
        if not (to_leaf & (self.nodes.test != LEAF)).any():
            return self
        nodes, kept = collapse(self.nodes, to_leaf)
        prior = None if self.prior is None else self.prior[kept]
        pinned = None if self.pinned is None else self.pinned[kept]
        if not len(self.candidates.node):
            return Grown(nodes, self.candidates, prior, pinned)
        new_id = np.full(len(to_leaf), -1, np.int32)
        new_id[kept] = np.where(nodes.test == LEAF, -1, np.arange(len(kept)))
        return Grown(nodes, renumber(self.candidates, new_id), prior, pinned)

    def answering(self, strength: float, sample: Sample) -> Nodes:
        return self.nodes._replace(answer=shrunk(self.nodes, strength, self.prior, sample.directions))


@dataclass(frozen=True)
class Method:
    """A named algorithm with all its options, and what only `auto` adds to them."""

    options: TrainingOptions
    shrinkages: tuple[float, ...] = (0.0,)  # To choose from, in rows. The first is none.
    forest_leaf: int = 0  # If positive, the tree is distilled from a forest whose leaves have this many rows.
    most_categories: int = 0  # If positive, columns with more are not used.
    first_test: NodePlan | None = field(default=None, compare=False)  # Forced at the root.
    bounds: tuple[float, float] = (-np.inf, np.inf)  # As in `GrowthOptions`.
    least_alpha: float = field(default=0.0, compare=False)  # What cost-complexity pruning removes by then is not grown.

    @property
    def algorithm(self) -> Algorithm:
        assert self.options.algorithm != "auto"
        assert self.options.algorithm != "forest"
        return self.options.algorithm

    @property
    def distilled(self) -> bool:
        return self.forest_leaf > 0

    @property
    def growth(self) -> GrowthOptions:
        options = self.options
        limits = (options.max_depth, options.max_leaves and max(options.max_leaves - 1, 1))
        max_depth = min((limit for limit in limits if limit), default=None)
        criterion = options.criterion or ALGORITHMS[options.algorithm].criterion
        choices = ALGORITHMS[options.algorithm]
        return GrowthOptions(
            choices, criterion, options.min_leaf_count, max_depth, self.most_categories, bounds=self.bounds
        )

    def pinned_in(self, nodes: Nodes) -> Flags | None:
        return None if self.first_test is None else np.arange(len(nodes.test)) == 0

    def grown(self, nodes: Nodes, candidates: Candidates, prior: Floats | None = None) -> Grown:
        return Grown(nodes, candidates, prior, self.pinned_in(nodes))

    @property
    def path_method(self) -> str:
        return path_method(self.options.pruning)

    @property
    def path_value(self) -> float | None:
        """Where the path is cut; None if that is for cross-validation to say."""
        return self.options.value if self.options.pruning == self.path_method else 0.0

    def departures(self, strength: float) -> dict[str, Any]:
        """The parameters that no option gives."""
        added = {
            "shrinkage": strength,
            "prior": "forest" if self.distilled and strength else None,
            "distilled": self.distilled,
            "forest_leaf_count": self.forest_leaf,
            "most_categories": self.most_categories,
        }
        return {name: value for name, value in added.items() if value}


def build(grower: Grower, method: Method, weight: Floats | None, *, with_candidates: bool, progress: Progress) -> Grown:
    options, growth, sample = method.options, method.growth, grower.sample
    # A subtree gains at most its root's own loss, so a node with less than the price of a leaf keeps no split.
    growth = replace(growth, min_loss=method.least_alpha * (sample.total_weight if weight is None else weight.sum()))
    candidate_floor = 0.0 if with_candidates else np.inf
    pessimistic = options.confidence_factor if options.pruning == "error_based" else None
    if options.max_leaves:
        grown = _grow_best_first(grower, method, weight, options.max_leaves, progress)
    else:
        floor = np.inf if pessimistic else candidate_floor
        grown = method.grown(
            *grower.grow(growth, weight, plan=method.first_test, candidate_floor=floor, progress=progress)
        )
    if growth.choices.collapses:
        grown = grown.without(correcting_nothing(grown.nodes, sample.costs))
    if not pessimistic:
        return grown
    limit = confidence_for(pessimistic, sample.costs)
    if not growth.choices.raises_subtrees:
        return grown.without(no_better_than_a_leaf(grown.nodes, limit))
    own_weight = sample.weight if weight is None else weight
    tests = prune_and_raise(grown.nodes, sample, own_weight, limit, forced_root=method.first_test is not None)
    plan = keeping(tests, method.pinned_in(tests))
    return method.grown(*grower.grow(growth, weight, plan=plan, candidate_floor=candidate_floor))


def _grow_best_first(
    grower: Grower, method: Method, weight: Floats | None, max_leaves: int, progress: Progress
) -> Grown:
    """No split depends on when it is made, so the best-first tree can be cut from a depth-first one.

    A node gains at most its own loss. Growth therefore stops at a floor of loss, which is lowered while a node
    under it could have had its turn.
    """
    sample, growth = grower.sample, method.growth
    if sample.n_classes:
        floor = sample.total_weight * impurities(sample.class_weights[None], growth.criterion == "entropy")[0]
    else:
        floor = float(np.var(sample.target - sample.target[0])) * sample.total_weight
    floor *= (1.0 if weight is None else weight.sum() / sample.total_weight) / (_FLOOR_PER_LEAF * max_leaves)
    while True:
        limited = replace(growth, min_loss=floor)
        grown = method.grown(*grower.grow(limited, weight, plan=method.first_test, progress=progress))
        gains = split_gains(grown.nodes, growth.criterion, sample.costs, grown.pinned)
        beyond, least_gain = beyond_best_first(grown.nodes, gains, max_leaves)
        if least_gain >= floor:
            return grown.without(beyond)
        floor = 0.99 * least_gain


def finished(grower: Grower, method: Method, grown: Grown, weight: Floats | None = None) -> Grown:
    """The same tree with C4.5's thresholds. It goes through the grower again if a heavy split lacks its candidates."""
    heaviest = heaviest_splits(grown.nodes)
    if not np.isin(heaviest, grown.candidates.node).all():
        plan, floor = keeping(grown.nodes, grown.pinned), float(grown.nodes.weight[heaviest].min())
        grown = method.grown(*grower.grow(method.growth, weight, plan=plan, candidate_floor=floor), grown.prior)
    if method.growth.choices.penalises_thresholds:
        given = np.zeros(len(grown.nodes.test), np.bool_)
        given[0] = method.first_test is not None and method.first_test.actions[0] == FORCE
        snap_thresholds(grown.nodes, grown.candidates, given, grower.sorted_values, grower.threads)
    return grown
