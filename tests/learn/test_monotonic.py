"""A monotonic constraint holds over all inputs."""

from itertools import product

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gainwood.errors import InvalidOption
from gainwood.learn.options import PruningOptions
from gainwood.learn.prune.stored import prune
from gainwood.tables.spec import MISSING, UNSEEN
from gainwood.tables.table import Table
from gainwood.tree.nodes import THRESHOLD
from gainwood.tree.predict import predict
from gainwood.tree.validate import validate
from tests.learn import samples
from tests.support.trees import train

MONOTONIC = {"x0": "increasing", "x1": "decreasing"}


def constrained(n_classes, table):
    (target,) = (column for column in table.columns if column.name == "y")
    return {"monotonic": MONOTONIC, "positive_class": target.categories[1] if n_classes else None}


def answers_everywhere(tree):
    """An axis for each column, with a place for each kind of value that the tree tells apart; missing last."""
    axes = []
    for feature, column in enumerate(tree.columns):
        cuts = np.unique(tree.nodes.threshold[(tree.nodes.feature == feature) & (tree.nodes.test == THRESHOLD)])
        axes.append([*range(len(column.categories)), UNSEEN, MISSING] if column.categories else [*cuts, 1e300, np.nan])
    cells = np.array(list(product(*axes))).T
    answers = predict(tree, Table.of(tree.columns, cells, cells.shape[1])).answers
    return answers[:, -1].reshape([len(axis) for axis in axes])


def worst_step(tree):
    answers = answers_everywhere(tree)
    return min(np.diff(answers[:-1], axis=0).min(initial=0), np.diff(-answers[:, :-1], axis=1).min(initial=0))


@pytest.mark.parametrize("missing", [0.0, 0.2])
@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (0, {}),
        (0, {"pruning": "cost_complexity", "alpha": 0.003}),
        (0, {"max_leaves": 12, "min_leaf_count": 3}),
        (2, {}),
        (2, {"criterion": "entropy", "costs": "balanced"}),
        (2, {"pruning": "error_based"}),
        (2, {"pruning": "cost_complexity"}),
        (2, {"algorithm": "auto", "pruning": None}),
        (0, {"algorithm": "auto", "pruning": None}),
    ],
    ids=str,
)
def test_no_input_breaks_the_constraint(n_classes, options, missing):
    broken_without = used = 0
    for seed in range(5):
        table = samples.generated(seed, 150, ["tied", "few", 3, "few"], n_classes=n_classes, missing=missing)
        tree = validate(train(table, **constrained(n_classes, table), **options))

        assert worst_step(tree) == 0
        assert worst_step(prune(tree, PruningOptions(max_depth=3))) == 0
        used += bool(set(tree.required_columns) & set(MONOTONIC))
        broken_without += worst_step(train(table, **options)) < 0
    assert used > 0
    assert broken_without > 0


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("seed", range(4))
def test_the_tree_is_scikit_learns(seed, n_classes):
    table, x, y = samples.numeric(seed, 1_500, n_classes)
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    model = kind(monotonic_cst=[1, -1, 0, 0], max_depth=4, min_samples_leaf=30, random_state=0).fit(x, y)
    tree = train(table, **constrained(n_classes, table), max_depth=4, min_leaf_count=30)
    expected = model.predict_proba(x)[:, 1] if n_classes else model.predict(x)

    np.testing.assert_allclose(samples.predicted(tree, table).answers[:, -1], expected, atol=1e-9)


def test_a_bounded_answer_leaves_the_counts_true():
    columns = samples.arrays(0, 300, ["tied", "few", 3, "few"])
    table = samples.from_arrays(**columns)
    tree = train(table, **constrained(2, table))
    reached, leaves = samples.predicted(tree, table).node_ids, tree.nodes.feature < 0
    counts = np.zeros_like(tree.nodes.class_counts)
    np.add.at(counts, (reached, columns["y"]), 1)

    assert np.array_equal(tree.nodes.class_counts[leaves], counts[leaves])
    assert not np.allclose(tree.nodes.answer[leaves], counts[leaves] / tree.nodes.weight[leaves, None])


RISK = {"late": [0, 0, 1, 1], "y": ["bad", "good"] * 2, "w": [9, 891, 30, 70]}


def test_a_direction_is_refused_until_the_class_is_named_and_then_speaks_of_that_class():
    options = {"weight": "w", "monotonic": {"late": "increasing"}}

    with pytest.raises(InvalidOption, match="positive_class"):
        train(RISK, **options)
    assert train(RISK, **options, positive_class="bad").nodes.answer[1:, 0].tolist() == [0.01, 0.3]
    assert train(RISK | {"y": ["Yes", "No"] * 2}, **options).leaf_count == 2


def test_a_direction_that_the_data_plainly_contradicts_gets_a_warning():
    rows = {name: np.repeat(RISK[name], RISK["w"]).tolist() for name in ("late", "y")}

    def warned(positive_class):
        tree = train(rows, monotonic={"late": "increasing"}, positive_class=positive_class)
        return ("against_monotonic", "late") in {(each.code, each.column) for each in tree.about.warnings}

    assert (warned("good"), warned("bad")) == (True, False)


def test_a_leaf_of_good_rows_among_noise_is_not_certain_under_auto():
    table = {"late": [0, 1, 1], "y": [0, 0, 1], "w": [415, 300, 60]}
    tree = train(table, algorithm="auto", pruning=None, weight="w", monotonic={"late": "increasing"})

    assert tree.nodes.class_counts[1].tolist() == [415, 0]
    assert 0 < tree.nodes.answer[1, 1] < 0.01
