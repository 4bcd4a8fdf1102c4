"""What must not change a tree: the order of the rows, the threads, weights for repeats, and the scale of things."""

import numpy as np
import pytest

from gainwood.tree.validate import validate
from tests.learn import samples
from tests.support.trees import train

COSTS = {"v0000": {"v0001": 3.3}, "v0001": {"v0000": 0.7}}
# The number of classes, and the options.
WAYS = {
    "id3": (3, {"algorithm": "id3"}),
    "id3 min_gain": (2, {"algorithm": "id3", "pruning": "min_gain"}),
    "c4.5": (3, {"algorithm": "c4.5", "pruning": "error_based"}),
    "c4.5 unpruned": (2, {"algorithm": "c4.5"}),
    "c4.5 costs": (2, {"algorithm": "c4.5", "pruning": "error_based", "costs": COSTS}),
    "c4.5 entropy_loss": (2, {"algorithm": "c4.5", "pruning": "entropy_loss"}),
    "cart": (4, {}),
    "cart cross-validated": (2, {"pruning": "cost_complexity"}),
    "cart costs": (3, {"pruning": "cost_complexity", "costs": COSTS, "criterion": "entropy"}),
    "cart balanced": (2, {"pruning": "cost_complexity", "costs": "balanced"}),
    "cart monotonic": (2, {"monotonic": {"x0": "increasing"}, "max_leaves": 30, "positive_class": "v0001"}),
    "regression": (0, {}),
    "regression cross-validated": (0, {"pruning": "cost_complexity"}),
}


def assert_identical(tree, other):
    assert tree.fingerprint == other.fingerprint
    assert np.array_equal(tree.nodes.weight, other.nodes.weight)
    for name in ("node", "feature", "threshold", "verdict", "score", "branches", "category_code", "category_branch"):
        assert np.array_equal(getattr(tree.candidates, name), getattr(other.candidates, name)), name


def weighted(seed, n_rows, n_classes, weights, features=samples.MIXED):
    columns, random = samples.arrays(seed, n_rows, features, n_classes, missing=0.1), np.random.default_rng(seed)
    w = {"ones": np.ones(n_rows), "whole": random.integers(0, 4, n_rows) * 1.0, "fractions": random.random(n_rows) * 3}
    columns["y"] = columns["y"] if n_classes else columns["y"] + random.random(n_rows) / 7
    return samples.from_arrays(**columns, w=w[weights])


@pytest.mark.parametrize("way", WAYS)
def test_a_weight_is_that_many_rows_and_a_weight_of_0_is_none(way):
    n_classes, options = WAYS[way]
    for seed in range(6):
        table = weighted(seed, 120, n_classes, "whole")
        repeated = table.subset(np.repeat(np.arange(120), samples.column_of(table, "w").astype(int)))

        assert_identical(train(table, weight="w", **options), train(repeated, ignore=["w"], **options))


@pytest.mark.parametrize("weights", ["ones", "fractions"])
@pytest.mark.parametrize("way", WAYS)
def test_the_order_of_the_rows_changes_nothing(way, weights):
    n_classes, options = WAYS[way]
    for seed in range(10):
        table = weighted(seed, 40 + 20 * seed, n_classes, weights)
        shuffled = table.take(np.random.default_rng(seed).permutation(table.n_rows))

        assert_identical(validate(train(table, weight="w", **options)), train(shuffled, weight="w", **options))


@pytest.mark.parametrize("costs", ["balanced", COSTS])
def test_steps_of_equal_cross_validated_cost_go_to_the_smaller_tree(costs):
    """Rounding in the sum of the costs must not settle the tie: it depends on the order of the rows."""
    for seed in range(40):
        path = train(
            samples.generated(seed, 70), pruning="cost_complexity", costs=costs, metric="accuracy"
        ).about.pruning_path
        chosen = next(step for step in path if step.chosen)
        as_good = [step for step in path if step.cross_validated["cost"] <= chosen.cross_validated["cost"] + 1e-12]

        assert chosen.leaf_count == min(step.leaf_count for step in as_good), f"seed {seed}"


@pytest.mark.parametrize("way", WAYS)
def test_threads_change_nothing(way):
    n_classes, options = WAYS[way]
    weights = "fractions" if list(WAYS).index(way) % 2 else "ones"
    table = weighted(1, 16_000, n_classes, weights, [*samples.MIXED, "many", "few", 12, "few", 2])
    limits = {"weight": "w", "max_depth": 9 if "pruning" in options else None}
    alone = validate(train(table, **options, **limits))

    assert_identical(train(table.take(np.arange(16_000)[::-1]), threads=3, **options, **limits), alone)
    below = np.bincount(alone.parents[1:], alone.nodes.weight[1:], len(alone.parents))
    np.testing.assert_allclose(below[below > 0], alone.nodes.weight[below > 0], rtol=1e-7)


def test_threads_share_a_c45_root_that_blends_nothing_and_then_blend_below_it():
    columns = samples.arrays(2, 20_000, [*samples.MIXED, "many", "few", 4], missing=0.2)
    table = samples.from_arrays(**columns | {"y": columns["y"] + 2 * (columns["x1"] > 0)})
    alone, shared = (train(table, algorithm="c4.5", pruning="error_based", threads=threads) for threads in (1, 2))

    assert alone.nodes.feature[0] == 1
    assert alone.nodes.blended_counts.any()
    assert_identical(shared, alone)


def splits_of(tree):
    return [node.split for node in samples.plain(tree).walk()]


@pytest.mark.parametrize("options", [{}, {"max_leaves": 12}, {"pruning": "cost_complexity"}], ids=str)
@pytest.mark.parametrize(("scale", "shift"), [(2.0**-100, 0), (2.0**-300, 0), (2.0**300, 0), (1, 2.0**36)])
def test_the_scale_of_a_regression_target_changes_no_test(scale, shift, options):
    columns = samples.arrays(3, 200, n_classes=0)
    moved = samples.from_arrays(**columns | {"y": columns["y"] * scale + shift})
    expected = train(samples.from_arrays(**columns), **options)

    assert splits_of(train(moved, task="regression", **options)) == splits_of(expected)


@pytest.mark.parametrize("scale", [2.0**-36, 2.0**36])
@pytest.mark.parametrize("algorithm", samples.ALGORITHMS)
def test_the_unit_of_the_costs_changes_no_test(algorithm, scale):
    table = samples.generated(4, 300, missing=0.1)
    trees = [
        train(table, algorithm=algorithm, pruning=None, costs={"v0000": {"v0001": unit}, "v0001": {"v0000": 2 * unit}})
        for unit in (1.0, scale)
    ]

    assert splits_of(trees[0]) == splits_of(trees[1])


@pytest.mark.parametrize("algorithm", samples.ALGORITHMS)
def test_sampling_weights_count_as_their_ratios_alone(algorithm):
    columns, w = samples.arrays(5, 200), np.random.default_rng(5).uniform(1, 5, 200)
    options = {"algorithm": algorithm, "pruning": None, "weight": "w", "weight_kind": "sampling"}
    small, large = (train(samples.from_arrays(**columns, w=w * scale), **options) for scale in (2.0**-60, 2.0**900))

    assert small.fingerprint == large.fingerprint
    assert small.nodes.weight[0] == pytest.approx(200)
