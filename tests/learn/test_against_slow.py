"""The fast learner grows the slow, obvious one's tree, and predicts as it does."""

import numpy as np
import pytest

from gainwood.tree.predict import predict
from gainwood.tree.stored import pack_tree, unpack_tree
from tests.learn import samples
from tests.support.trees import train

METHODS = {
    "id3": {"algorithm": "id3"},
    "c4.5": {"algorithm": "c4.5"},
    "c4.5 pruned": {"algorithm": "c4.5", "confidence_factor": 0.25},
    "gini": {"algorithm": "cart", "criterion": "gini"},
    "entropy": {"algorithm": "cart", "criterion": "entropy"},
    "squared_error": {"algorithm": "cart", "criterion": "squared_error"},
}


def check(columns, algorithm, **options):
    """Returns the slow learner."""
    table, weight = samples.from_arrays(**columns), "w" if "w" in columns else None
    pruning = "error_based" if "confidence_factor" in options else "none"
    tree = train(table, algorithm=algorithm, pruning=pruning, weight=weight, **options)
    tree = unpack_tree(b"".join(pack_tree(tree)))  # Which validates it.
    learner, found = samples.slow_learner(tree, **options), samples.plain(tree)
    expected = learner.grow(samples.slow_rows(table, tree.columns, "y", weight), found)

    samples.assert_same(found, expected)
    assert tree.leaf_count == expected.leaf_count
    rows = samples.strangers(table, tree.columns, seed=0)
    answers = [expected.predict(row) for row in samples.slow_rows(rows, tree.columns)]
    np.testing.assert_allclose(predict(tree, rows).answers, answers, atol=1e-9)
    return learner


def classes_for(method, n_classes):
    return 0 if method == "squared_error" else n_classes


@pytest.mark.parametrize("missing", [0.0, 0.25])
@pytest.mark.parametrize("method", METHODS)
def test_small_tables_of_every_kind(method, missing):
    for seed in range(40):
        random = np.random.default_rng(seed)
        n_rows, kinds = random.choice([8, 20, 50, 90]), ["many", "tied", "few", "few", 2, 3, 5, 7]
        features = [kinds[index] for index in random.integers(0, len(kinds), random.integers(1, 6))]
        columns = samples.arrays(seed, n_rows, features, classes_for(method, 2 + seed % 4), missing)
        if seed % 3:
            columns["w"] = random.integers(1, 5, n_rows) * 1.0 if seed % 3 == 1 else random.uniform(0.2, 3, n_rows)
        limits = [{}, {}, {"max_depth": 2}, {"min_leaf_count": 4}, {"min_leaf_count": 1.5, "max_depth": 4}][seed % 5]
        print(f"seed {seed}")
        check(columns, **METHODS[method], **limits)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("method", METHODS)
def test_hundreds_of_values_beside_a_few(method, n_classes):
    columns = samples.arrays(n_classes, 500, ["many", "few", "tied", 4], classes_for(method, n_classes), missing=0.1)

    assert len(np.unique(columns["x0"])) > 256
    check(columns, **METHODS[method], max_depth=7)


@pytest.mark.parametrize("n_values", [254, 255, 256, 257, 400])
@pytest.mark.parametrize("method", ["id3", "c4.5 pruned", "gini", "squared_error"])
def test_as_many_values_as_a_byte_holds_and_more(method, n_values):
    random = np.random.default_rng(n_values)
    number, category = (random.permutation(np.arange(1_400) % (n_values + 1)) - 1 for _ in range(2))
    signal = (number > 200) + (category % 3 == 0) + random.normal(0, 0.3, 1_400)
    y = signal.round(1) if method == "squared_error" else signal > 0.6

    check({"x0": np.where(number < 0, np.nan, number), "x1": category, "y": y}, **METHODS[method], max_depth=2)


@pytest.mark.parametrize("missing", [0.0, 0.2])
def test_subtree_raising_at_each_confidence(missing):
    n_raised = 0
    for seed, confidence in enumerate([0.05, 0.25, 0.5, 0.75] * 4):
        columns = samples.arrays(seed, 220, [2, 3, "few", 5, 2, "tied"], 2 + seed % 3, missing, noise=1.2)
        n_raised += check(columns, "c4.5", confidence_factor=confidence, min_leaf_count=1 + seed % 2).n_raised

    assert n_raised >= 10


@pytest.mark.parametrize("method", METHODS)
def test_tables_full_of_ties(method):
    for seed in range(60):
        random = np.random.default_rng(seed)
        columns = {f"x{index}": random.integers(-1, 4, 16) for index in range(3)}
        columns |= {name: np.where(columns[name] < 0, np.nan, columns[name]) for name in ("x0", "x2")}
        y = random.permutation(16) % (2 + seed % 2)
        print(f"seed {seed}")
        check(columns | {"copy": columns["x0"], "y": y * 1.0 if method == "squared_error" else y}, **METHODS[method])


def test_the_grouping_of_many_categories_for_many_classes_is_near_the_best():
    shortfalls = []
    for seed in range(20):
        columns = samples.arrays(seed, 600, [13], n_classes=4)
        counts = np.zeros((13, 4))
        np.add.at(counts, (columns["x0"], columns["y"]), 1)
        right = (np.arange(1, 2**12)[:, None] >> np.arange(13) & 1) @ counts
        purity = sum((side**2).sum(axis=1) / side.sum(axis=1) for side in (right, counts.sum(axis=0) - right))
        nodes = train(samples.from_arrays(**columns), max_depth=1).nodes
        root, *sides = (nodes.class_counts**2).sum(axis=1) / nodes.weight
        shortfalls.append(1 - (sum(sides) - root) / (purity.max() - root))

    assert -1e-9 < min(shortfalls) <= max(shortfalls) < 0.1
    assert np.mean(shortfalls) < 0.01
