"""A table and a plan in, a finished forest out."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import count, pairwise

import numpy as np

from gainwood.errors import Notice, TreeTooLarge
from gainwood.kernels import Floats, Ints, lean_kernel, unsigned
from gainwood.learn import advice
from gainwood.learn.forest.bags import Bags
from gainwood.learn.forest.losses import losses_of_one_answer, losses_on
from gainwood.learn.forest.members import cells_of
from gainwood.learn.grow.batches import BatchGrower
from gainwood.learn.grow.grower import GrowthOptions, most_nodes
from gainwood.learn.options import TrainingOptions
from gainwood.learn.ordered import as_groups
from gainwood.learn.plan import DEFAULT_TREE_COUNT, Plan, parameters_of
from gainwood.learn.prune.best_first import beyond_best_first
from gainwood.learn.prune.levels import split_gains
from gainwood.learn.roles import assign_roles, positive_class_of
from gainwood.learn.sample import Sample, prepare
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Method, Progress
from gainwood.learn.select.path_losses import as_scores
from gainwood.tables.table import Table
from gainwood.threads import share_out
from gainwood.tree.forest.model import Forest, SingleLeaf, joined, member_between, roots_of
from gainwood.tree.forest.predict import add_answers
from gainwood.tree.model import About, importance_of
from gainwood.tree.nodes import Nodes, collapse
from gainwood.tree.rare_categories import tests_names
from gainwood.tree.report import TreeScores

# Each category of pure noise explains one observation's impurity, and twice that in a bootstrap sample. The best two
# groups get 2/π of it. Unless that is taken off, a column of postcodes wins every node that draws it.
_CHANCE_GAIN = 4 / math.pi
_SAFE_SHARE = 0.8  # Of the node limit, since the trial member may be smaller than the others.


def fit_forest(table: Table, plan: Plan, threads: int, max_nodes: int, progress: Progress) -> Forest:
    described, table, warnings = prepare(table, plan)
    described, folds, notices = assign_roles(described, table, plan, validated=True)
    assert folds is not None
    sample, options = folds.sample, plan.options
    n_offered = min(options.features_per_split or _default_features_per_split(sample), len(sample.columns))
    growing = _Growing(folds, options.model_copy(update={"features_per_split": n_offered}), threads, max_nodes)
    warnings = [*plan.warnings, *warnings, *notices, *advice.against_monotonic(sample), *growing.keep_within_limit()]
    nodes, importance = growing.run(progress)
    roots, parameters = roots_of(nodes), parameters_of(growing.options)
    if sample.n_classes == 2:  # A member's own counts might make the other class the rarer.
        parameters["positive_class"] = sample.target_column.categories[positive_class_of(options, sample)]
    single_leaf = SingleLeaf(float(sample.total_weight), _usual_answer(sample).tolist())
    about = About(
        algorithm="forest",
        target=sample.target_column,
        columns=described.columns,
        costs=None if sample.costs is None else sample.costs.tolist(),
        parameters=parameters,
        cutoff=options.cutoff,
        scores=_scores(nodes, roots, growing.bags, sample, threads),
        category_counts=described.category_counts(),
        distributions=described.distributions(),
    )
    forest = Forest(about, as_groups(nodes, described.columns), roots, importance, single_leaf)
    warnings += advice.no_better_than_chance(forest, about.scores.out_of_bag or {}, sample.class_weights, folds)
    about = replace(about, warnings=warnings, fingerprint_version=2 if tests_names(forest) else 1)
    progress(1.0)
    return replace(forest, about=about)


def _default_features_per_split(sample: Sample) -> int:
    return math.ceil(math.sqrt(len(sample.columns)) if sample.n_classes else len(sample.columns) / 2)


class _Growing:
    """Threads take a batch of members each."""

    def __init__(self, folds: Folds, options: TrainingOptions, threads: int, max_nodes: int) -> None:
        self.options, self._folds, sample = options, folds, folds.sample
        self._tree_count, self._max_nodes = options.tree_count or DEFAULT_TREE_COUNT, most_nodes(sample, max_nodes)
        self._grower = BatchGrower(sample, self._tree_count, threads, max_nodes)
        self.bags = Bags(folds, self._tree_count, options.seed)

    def keep_within_limit(self) -> list[Notice]:
        """Unless the user has limited the trees, their leaves are enlarged until a trial member is small enough."""
        options, room = self.options, _SAFE_SHARE * self._max_nodes / self._tree_count
        if options.min_leaf_count or options.max_depth or options.max_leaves or 2 * self._folds.sample.n_rows <= room:
            return []
        n_rows = 1
        while (size := self._trial_size()) > max(room, 1):
            n_rows = math.ceil(n_rows * max(size / room, 1.2))
            self.options = options.model_copy(update={"min_leaf_count": self._folds.weight_of(n_rows)})
        if n_rows == 1:
            return []
        detail = (
            f"Whole trees would take the forest past {self._max_nodes:,} nodes, so `min_leaf_count` was set to "
            f"{self.options.min_leaf_count:g}. For finer trees, lower `tree_count`."
        )
        return [Notice("forest_limited", detail)]

    def run(self, progress: Progress) -> tuple[Nodes, dict[str, float]]:
        """The members end to end, and the columns' importance. It can run only once."""
        sizes: list[int] = []
        sample, batches, threads, done = self._folds.sample, self._grower.batches, self._grower.threads, count(1)

        def grow(thread: int, batch: slice) -> tuple[Nodes, Floats]:
            self._check_size(sum(sizes))  # Stops this thread if another has passed the limit.
            nodes = self._members(thread, batch)
            if self.options.max_leaves:
                nodes = joined([self._best_first(member_between(nodes, *ends)) for ends in pairwise(roots_of(nodes))])
            sizes.append(len(nodes.test))
            progress(next(done) / (len(batches) + 1))
            return nodes, split_gains(nodes, "entropy" if sample.n_classes else "squared_error", None)

        parts, gains = zip(*share_out(grow, batches, threads), strict=True)
        self._check_size(sum(sizes))
        del self._grower  # The joined nodes can have its memory.
        n_nodes, removed = np.zeros((2, 1 + len(sample.columns)))
        for part, own in zip(parts, gains, strict=True):
            _add_by_feature(part.feature, own, n_nodes, removed)
        return joined(parts, threads), importance_of(sample.columns, n_nodes[1:].nonzero()[0], removed[1:])

    @property
    def _growth(self) -> GrowthOptions:
        growth = Method(self.options.model_copy(update={"algorithm": "cart"})).growth
        return replace(
            growth,
            features_per_node=self.options.features_per_split or 0,
            chance_gain=_CHANCE_GAIN * self._folds.row_weight,
        )

    def _members(self, thread: int, batch: slice) -> Nodes:
        """Each has the limit of the whole forest, whatever the size of its batch."""
        with suppress(TreeTooLarge):
            nodes = self._grower.grow(thread, self._growth, self.bags.take(batch), self.bags.seeds[batch])
            if len(nodes.test) <= self._max_nodes or np.diff(roots_of(nodes)).max() <= self._max_nodes:
                return nodes
        raise self._too_large()

    def _trial_size(self) -> int:
        try:
            return len(self._members(0, slice(1)).test)
        except TreeTooLarge:
            return self._max_nodes + 1

    def _best_first(self, nodes: Nodes) -> Nodes:
        gains = split_gains(nodes, self.options.criterion or "gini", self._folds.sample.costs)
        return collapse(nodes, beyond_best_first(nodes, gains, self.options.max_leaves or 0)[0])[0]

    def _check_size(self, n_nodes: int) -> None:
        if n_nodes > self._max_nodes:
            raise self._too_large()

    def _too_large(self) -> TreeTooLarge:
        return TreeTooLarge(
            f"The forest grew past {self._max_nodes:,} nodes in all. Lower tree_count or max_depth, or raise "
            "min_leaf_count."
        )


@lean_kernel
def _add_by_feature(feature: Ints, gains: Floats, n_nodes: Floats, removed: Floats) -> None:
    """Leaves go to place 0. Gains are added one by one, so that they round alike for any batches."""
    for node in range(len(feature)):
        n_nodes[unsigned(feature[node] + 1)] += 1.0
        removed[unsigned(feature[node] + 1)] += gains[node]


def _usual_answer(sample: Sample) -> Floats:
    if sample.n_classes:
        return sample.class_weights / sample.total_weight
    return np.array([sample.target[0] + np.average(sample.target - sample.target[0], weights=sample.weights_or_ones)])


def _scores(nodes: Nodes, roots: Ints, bags: Bags, sample: Sample, threads: int) -> TreeScores:
    """A row that every member drew has no answer out of bag, and is left out."""
    sums, weight = np.zeros((sample.n_rows, sample.n_classes or 1)), sample.weights_or_ones
    usual, variance = _usual_answer(sample), np.empty(0)
    if not sample.n_classes:
        variance = np.average((sample.target - usual) ** 2, weights=weight, keepdims=True)
    baseline = as_scores(losses_of_one_answer(sample, usual, variance), sample.costs, variance)
    add_answers(nodes, roots, cells_of(sample), sums, bags.votes, threads=threads)
    votes = bags.votes.sum(axis=0, dtype=np.uint32)
    if not (scored := votes > 0).any():
        return TreeScores(baseline=baseline)
    losses = losses_on(sample, weight * scored, sums[scored] / votes[scored, None])
    return TreeScores(baseline=baseline, out_of_bag=as_scores(losses, sample.costs, variance))
