"""One tree by one method, up to the point where its pruning path is cut. Folds and the final tree share it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gainwood.kernels import Flags, Floats
from gainwood.learn.assemble import heaviest_splits
from gainwood.learn.grower import Grower, Recipe
from gainwood.learn.levels import beyond_best_first, split_gains
from gainwood.learn.options import TrainingOptions
from gainwood.learn.pessimism import correcting_nothing, no_better_than_a_leaf, pessimism_for
from gainwood.learn.raising import prune_and_raise
from gainwood.tree import impurity
from gainwood.tree.candidates import Candidates, renumber
from gainwood.tree.nodes import LEAF, Nodes, collapse

Progress = Callable[[float], None]

_FLOOR_PER_LEAF = 64


@dataclass(frozen=True, eq=False)
class Grown:
    nodes: Nodes
    candidates: Candidates

    def without(self, to_leaf: Flags) -> "Grown":
        if not (to_leaf & (self.nodes.test != LEAF)).any():
            return self
        nodes, kept = collapse(self.nodes, to_leaf)
        if not len(self.candidates.node):
            return Grown(nodes, self.candidates)
        new_id = np.full(len(to_leaf), -1, np.int32)
        new_id[kept] = np.where(nodes.test == LEAF, -1, np.arange(len(kept)))
        return Grown(nodes, renumber(self.candidates, new_id))


def criterion_of(algorithm: str, criterion: str | None) -> str:
    return criterion if algorithm == "cart" and criterion else "entropy"


def recipe_of(options: TrainingOptions) -> Recipe:
    limits = (options.max_depth, options.max_leaves and max(options.max_leaves - 1, 1))
    max_depth = min((limit for limit in limits if limit), default=None)
    return Recipe(
        options.algorithm, criterion_of(options.algorithm, options.criterion), options.min_leaf_count, max_depth
    )


def build(
    grower: Grower,
    options: TrainingOptions,
    weight: Floats | None = None,
    *,
    with_candidates: bool = False,
    progress: Progress | None = None,
) -> Grown:
    recipe, sample = recipe_of(options), grower.sample
    ledger_floor = 0.0 if with_candidates else np.inf
    if options.max_leaves:
        grown = _grow_best_first(grower, recipe, weight, options.max_leaves)
    else:
        grown = Grown(*grower.grow(recipe, weight, ledger_floor=ledger_floor, progress=progress))
    if options.algorithm == "c4.5":
        grown = grown.without(correcting_nothing(grown.nodes, sample.costs))
    if options.pruning != "error_based" or options.confidence_factor is None:
        return grown
    pessimism = pessimism_for(options.confidence_factor, sample.costs, grown.nodes.class_counts[0])
    if options.algorithm != "c4.5":
        return grown.without(no_better_than_a_leaf(grown.nodes, pessimism))
    tests = prune_and_raise(grown.nodes, sample, sample.weight if weight is None else weight, pessimism)
    return Grown(*grower.grow(recipe, weight, guide=tests, ledger_floor=ledger_floor))


def _grow_best_first(grower: Grower, recipe: Recipe, weight: Floats | None, max_leaves: int) -> Grown:
    """No split depends on when it is made, so the best-first tree can be cut from a depth-first one.

    A node gains at most its own loss. Growth therefore stops at a floor of loss, which is lowered if a split
    that was taken gains less.
    """
    sample = grower.sample
    if sample.n_classes:
        floor = impurity.losses(sample.class_weights[None], by_entropy=False)[0]
    else:
        floor = np.var(sample.target) * sample.total_weight
    floor = floor / (_FLOOR_PER_LEAF * max_leaves) if recipe.algorithm == "cart" else 0.0
    while True:
        grown = Grown(*grower.grow(replace(recipe, min_loss=floor), weight))
        gains = split_gains(grown.nodes, recipe.criterion, sample.costs)
        beyond, least_gain = beyond_best_first(grown.nodes, gains, max_leaves)
        if least_gain >= floor:
            return grown.without(beyond)
        floor = 0.99 * least_gain


def with_candidates(grower: Grower, options: TrainingOptions, grown: Grown) -> Grown:
    """The same tree, passed through the grower again if any of its heaviest splits lacks its candidates."""
    heaviest = heaviest_splits(grown.nodes)
    if np.isin(heaviest, grown.candidates.node).all():
        return grown
    floor = float(grown.nodes.weight[heaviest].min())
    return Grown(*grower.grow(recipe_of(options), guide=grown.nodes, ledger_floor=floor))
