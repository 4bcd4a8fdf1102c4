"""Evaluation, against scikit-learn's metrics and hand calculation."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gainwood.errors import InvalidValue
from gainwood.evaluate.scores import evaluate
from gainwood.tables.spec import MISSING, UNSEEN
from gainwood.tree.predict import predict
from tests.evaluate.support import held_out
from tests.learn import samples
from tests.support.trees import encode, train

each_weighting = pytest.mark.parametrize(
    "weights", [None, np.random.default_rng(0).uniform(0.1, 4, 400)], ids=["", "w"]
)


@each_weighting
@pytest.mark.parametrize(("n_classes", "algorithm"), [(2, "cart"), (4, "c4.5")])
def test_class_scores_are_scikit_learns(n_classes, algorithm, weights):
    tree, rows, y, trained_on = held_out(n_classes, algorithm=algorithm)
    found, weighted = evaluate(tree, rows, y, weights), {"sample_weight": weights}
    prior = np.tile(np.bincount(trained_on) / 600, (400, 1))

    for scores, answers in ((found, predict(tree, rows).answers), (found.baseline, prior)):
        guess = answers.argmax(axis=1)
        by_class = [[each.precision, each.recall, each.f1, each.count] for each in scores.by_class]
        expected = metrics.precision_recall_fscore_support(y, guess, zero_division=np.nan, **weighted)
        areas = [metrics.roc_auc_score(y == label, answers[:, label], **weighted) for label in range(n_classes)]
        np.testing.assert_allclose(np.array(by_class, float).T, expected)
        np.testing.assert_allclose(scores.confusion_matrix, metrics.confusion_matrix(y, guess, **weighted))
        assert scores.accuracy == pytest.approx(metrics.accuracy_score(y, guess, **weighted))
        assert scores.log_loss == pytest.approx(metrics.log_loss(y, np.clip(answers, 1e-15, 1), **weighted))
        assert [*(each.roc_auc for each in scores.by_class), scores.roc_auc] == pytest.approx([*areas, np.mean(areas)])
        assert (scores.rmse, scores.cost) == (None, None)


@each_weighting
def test_regression_scores_are_scikit_learns(weights):
    tree, rows, y, trained_on = held_out(0)
    found, measures = evaluate(tree, rows, y, weights), (metrics.root_mean_squared_error, metrics.mean_absolute_error)

    for scores, guess in ((found, predict(tree, rows).labels()), (found.baseline, np.full(400, trained_on.mean()))):
        expected = [measure(y, guess, sample_weight=weights) for measure in (*measures, metrics.r2_score)]
        assert [scores.rmse, scores.mae, scores.r2] == pytest.approx(expected)
    assert (found.accuracy, found.classes, found.row_count) == (None, None, 400)


def evaluated(x, y, weights=None, **options):
    tree = train({"x": [1, 2, 2], "y": "abb"}, **options)
    return evaluate(tree, encode(tree, [{"x": value} for value in x]), np.array(y, np.int32), weights)


def test_the_cost_is_the_mean_over_the_rows():
    found = evaluated([1, 2, 2, 2], [1, 0, 0, 1], costs={"a": {"b": 7}, "b": {"a": 2}})

    assert (found.cost, found.baseline.cost) == ((2 + 7 + 7) / 4, (2 + 2) / 4)


def test_an_unseen_class_counts_as_wrong_and_a_row_without_one_does_not_count():
    found = evaluated([1, 2, 2, 2], [0, MISSING, UNSEEN, 1])

    assert (found.row_count, found.accuracy) == (3, pytest.approx(2 / 3))
    assert (found.confusion_matrix, found.by_class[1].precision) == ([[1, 0, 0], [0, 1, 0], [0, 1, 0]], 0.5)
    assert [(each.code, each.rows) for each in found.warnings] == [("rows_without_target", [1]), ("unseen_class", [2])]


def test_a_score_that_would_be_0_over_0_is_null():
    found = evaluated([1, 1], [0, 0])
    absent = found.by_class[1]

    assert (found.accuracy, found.log_loss, found.roc_auc) == (1, 0, None)
    assert (absent.count, absent.precision, absent.recall, absent.f1) == (0, None, None, None)


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([0, 1], [1, -2], "Row 1 has the weight -2"),
        ([0, 1], [np.nan, 1], "no weight"),
        ([MISSING, 1], [1, 0], "No row"),
    ],
)
def test_rows_that_cannot_be_scored_are_refused(y, weights, message):
    with pytest.raises(InvalidValue, match=message):
        evaluated([1, 2], y, np.array(weights, float))


@pytest.mark.parametrize("weight", [1e-200, 1e200])
def test_the_unit_of_the_weights_changes_no_score(weight):
    found = evaluated([1, 2, 2, 2], [0, 0, 1, 1], np.full(4, weight))

    assert (found.accuracy, found.roc_auc) == pytest.approx((0.75, 0.75))


def test_regression_far_from_zero_is_scored_exactly_and_overflow_is_refused():
    tree = train(samples.from_arrays(x=[1.0, 2.0], y=[1e15, 1e15 + 4]), task="regression")
    rows = encode(tree, [{"x": 1}, {"x": 2}])
    found = evaluate(tree, rows, np.array([1e15 + 1, 1e15 + 5]))

    assert (found.rmse, found.mae, found.r2) == (1, 1, 0.75)
    assert evaluate(tree, rows, np.array([1e15, 1e15])).r2 is None
    with pytest.raises(InvalidValue, match="overflow"):
        evaluate(tree, rows, np.array([1e200, -1e200]))


@pytest.mark.parametrize("n_classes", [0, 3])
def test_importance_is_scikit_learns(n_classes):
    table, x, y = samples.numeric(0, 1_000, n_classes)
    criterion, kind = ("entropy", DecisionTreeClassifier) if n_classes else ("squared_error", DecisionTreeRegressor)
    shares = kind(criterion=criterion, max_depth=4, min_samples_leaf=25).fit(x, y).feature_importances_
    importance = train(table, criterion=criterion, max_depth=4, min_leaf_count=25).importance

    assert importance == pytest.approx({f"x{index}": share for index, share in enumerate(shares) if share})
    assert list(importance.values()) == sorted(importance.values(), reverse=True)
