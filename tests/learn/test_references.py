"""The textbooks, Weka's J48, rpart and scikit-learn, on the public datasets."""

import numpy as np
import pytest

from gainwood.criteria.impurity import entropy, gini, impurities
from gainwood.tables.encode.stored import recode
from gainwood.tree.figures import CONDITIONAL_GINI, GAIN
from gainwood.tree.nodes import LEAF, groups_of
from gainwood.tree.predict import predict
from gainwood.tree.validate import validate
from tests.learn import samples
from tests.support.shared import reference
from tests.support.trees import dataset, train

TEXTBOOK = ["weather_nominal", "contact_lenses", "loan", "buys_computer"]
COMPLETE = [*TEXTBOOK, "weather_numeric", "iris", "credit_g", "glass", "segment", "car", "diabetes", "splice"]
INCOMPLETE = ["vote", "soybean", "labor", "hypothyroid", "mushroom", "breast_cancer", "autos", "titanic", "adult"]
J48_TREES = [("j48", "error_based"), ("j48_unpruned", "none")]


def trained(name, **options):
    table, roles = dataset(name)
    return validate(train(table, **roles, **options))


def root_candidates(tree):
    at_root = (tree.candidates.node == 0).nonzero()[0]
    return {tree.columns[tree.candidates.feature[row]].name: tree.candidates.figures[row] for row in at_root}


@pytest.mark.parametrize("name", TEXTBOOK)
def test_root_figures_are_the_textbooks(name):
    root = reference(name)["root"]
    id3, c45, cart = (trained(name, algorithm=algorithm) for algorithm in ("id3", "c4.5", "cart"))

    assert entropy(id3.nodes.class_counts[0]) == pytest.approx(root["entropy"], abs=1e-6)
    assert gini(id3.nodes.class_counts[0]) == pytest.approx(root["gini"], abs=1e-6)
    for feature, expected in root["features"].items():
        names = ["conditional_entropy", "gain", "split_information", "gain_ratio"]
        for tree in (id3, c45):
            assert root_candidates(tree)[feature][:4] == pytest.approx([expected[key] for key in names], abs=1e-6)
        best_gini = root_candidates(cart)[feature][CONDITIONAL_GINI]
        assert best_gini == pytest.approx(expected["gini_splits"][0]["gini"], abs=1e-6)
    winners = [tree.columns[tree.nodes.feature[0]].name for tree in (id3, c45, cart)]
    assert winners == [root["best_gain"], root["best_gain_ratio"], root["best_gini_split"]["feature"]]


@pytest.mark.parametrize(("key", "pruning"), J48_TREES)
@pytest.mark.parametrize("name", [name for name in COMPLETE + INCOMPLETE if name != "glass"])
def test_c45_is_j48(name, key, pruning):
    j48 = reference(name)[key]
    tree = trained(name, algorithm="c4.5", pruning=pruning)
    predicted = predict(tree, recode(dataset(name)[0], tree.columns, ())).labels()

    assert (tree.leaf_count, tree.node_count) == (j48["leaves"], j48["size"])
    assert tree.columns[tree.nodes.feature[0]].name == j48["root_feature"]
    assert tree.nodes.threshold[0] == pytest.approx(j48["root_threshold"] or 0, abs=1e-6)
    assert [str(label) for label in predicted[:5000]] == j48["predictions"]
    assert tree.about.scores.training["accuracy"] == pytest.approx(j48["training_accuracy"], abs=1e-6)


def slow_c45(name, tree, **options):
    table, roles = dataset(name)
    rows = samples.slow_rows(table, tree.columns, roles["target"])
    confidence = tree.about.parameters.get("confidence_factor")
    return samples.slow_learner(tree, confidence_factor=confidence, **options).grow(rows), rows


@pytest.mark.parametrize(("key", "pruning"), J48_TREES)
@pytest.mark.parametrize("name", ["glass", "labor", "vote", "breast_cancer"])
def test_the_slow_c45_with_j48s_tolerances_is_j48(name, key, pruning):
    j48, tree = reference(name)[key], trained(name, algorithm="c4.5", pruning=pruning)
    slow, rows = slow_c45(name, tree, j48_tolerances=True)
    likeliest = [np.round(slow.predict(row, slack=1e-6), 9).argmax() for row in rows]

    assert (slow.leaf_count, sum(1 + node.empty_branches for node in slow.walk())) == (j48["leaves"], j48["size"])
    assert [str(tree.classes[index]) for index in likeliest] == j48["predictions"]


@pytest.mark.parametrize("pruning", ["error_based", "none"])
def test_glass_differs_from_j48_only_by_comparing_values_exactly(pruning):
    """Its refractive indices lie 0.00001 apart, where J48 sees no cut."""
    tree = trained("glass", algorithm="c4.5", pruning=pruning)

    samples.assert_same(samples.plain(tree), slow_c45("glass", tree)[0])


@pytest.mark.parametrize("name", [*COMPLETE, "abalone", "cpu", "california_housing"])
def test_cart_has_rparts_root_split(name):
    rpart = reference(name)["rpart"]
    tree = trained(name, max_depth=1, ignore=rpart.get("dropped_columns"))
    nodes, column = tree.nodes, tree.columns[tree.nodes.feature[0]]

    if tree.classes:
        gain = nodes.weight[0] * (gini(nodes.class_counts[0]) - tree.split_figures[0, CONDITIONAL_GINI])
    else:
        gain = tree.split_figures[0, GAIN] / nodes.variance[0]
    assert gain == pytest.approx(rpart["improve"], rel=1e-9)
    assert column.name == rpart["feature"] or rpart["tied"]
    if column.name == rpart["feature"] and column.is_categorical:
        groups = [[str(column.categories[code]) for code in group] for group in groups_of(nodes, 0)]
        assert sorted(groups) == sorted([sorted(rpart["left"]), sorted(rpart["right"])])
    elif column.name == rpart["feature"]:
        assert nodes.threshold[0] == pytest.approx(rpart["threshold"], rel=1e-12)


@pytest.mark.parametrize("name", ["iris", "glass", "segment", "diabetes", "cpu", "california_housing"])
def test_cart_agrees_with_the_stable_figures_of_scikit_learn(name):
    sklearn = reference(name)["sklearn"]
    tree = trained(name, max_depth=3)
    nodes, leaves = tree.nodes, tree.nodes.test == LEAF

    assert sklearn["stable"] or sklearn["leaf_impurity_stable"]
    if sklearn["stable"]:
        splits = [(tree.columns[nodes.feature[node]].name, nodes.weight[node]) for node in (~leaves).nonzero()[0]]
        assert splits == [(split["feature"], split["n"]) for split in sklearn["splits"]]
        assert nodes.threshold[~leaves] == pytest.approx([split["threshold"] for split in sklearn["splits"]], rel=1e-6)
    if sklearn["leaf_impurity_stable"]:
        each = impurities(nodes.class_counts, False) if tree.classes else nodes.variance
        assert each[leaves] @ nodes.weight[leaves] / nodes.weight[0] == pytest.approx(sklearn["leaf_impurity"])
    if sklearn["ccp_alphas_stable"]:
        assert [step.value for step in tree.about.pruning_path] == pytest.approx(sklearn["ccp_alphas"])
