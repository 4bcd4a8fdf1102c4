"""A tree whose tests a forest chose (after Breiman and Shang's born-again trees, and Domingos's CMM).

Deep in a tree few rows are left, and the best split is mostly luck. So a small random forest labels many made-up
rows, and the tests are chosen on those. The forest and its rows are then thrown away: the real rows go through
the tests, which gives every node its true statistics and removes the tests that they do not need.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.grow.node_plan import keeping
from gainwood.learn.sample import Sample, grid_for
from gainwood.learn.select.folds import Folds
from gainwood.tables.table import slots_of
from gainwood.tree.descent import reach
from gainwood.tree.model import decide
from gainwood.tree.nodes import Nodes

_FOREST_TREES = 32
_MADE_UP_PER_ROW = 10
_FEWEST_MADE_UP, _MOST_MADE_UP = 3_000, 100_000
_SWAPPED_SHARE = 0.3  # A made-up row is a real one with this share of its cells taken from others.


def distil(grower: Grower, growth: GrowthOptions, folds: Folds, weight: Floats, seed: int) -> tuple[Nodes, Nodes]:
    """The tree, and its twin with the statistics of the made-up rows, which say better what to prune."""
    random = np.random.default_rng(seed)
    rows, counts = folds.distinct(weight)
    n_made_up = int(np.clip(_MADE_UP_PER_ROW * counts.sum(), _FEWEST_MADE_UP, _MOST_MADE_UP))
    made_up = _make_up(grower.sample, rows, counts, n_made_up, random)
    answers = np.zeros((made_up.n_rows, made_up.n_classes or 1))
    features_per_node = max(2, round(1.3 * math.sqrt(len(made_up.columns))))
    for _ in range(_FOREST_TREES):
        drawn = np.zeros(len(weight))
        drawn[rows] = random.poisson(counts)
        member = replace(growth, max_depth=None, features_per_node=features_per_node, seed=int(random.integers(2**30)))
        nodes, _ = grower.grow(member, drawn if drawn.any() else weight)
        answers += nodes.answer.take(reach(nodes, made_up.slots, made_up.numbers, made_up.codes)[0], axis=0)
    _label(made_up, answers[:n_made_up] / _FOREST_TREES, grower.sample.costs)

    student = Grower(made_up, grower.threads)
    tests, _ = student.grow(replace(growth, min_leaf_count=max(2.0, n_made_up / counts.sum() / 3)))
    nodes, _ = grower.grow(growth, weight, plan=keeping(tests))
    return nodes, student.grow(growth, plan=keeping(nodes))[0]


def _label(made_up: Sample, answers: Floats, costs: Floats | None) -> None:
    """With costs, a row also weighs what its second best decision would lose, so that close calls count for little."""
    if not made_up.n_classes:
        made_up.target[: len(answers)] = answers[:, 0]
        return
    made_up.labels[: len(answers)] = decide(answers, costs)
    if costs is not None and len(costs) > 1:
        expected = np.sort(answers @ costs, axis=1)
        regret = expected[:, 1] - expected[:, 0]
        made_up.weight[: len(answers)] = np.maximum(np.ceil(64 * regret / (regret.mean() or 1.0)), 1.0) / 64


def _make_up(
    sample: Sample, rows: NDArray[np.intp], counts: Floats, n_made_up: int, random: np.random.Generator
) -> Sample:
    """The made-up rows, still with the targets of the rows that they were made from, and then the real ones."""
    pool = random.choice(rows, n_made_up, p=counts / counts.sum())
    bases, slots = np.append(pool, rows), slots_of(sample.columns)
    n_categorical = sum(column.is_categorical for column in sample.columns)
    numbers = np.empty((len(slots) - n_categorical, len(bases)))
    codes = np.empty((n_categorical, len(bases)), np.int32)
    for column, own_slot, slot in zip(sample.columns, sample.slots, slots, strict=True):
        sources, swapped = bases.copy(), np.flatnonzero(random.random(n_made_up) < _SWAPPED_SHARE)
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
        target=sample.target if sample.n_classes else sample.target[bases],
        weight=np.append(np.ones(n_made_up), np.ceil(counts / grid) * grid),
        grid=grid,
        costs=None,  # The forest's labels already heed them.
    )
