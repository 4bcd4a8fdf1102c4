"""Every pruning method, against brute force, hand calculation and scikit-learn."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gainwood.errors import InvalidOption
from gainwood.evaluate.scores import evaluate
from gainwood.learn.options import PruningOptions
from gainwood.learn.prune.stored import prune
from gainwood.tables.encode.stored import recode
from gainwood.tree.validate import validate
from tests.learn import samples, slow
from tests.support.trees import train

each_algorithm = pytest.mark.parametrize("algorithm", samples.ALGORITHMS)
each_criterion = pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 3), ("entropy", 2), ("squared_error", 0)]
)


def further(tree, **options):
    return validate(prune(tree, PruningOptions(**options)))


def as_leaf(node):
    return slow.Node(node.weight, node.answer)


def subtrees(node):
    yield as_leaf(node)
    for children in product(*map(list, map(subtrees, node.children))) if node.children else []:
        yield replace(node, children=list(children))


def total_loss(tree, criterion):
    leaves = [node for node in tree.walk() if not node.children]
    impurity = slow.bits if criterion == "entropy" else lambda shares: 1 - sum(share**2 for share in shares)
    return sum(leaf.weight * impurity(leaf.answer) for leaf in leaves)


def peer(criterion, **options):
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    return kind(criterion=criterion, random_state=0, **options)


def assert_as_peer(tree, table, model, x):
    expected = model.predict_proba(x) if tree.classes else model.predict(x)[:, None]
    assert tree.leaf_count == model.get_n_leaves()
    np.testing.assert_allclose(samples.predicted(tree, table).answers, expected, atol=1e-9)


@each_algorithm
@pytest.mark.parametrize("method", ["entropy_loss", "cost_complexity"])
def test_the_subtree_of_least_penalised_loss_is_found(method, algorithm):
    criterion = "gini" if (algorithm, method) == ("cart", "cost_complexity") else "entropy"
    sizes, n_empty = set(), 0
    for seed in range(6):
        table = samples.generated(seed, 70, [7, "few", 3, "tied"], n_classes=3, missing=0.1 * (seed % 2))
        options = {"algorithm": algorithm, "max_depth": 2 if algorithm == "id3" else 4}
        whole = train(table, **options)
        every = [(total_loss(each, criterion), each.leaf_count) for each in subtrees(samples.plain(whole))]
        n_empty += whole.nodes.empty_branches.sum()
        for price in (0.31, 0.83, 1.57, 2.9, 5.3, 50):
            alpha = price if method == "entropy_loss" else price / 70
            tree = validate(train(table, pruning=method, alpha=alpha, **options))
            least = min(loss + price * n_leaves for loss, n_leaves in every)

            assert total_loss(samples.plain(tree), criterion) + price * tree.leaf_count == pytest.approx(least)
            assert further(whole, pruning=method, alpha=alpha).fingerprint == tree.fingerprint
            sizes.add(tree.leaf_count)
    assert len(sizes) > 4
    assert (n_empty > 0) == (algorithm == "c4.5")


@each_criterion
def test_cost_complexity_has_scikit_learns_path_and_trees(criterion, n_classes):
    table, x, y = samples.numeric(1, 900, n_classes)
    limits = {"max_depth": 4}
    alphas = peer(criterion, min_samples_leaf=20, **limits).cost_complexity_pruning_path(x, y).ccp_alphas
    path = train(table, criterion=criterion, min_leaf_count=20, **limits).about.pruning_path

    assert [step.value for step in path] == pytest.approx(alphas)
    for alpha in (alphas[:-1] + alphas[1:]) / 2:
        tree = train(table, criterion=criterion, min_leaf_count=20, pruning=None, alpha=alpha, **limits)
        assert_as_peer(tree, table, peer(criterion, min_samples_leaf=20, ccp_alpha=alpha, **limits).fit(x, y), x)


@each_criterion
@pytest.mark.parametrize("max_leaves", [2, 3, 7, 20])
def test_max_leaves_gives_scikit_learns_best_first_tree(criterion, n_classes, max_leaves):
    table, x, y = samples.numeric(2, 2_000, n_classes)
    tree = validate(train(table, criterion=criterion, max_leaves=max_leaves, min_leaf_count=15))

    assert_as_peer(tree, table, peer(criterion, max_leaf_nodes=max_leaves, min_samples_leaf=15).fit(x, y), x)


@each_algorithm
@pytest.mark.parametrize("max_leaves", [1, 2, 5, 12, 40, 10_000])
def test_max_leaves_holds_and_cuts_what_pruning_the_whole_tree_would(algorithm, max_leaves):
    table = samples.generated(3, 400, missing=0.1)
    tree = validate(train(table, algorithm=algorithm, max_leaves=max_leaves))
    later = further(train(table, algorithm=algorithm), max_leaves=max_leaves)

    assert max(tree.leaf_count, later.leaf_count) <= max_leaves
    assert algorithm == "c4.5" or tree.fingerprint == later.fingerprint  # C4.5 collapses after the cut.


def test_max_leaves_holds_after_raised_subtrees_fill_their_branches():
    for seed in range(30):
        table = samples.generated(seed, 200, [4, 3, 6, 2, 5], missing=0.1)
        assert train(table, algorithm="c4.5", pruning="error_based", max_leaves=15).leaf_count <= 15


@pytest.mark.parametrize(("min_gain", "n_leaves"), [(0, 4), (0.31, 4), (0.32, 3), (1, 3), (1.01, 1)])
def test_min_gain_merges_from_the_bottom_up(min_gain, n_leaves):
    """By hand, the root gains 0.0488 bits on a; then b gains 1 where a = p, and 0.3113 where a = q."""
    table = {"a": "ppqqq", "b": "rsrss", "y": "nyyyn", "w": [4, 4, 4, 2, 2]}

    assert train(table, algorithm="id3", weight="w", pruning=None, min_gain=min_gain).leaf_count == n_leaves


def merged(node, should_merge):
    node = replace(node, children=[merged(child, should_merge) for child in node.children])
    return as_leaf(node) if node.children and should_merge(node) else node


@each_algorithm
@pytest.mark.parametrize("min_gain", [0.07, 0.23, 0.61])
def test_min_gain_on_every_algorithm(algorithm, min_gain):
    def gains_too_little(node):
        gain = slow.bits(node.answer) - total_loss(node, "entropy") / node.weight
        return gain < min_gain and not any(child.children for child in node.children)

    table = samples.generated(4, 300, n_classes=3)
    whole = train(table, algorithm=algorithm, max_depth=4)
    expected = merged(samples.plain(whole), gains_too_little)

    assert expected.leaf_count < whole.leaf_count or min_gain < 0.1
    samples.assert_same(samples.plain(further(whole, min_gain=min_gain)), expected)
    tree = train(table, algorithm=algorithm, max_depth=4, pruning=None, min_gain=min_gain)
    samples.assert_same(samples.plain(tree), expected)


@pytest.mark.parametrize(("min_gain", "n_leaves"), [(0.9, 4), (2, 3), (5, 2), (111, 1)])
def test_min_gain_for_regression_is_the_fall_in_variance(min_gain, n_leaves):
    table = {"x": [1, 2, 3, 4], "y": [0, 2, 20, 24]}  # The splits remove variances of 110.25, 1 and 4.

    assert train(table, task="regression", pruning=None, min_gain=min_gain).leaf_count == n_leaves


@each_algorithm
@pytest.mark.parametrize("confidence", [0.02, 0.25, 0.5])
def test_error_based_pruning_of_a_stored_tree_replaces_subtrees_by_leaves(algorithm, confidence):
    table = samples.generated(5, 400, missing=0.1, noise=1.5)
    whole = train(table, algorithm=algorithm)
    expected = merged(
        samples.plain(whole),
        lambda node: slow.estimate(as_leaf(node), confidence) <= slow.estimate(node, confidence) + 0.1,
    )
    tree = further(whole, confidence_factor=confidence)

    assert expected.leaf_count < whole.leaf_count
    samples.assert_same(samples.plain(tree), expected)
    if algorithm != "c4.5":  # Which also raises subtrees, when it has the rows.
        assert (
            train(table, algorithm=algorithm, pruning=None, confidence_factor=confidence).fingerprint
            == tree.fingerprint
        )


def scores_on(tree, table):
    return vars(evaluate(tree, recode(table, tree.columns, ()), samples.column_of(table, "y")))


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (3, {"algorithm": "id3", "pruning": "min_gain"}),
        (2, {"algorithm": "c4.5", "pruning": "entropy_loss"}),
        (2, {"pruning": "cost_complexity", "costs": "balanced"}),
        (0, {"pruning": "cost_complexity", "monotonic": {"x0": "increasing"}}),
    ],
    ids=str,
)
def test_each_step_of_the_path_has_the_size_and_scores_of_its_tree(n_classes, options):
    table = samples.generated(6, 150, n_classes=n_classes, missing=0.1)
    tuned = train(table, **options)
    path, whole = tuned.about.pruning_path, train(table, **options | {"pruning": "none"})
    [chosen] = [step for step in path if step.chosen]

    assert (path[0].value, path[0].leaf_count, path[-1].leaf_count) == (0, whole.leaf_count, 1)
    assert (chosen.leaf_count, chosen.training) == (tuned.leaf_count, tuned.about.scores.training)
    assert tuned.about.scores.cross_validated.keys() == chosen.cross_validated.keys()
    assert tuned.about.scores.baseline == path[-1].training
    for step in path:
        tree = further(whole, pruning=options["pruning"], **{step.parameter: step.value})
        scores = scores_on(tree, table)
        assert tree.leaf_count == step.leaf_count
        assert step.training == pytest.approx({name: scores[name] for name in step.training}, abs=1e-7)


@pytest.mark.parametrize(("algorithm", "n_classes"), [("id3", 2), ("cart", 3), ("cart", 0)])
def test_cross_validation_of_ten_rows_leaves_one_out(algorithm, n_classes):
    table = samples.generated(7, 10, ["many", "many"], n_classes=n_classes)
    options, y = {"algorithm": algorithm}, samples.column_of(table, "y")
    folds = [train(table.take(np.delete(np.arange(10), row)), **options) for row in range(10)]
    held_out = [samples.predicted(tree, table.take([row])) for row, tree in enumerate(folds)]
    if n_classes:
        expected = {"accuracy": np.mean([each.decisions[0] for each in held_out] == y)}
    else:
        expected = {"rmse": np.sqrt(np.mean(([each.labels()[0] for each in held_out] - y) ** 2))}
    tuned = train(table, pruning="cost_complexity", **options).about
    asked = train(table, cross_validate=True, **options).about

    assert tuned.scores.folds == asked.scores.folds == 10
    for scores in (tuned.pruning_path[0].cross_validated, asked.scores.cross_validated):
        assert {name: scores[name] for name in expected} == pytest.approx(expected)


@each_algorithm
@pytest.mark.parametrize("method", ["entropy_loss", "cost_complexity"])
def test_cross_validation_finds_the_one_true_split_under_noise(algorithm, method):
    random = np.random.default_rng(8)
    columns = samples.arrays(8, 1_000)
    table = samples.from_arrays(**columns | {"y": (columns["x1"] > 0) ^ (random.random(1_000) < 0.15)})
    tree = train(table, algorithm=algorithm, pruning=method)

    assert (tree.required_columns, tree.leaf_count) == (["x1"], 2)
    assert tree.about.scores.cross_validated["accuracy"] == pytest.approx(0.85, abs=0.03)


@each_algorithm
@pytest.mark.parametrize("method", ["min_gain", "entropy_loss", "cost_complexity"])
def test_the_resolved_parameters_give_the_same_tree_again(algorithm, method):
    table = samples.generated(9, 300, missing=0.1)
    tree = train(table, algorithm=algorithm, pruning=method)

    assert ("min_gain" if method == "min_gain" else "alpha") in tree.about.parameters
    assert train(table, algorithm=algorithm, **tree.about.parameters).fingerprint == tree.fingerprint


def test_a_long_path_is_thinned_but_keeps_both_ends_and_the_given_value():
    table = samples.generated(10, 3_000, n_classes=0)
    tree = train(table, pruning=None, alpha=1.234e-4)
    sizes = [step.leaf_count for step in tree.about.pruning_path]

    assert 30 < len(sizes) <= 101
    assert sizes == sorted(set(sizes), reverse=True)
    assert (sizes[0], sizes[-1]) == (train(table).leaf_count, 1)
    assert [step.leaf_count for step in tree.about.pruning_path if step.chosen] == [tree.leaf_count]


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_cutting_a_stored_tree_at_a_depth_gives_the_tree_grown_to_it(algorithm):
    table = samples.generated(11, 300, missing=0.1)
    whole = train(table, algorithm=algorithm, pruning="cost_complexity", alpha=0)
    before, tree = whole.nodes.test.copy(), further(whole, max_depth=2)
    expected = train(table, algorithm=algorithm, max_depth=2)

    assert tree.fingerprint == expected.fingerprint
    assert tree.about.scores.training == pytest.approx(expected.about.scores.training)
    assert tree.about.scores.cross_validated is None
    assert np.array_equal(whole.nodes.test, before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say how far"),
        ({"pruning": "cost_complexity"}, "needs `alpha`"),
        ({"pruning": "min_gain"}, "needs `min_gain`"),
        ({"confidence_factor": 0.1}, "needs classes"),
        ({"alpha": 1, "min_gain": 1}, "different pruning methods"),
    ],
)
def test_pruning_a_stored_tree_needs_a_clear_order(options, message):
    with pytest.raises(InvalidOption, match=message):
        further(train({"x": [1, 2], "y": [0.5, 1.5]}), **options)


@pytest.mark.parametrize(
    "how", [{"max_leaves": 9}, {"max_depth": 3}, {"confidence_factor": 0.01}, {"alpha": 0.02}], ids=str
)
def test_a_pruned_tree_that_blends_states_the_scores_that_evaluating_gives(how):
    table = samples.generated(8, 300, n_classes=3, missing=0.2)
    once = further(train(table, algorithm="c4.5"), **how)

    for tree in (once, further(once, max_leaves=5)):
        stated, scores = tree.about.scores.training, scores_on(tree, table)
        assert stated == pytest.approx({name: scores[name] for name in ("accuracy", "log_loss", "roc_auc")}, abs=1e-6)
