"""Misclassification costs drive growth, pruning and decisions, and leave counts and probabilities true."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from gainwood.errors import InvalidOption
from gainwood.tree.predict import predict
from tests.learn import samples
from tests.support.trees import dataset, encode, labels, train

each_algorithm = pytest.mark.parametrize("algorithm", samples.ALGORITHMS)


def credit_cost(**options):
    """Over five folds, when a bad loan costs 5 and a refused good one 1."""
    table, roles = dataset("credit_g")
    fold, total = np.arange(table.n_rows) % 5, 0
    for index in range(5):
        known, new = table.subset(np.flatnonzero(fold != index)), table.take(np.flatnonzero(fold == index))
        tree = train(known, **roles, **options, costs={"bad": {"good": 5}, "good": {"bad": 1}})
        bad, refused = samples.column_of(new, roles["target"]) == 0, samples.predicted(tree, new).decisions == 0
        total += 5 * np.sum(bad & ~refused) + np.sum(refused & ~bad)
    assert tree.classes == ("bad", "good")
    return total


def test_the_default_tree_costs_15_percent_less_than_refusing_every_loan():
    assert credit_cost(algorithm="auto", pruning=None) <= 0.85 * 700


@pytest.mark.parametrize("algorithm", ["c4.5", "cart"])
def test_a_named_algorithm_costs_15_percent_less_than_refusing_every_loan(algorithm):
    """ID3 does not prune by default, and no cost changes the decision of a pure leaf."""
    assert credit_cost(algorithm=algorithm, pruning=None) <= 0.85 * 700


@each_algorithm
def test_a_mistake_may_be_free(algorithm):
    tree = train({"x": [1, 2, 3], "y": "aab"}, algorithm=algorithm, pruning="cost_complexity", costs={"a": {"b": 0}})

    assert labels(tree, [{"x": 3}]) == ["b"]
    assert tree.about.scores.training["cost"] == 0


@each_algorithm
def test_the_cheapest_class_is_predicted_from_true_probabilities(algorithm):
    table = {"x": [1] * 10, "y": "a" * 8 + "b" * 2}
    tree = train(table, algorithm=algorithm, costs={"b": {"a": 5}})
    predictions = predict(tree, encode(tree, [{"x": 1}]))

    assert (predictions.labels(), predictions.answers.tolist()) == (["b"], [[0.8, 0.2]])
    assert tree.nodes.class_counts.tolist() == [[8, 2]]
    assert tree.about.scores.training["cost"] == pytest.approx(0.8)
    assert labels(train(table, algorithm=algorithm, costs={"b": {"a": 3}}), [{"x": 1}]) == ["a"]


def test_the_cheapest_of_three_classes_may_be_the_least_likely():
    tree = train({"y": "aaaabbbbc"}, costs={"a": {"b": 10}, "b": {"a": 10}})

    assert labels(tree, [{}]) == ["c"]


@each_algorithm
@pytest.mark.parametrize("pruning", ["error_based", "cost_complexity"])
def test_pruning_keeps_a_split_that_only_costs_make_worthwhile(algorithm, pruning):
    table = {"x": [0, 0, 1, 1], "y": "abab", "w": [495, 5, 350, 150]}
    options = {"algorithm": algorithm, "pruning": pruning, "weight": "w"}

    assert train(table, **options, metric="accuracy").leaf_count == 1
    assert labels(train(table, **options, costs={"b": {"a": 10}}), [{"x": 0}, {"x": 1}]) == ["a", "b"]


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize(
    ("n_classes", "costs", "class_weight"),
    [(2, {"v0001": {"v0000": 5}}, {0: 1, 1: 5}), (2, "balanced", "balanced"), (4, "balanced", "balanced")],
)
def test_cart_grows_prunes_and_decides_as_with_scikit_learns_class_weights(n_classes, costs, class_weight, criterion):
    table, x, y = samples.numeric(3, 1_500, n_classes)
    tree = train(table, costs=costs, criterion=criterion, max_depth=4, min_leaf_count=20, pruning=None, alpha=0.004)
    model = DecisionTreeClassifier(
        class_weight=class_weight,
        criterion=criterion,
        max_depth=4,
        min_samples_leaf=20,
        ccp_alpha=0.004,
        random_state=0,
    ).fit(x, y)

    assert tree.leaf_count == model.get_n_leaves()
    assert np.array_equal(samples.predicted(tree, table).decisions, model.predict(x))


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_costs_choose_the_splits_that_weighting_the_classes_would(algorithm, n_classes):
    columns = samples.arrays(4, 600, n_classes=n_classes, missing=0.1)
    table = samples.from_arrays(**columns, w=np.where(columns["y"] == 1, 4.0, 1.0))
    costs = {"v0001": {f"v000{other}": 4 for other in range(n_classes) if other != 1}}
    by_costs = train(table, algorithm=algorithm, max_depth=3, ignore=["w"], costs=costs).nodes
    by_weights = train(table, algorithm=algorithm, max_depth=3, weight="w").nodes

    assert np.array_equal(by_costs.class_counts * [1, 4, 1][:n_classes], by_weights.class_counts)


@each_algorithm
def test_equal_costs_change_no_split(algorithm):
    table = samples.generated(5, 400, missing=0.1)
    costs = {"v0000": {"v0001": 3}, "v0001": {"v0000": 3}}
    plain, priced = (train(table, algorithm=algorithm, pruning=None, costs=each) for each in (None, costs))

    samples.assert_same(samples.plain(priced), samples.plain(plain))


@pytest.mark.parametrize(
    ("y", "costs"), [([False, False, True], {"true": {"false": 9}}), ([1, 1, 2], {"2": {"1": 9}})], ids=str
)
def test_classes_that_are_not_text_go_by_their_json_spelling(y, costs):
    assert labels(train({"y": y}, costs=costs), [{}]) == [y[2]]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"godo": {"bad": 2}}, "Did you mean 'good'"),
        ({"good": {"good": 2}}, "not the cheapest"),
        ({"good": {"bad": 0}, "bad": {"good": 0}}, "not the cheapest"),
    ],
)
def test_senseless_costs_are_refused(costs, message):
    with pytest.raises(InvalidOption, match=message):
        train({"x": [1, 2], "y": ["good", "bad"]}, costs=costs)
