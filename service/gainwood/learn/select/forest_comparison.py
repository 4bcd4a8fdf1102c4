"""What a forest scores on the folds on which `auto` compares trees: the price of having one readable tree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.forest.losses import losses_on
from gainwood.learn.forest.members import cells_of
from gainwood.learn.sample import Sample
from gainwood.learn.select.distil import member_growth, small_forest
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Method
from gainwood.learn.select.path_losses import as_scores
from gainwood.tree.forest.model import roots_of
from gainwood.tree.forest.predict import add_answers
from gainwood.tree.nodes import LEAF, Nodes
from gainwood.tree.report import Comparison


@dataclass(frozen=True)
class ForestFold:
    losses: Floats
    tree_count: int
    leaf_count: int


class HeldOut:
    """A fold's held-out rows. Members answer them as they are grown, so no forest is kept."""

    def __init__(self, sample: Sample, weight: Floats, threads: int) -> None:
        rows, cells = np.flatnonzero(weight), cells_of(sample)
        self._sample, self._weight, self._threads = sample, weight, threads
        self._cells = cells._replace(numbers=cells.numbers.take(rows, axis=1), codes=cells.codes.take(rows, axis=1))
        self._sums = np.zeros((len(rows), sample.n_classes or 1))
        self._tree_count = self._leaf_count = 0

    def add(self, members: Nodes) -> None:
        roots = roots_of(members)
        add_answers(members, roots, self._cells, self._sums, threads=self._threads)
        self._tree_count += len(roots) - 1
        self._leaf_count += int(np.count_nonzero(members.test == LEAF))

    def result(self) -> ForestFold:
        losses = losses_on(self._sample, self._weight, self._sums / self._tree_count)
        return ForestFold(losses, self._tree_count, self._leaf_count)


def forest_fold(
    method: Method,
    tree_count: int,
    folds: Folds,
    training: Floats,
    tested: Sample,
    weight: Floats,
    threads: int,
    max_nodes: int,
) -> ForestFold:
    """A forest like the one that this method would be distilled from, scored on the `tested` rows with `weight`."""
    held_out, random = HeldOut(tested, weight, threads), np.random.default_rng(method.options.seed)
    for members in small_forest(method, tree_count, folds, training, random, threads, max_nodes):
        held_out.add(members)
    return held_out.result()


def forest_entry(
    method: Method, folds: Sequence[ForestFold], sample: Sample, row_weight: float, variance: Floats
) -> Comparison:
    """Its `leaf_count` is that of all its trees."""
    growth = member_growth(method, sample)
    parameters: dict[str, str | float | int | bool | None] = {
        "tree_count": folds[0].tree_count,
        "features_per_split": min(growth.features_per_node, len(sample.columns)),
        "criterion": growth.criterion,
        "min_leaf_count": float(f"{method.forest_leaf * row_weight:.3g}") if method.forest_leaf > 1 else None,
        "most_categories": method.most_categories,
    }
    return Comparison(
        algorithm="forest",
        parameters={name: value for name, value in parameters.items() if value},
        leaf_count=round(np.mean([fold.leaf_count for fold in folds])),
        cross_validated=as_scores(np.sum([fold.losses for fold in folds], axis=0), sample.costs, variance),
        folds=len(folds),
        chosen=False,
    )
