"""A tree whose tests a forest chose (after Breiman and Shang's born-again trees, and Domingos's CMM).

Deep in a tree few rows are left, and the best split is mostly luck. So a small random forest answers many made-up
rows, and the tests are chosen on those. The real rows then go through the tests, which gives every node its true
statistics and removes the tests that they do not need. Of the forest, only its mean answer at each node is kept.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats
from gainwood.learn.forest.members import cells_of, members
from gainwood.learn.grow.batches import BatchGrower
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.grow.node_plan import REGROW, keeping
from gainwood.learn.prune.best_first import beyond_best_first
from gainwood.learn.prune.levels import split_gains
from gainwood.learn.prune.path import levels
from gainwood.learn.sample import Sample, grid_for
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Grown, Method
from gainwood.learn.select.subsample import rows_with
from gainwood.tables.spec import Column
from gainwood.tables.table import slots_of
from gainwood.tree.candidates import no_candidates
from gainwood.tree.descent import reach
from gainwood.tree.forest.model import roots_of
from gainwood.tree.forest.predict import add_answers
from gainwood.tree.model import decide
from gainwood.tree.nodes import Nodes, add_up, collapse, parents

_MADE_UP_PER_ROW = 10
_LEAST_EFFORT, _FEWEST_TREES = 1 / 3, 12  # For the tree of a fold.
_MOST_AT_FULL_EFFORT = 500, 100  # Rows, or those of the rarer of two classes.
_LARGEST_BAG = 12_000, 1_500  # Of a member with large leaves: rows, and those of the rarer of two classes.
_NUMBER = Column("", "numeric")


class _Teaching(NamedTuple):
    tree_count: int
    fewest_rows: int  # Made-up ones.
    most_rows: int
    swapped_share: float  # A made-up row is a real one with this share of its cells taken from others.


# A forest with leaves of one row has fine detail near the real rows. One with larger leaves is smooth everywhere.
_FINE = _Teaching(32, 3_000, 100_000, 0.3)
_SMOOTH = _Teaching(48, 8_000, 40_000, 0.8)
_REGRESSION = _Teaching(32, 8_000, 40_000, 0.5)


def distil(
    grower: Grower,
    method: Method,
    folds: Folds,
    weight: Floats,
    threads: int,
    on_members: Callable[[Nodes], None] | None = None,
) -> tuple[Grown, Floats]:
    """The tree, and its splits' levels. Those come from the made-up rows, which say better what to prune.

    `on_members` gets the forest of a fold's tree. That tree is only measured, so it is made with less effort.
    """
    sample, growth, random = grower.sample, method.growth, np.random.default_rng(method.options.seed)
    if first_test := method.first_test:  # The real rows settle it, or refuse it.
        first_test = keeping(grower.grow(replace(growth, max_depth=1), weight, plan=first_test)[0], True, REGROW)
    (rows, counts), smooth = folds.distinct(weight), method.forest_leaf > 1
    tree_count, fewest, most, swapped_share = _REGRESSION if not sample.n_classes else _SMOOTH if smooth else _FINE
    effort = _effort(counts.sum(), sample) if on_members else 1.0
    n_made_up = int(effort * np.clip(_MADE_UP_PER_ROW * counts.sum(), fewest, most))
    tree_count = trees_for_a_fold(tree_count, counts.sum(), sample) if on_members else tree_count
    made_up = _make_up(sample, rows, counts, n_made_up, random, swapped_share)
    answers = np.zeros((made_up.n_rows, made_up.n_classes or 1))
    share = min(rows_with(*_LARGEST_BAG, sample) / counts.sum(), 1.0) if smooth else 1.0
    for nodes in small_forest(method, tree_count, folds, weight, random, threads, grower.max_nodes, share):
        add_answers(nodes, roots_of(nodes), cells_of(made_up), answers, threads=threads)
        if on_members:
            on_members(nodes)
    answers /= tree_count

    learning = replace(growth, min_leaf_count=max(2.0, n_made_up / counts.sum() / 3))
    if not sample.n_classes or sample.has_rare_class or (sample.n_classes == 2 and smooth):
        # With a rare class nearly every label is the common one, so the tree learns the probability. On the scale
        # of asin √p, the step from 1% to 4% is as long as that from 50% to 60%, as it is in standard errors.
        target = np.arcsin(np.sqrt(answers[:, 1].clip(0.0, 1.0))) if sample.n_classes else answers[:, 0].copy()
        made_up = replace(made_up, target_column=_NUMBER, labels=made_up.labels[:0], target=target)
        least_loss = float(target.var()) * n_made_up / (3 * max(counts.sum(), 1_000))  # Pruning would remove the rest.
        learning = replace(learning, criterion="squared_error", min_loss=least_loss)
    else:
        _label(made_up, answers[:n_made_up], sample.costs)
    student = Grower(made_up, threads)
    tests, _ = student.grow(learning, plan=first_test)
    nodes, _ = grower.grow(growth, weight, plan=keeping(tests, method.pinned_in(tests)))
    on_made_up, _ = student.grow(learning, plan=keeping(nodes, method.pinned_in(nodes)))
    grown = method.grown(nodes, no_candidates(sample.n_classes), _means_by_node(nodes, made_up, answers))
    if max_leaves := method.options.max_leaves:
        gains = split_gains(on_made_up, learning.criterion, None, grown.pinned)
        beyond, _ = beyond_best_first(on_made_up, gains, max_leaves)
        grown, on_made_up = grown.without(beyond), collapse(on_made_up, beyond)[0]
    return grown, levels(on_made_up, "cost_complexity", learning.criterion, None, grown.pinned)


def trees_for_a_fold(usual: int, n_rows: float, sample: Sample) -> int:
    return max(round(_effort(n_rows, sample) * usual), _FEWEST_TREES)


def _effort(n_rows: float, sample: Sample) -> float:
    """With few rows of a class, a tree made with less is clearly worse, and its scores mislead the choice."""
    return float(np.clip(rows_with(*_MOST_AT_FULL_EFFORT, sample) / n_rows, _LEAST_EFFORT, 1.0))


def small_forest(
    method: Method,
    tree_count: int,
    folds: Folds,
    weight: Floats,
    random: np.random.Generator,
    threads: int,
    max_nodes: int,
    share: float = 1.0,
) -> Iterator[Nodes]:
    batches = BatchGrower(folds.sample, tree_count, threads, max_nodes)
    growth = member_growth(method, folds.sample)
    return members(batches, growth, folds.bootstraps(weight, random, share), random)


def member_growth(method: Method, sample: Sample) -> GrowthOptions:
    n_features = max(2, round(1.3 * math.sqrt(len(sample.columns)))) * (1 if sample.n_classes else 2)
    criterion = "entropy" if sample.n_classes and method.forest_leaf > 1 else method.growth.criterion
    return replace(
        method.growth,
        criterion=criterion,
        max_depth=None,
        min_leaf_count=method.forest_leaf,
        features_per_node=n_features,
    )


def _means_by_node(nodes: Nodes, made_up: Sample, answers: Floats) -> Floats:
    ends, parent = reach(nodes, made_up.slots, made_up.numbers, made_up.codes)[0], parents(nodes)
    sums = np.array([np.bincount(ends, values, len(parent)) for values in (np.ones(len(ends)), *answers.T)])
    for values in sums:
        add_up(parent, values)
    return np.ascontiguousarray((sums[1:] / sums[0]).T)


def _label(made_up: Sample, answers: Floats, costs: Floats | None) -> None:
    """With costs, a row also weighs what its second best decision would lose, so that close calls count for little."""
    made_up.labels[: len(answers)] = decide(answers, costs)
    if costs is not None and len(costs) > 1:
        expected = np.sort(answers @ costs, axis=1)
        regret = expected[:, 1] - expected[:, 0]
        made_up.weight[: len(answers)] = np.maximum(np.ceil(64 * regret / (regret.mean() or 1.0)), 1.0) / 64


def _make_up(
    sample: Sample,
    rows: NDArray[np.intp],
    counts: Floats,
    n_made_up: int,
    random: np.random.Generator,
    swapped_share: float,
) -> Sample:
    """The made-up rows, still with the classes of the rows that they were made from, and then the real ones."""
    pool = random.choice(rows, n_made_up, p=counts / counts.sum())
    bases, slots = np.append(pool, rows), slots_of(sample.columns)
    n_categorical = sum(column.is_categorical for column in sample.columns)
    numbers = np.empty((len(slots) - n_categorical, len(bases)))
    codes = np.empty((n_categorical, len(bases)), np.int32)
    for column, own_slot, slot in zip(sample.columns, sample.slots, slots, strict=True):
        sources, swapped = bases.copy(), np.flatnonzero(random.random(n_made_up) < swapped_share)
        sources[swapped] = pool[random.integers(n_made_up, size=len(swapped))]
        if column.is_categorical:
            codes[slot] = sample.codes[own_slot, sources]
        else:
            numbers[slot] = sample.numbers[own_slot, sources]
    grid = grid_for(2 * n_made_up + counts.sum())
    return replace(
        sample,
        slots=slots,
        numbers=numbers,
        codes=codes,
        labels=sample.labels[bases] if sample.n_classes else sample.labels,
        weight=np.append(np.ones(n_made_up), np.ceil(counts / grid) * grid),
        grid=grid,
        costs=None,  # The forest's labels already heed them.
    )
