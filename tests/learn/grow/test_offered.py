"""The features that a forest's node may use."""

from collections import Counter

import numpy as np

from gainwood.learn.algorithms import ALGORITHMS
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import make_plan
from gainwood.learn.sample import prepare
from tests.learn import samples


def roots(columns, features_per_node, n_trees):
    table = samples.from_arrays(**columns)
    grower = Grower(prepare(table, make_plan(TrainingOptions(target="y"), table.columns))[0])
    for seed in range(n_trees):
        growth = GrowthOptions(ALGORITHMS["cart"], "gini", max_depth=1, features_per_node=features_per_node, seed=seed)
        yield tuple(sorted(grower.grow(growth, candidate_floor=0.0)[1].feature.tolist()))


def test_a_node_draws_exactly_k_features_and_every_pair_as_often():
    pairs = Counter(roots(samples.arrays(0, 50, ["many"] * 5), 2, 1_000))

    assert {len(pair) for pair in pairs} == {2}
    assert len(pairs) == 10
    assert all(60 < count < 140 for count in pairs.values())  # 100 each, with a standard deviation of 9.5.


def test_a_node_whose_features_cannot_split_it_draws_again():
    columns = {f"x{index}": np.zeros(20) for index in range(7)} | {"x7": np.arange(20.0), "y": np.arange(20) > 9}

    assert set(roots(columns, 1, 30)) == {(7,)}
