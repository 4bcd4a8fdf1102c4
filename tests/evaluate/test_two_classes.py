"""Ranking, calibration and cut-offs, against scikit-learn, scipy and the predictor."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import calibration, metrics

from gainwood.evaluate.cutoffs import MOST_CUTOFFS, calibration_of, cutoffs_of
from gainwood.evaluate.scores import evaluate
from gainwood.tables.spec import UNSEEN
from gainwood.tree.forest.predict import predict_model
from gainwood.tree.nodes import LEAF
from tests.evaluate.support import answered, held_out
from tests.support.trees import encode, train

WEIGHTS = np.random.default_rng(0).integers(1, 5, 400)
each_model = pytest.mark.parametrize(
    "options",
    [
        {"positive_class": "v0000"},
        {"algorithm": "c4.5", "positive_class": "v0001"},
        {"algorithm": "forest", "pruning": None, "tree_count": 10, "positive_class": "v0001"},
    ],
    ids=["cart", "c4.5", "forest"],
)


@each_model
@pytest.mark.parametrize("weights", [np.ones(400, int), WEIGHTS], ids=["", "w"])
def test_the_figures_are_scikit_learns_and_scipys(options, weights):
    tree, rows, y, _ = held_out(2, **options)
    found, weighted = evaluate(tree, rows, y, weights.astype(float)), {"sample_weight": weights}
    positive, predictions = tree.classes.index(options["positive_class"]), predict_model(tree, rows)
    p, is_positive, flagged = predictions.answers[:, positive], y == positive, predictions.decisions == positive
    samples = [p[side].repeat(weights[side]) for side in (is_positive, ~is_positive)]

    assert found.positive_class == options["positive_class"]
    assert found.ks == pytest.approx(stats.ks_2samp(*samples, method="asymp").statistic)
    assert found.average_precision == pytest.approx(metrics.average_precision_score(is_positive, p, **weighted))
    assert found.brier == pytest.approx(metrics.brier_score_loss(is_positive, p, **weighted))
    assert found.precision == pytest.approx(metrics.precision_score(is_positive, flagged, **weighted))
    assert found.recall == pytest.approx(metrics.recall_score(is_positive, flagged, **weighted))
    assert [found.flagged_share, found.predicted, found.observed] == pytest.approx(
        np.average([flagged, p, is_positive], axis=1, weights=weights)
    )
    assert found.false_positive_rate == pytest.approx(np.average(flagged[~is_positive], weights=weights[~is_positive]))
    assert (found.baseline.ks, found.baseline.average_precision) == pytest.approx((0, found.observed))


@each_model
def test_the_cutoffs_are_scikit_learns_curves(options):
    tree, rows, y, _ = held_out(2, **options)
    found, positive = evaluate(tree, rows, y, WEIGHTS.astype(float)), tree.positive_class
    given = y == positive, predict_model(tree, rows).answers[:, positive].round(12)
    false_rates, recalls, cutoffs = metrics.roc_curve(*given, sample_weight=WEIGHTS, drop_intermediate=False)
    precisions = metrics.precision_recall_curve(*given, sample_weight=WEIGHTS)[0][-2::-1]
    flagged = [np.average(given[1] >= cutoff, weights=WEIGHTS) for cutoff in cutoffs[1:]]

    np.testing.assert_allclose(
        [[c.cutoff, c.false_positive_rate, c.recall, c.precision, c.lift, c.flagged_share] for c in found.cutoffs],
        np.column_stack([cutoffs[1:], false_rates[1:], recalls[1:], precisions, precisions / precisions[-1], flagged]),
    )
    assert [each.flagged_share for each in found.cutoffs if each.chosen] == [pytest.approx(found.flagged_share)]


@pytest.mark.parametrize("algorithm", ["cart", "c4.5"])
def test_each_cutoff_says_what_the_tree_would_do_with_it_even_with_fixed_leaves(algorithm):
    tree, rows, y, _ = held_out(2, algorithm=algorithm)
    leaves = np.flatnonzero(tree.nodes.test == LEAF)
    overruled = {int(leaf): tree.classes[1 - tree.decisions[leaf]] for leaf in leaves[[0, 3, -1]]}

    def with_cutoff(cutoff):
        return replace(tree, about=replace(tree.about, cutoff=cutoff, fixed_predictions=overruled))

    listed = evaluate(with_cutoff(0.5), rows, y).cutoffs

    assert len(listed) > 5
    assert listed[-1].flagged_share < 1  # No cut-off flags the leaves that are fixed to the other class.
    for each in listed[:: len(listed) // 5]:
        found, flagged = evaluate(with_cutoff(each.cutoff), rows, y), predict_model(with_cutoff(each.cutoff), rows)
        assert each.flagged_share == pytest.approx(np.mean(flagged.decisions == tree.positive_class))
        assert [other.cutoff for other in found.cutoffs if other.chosen] == [each.cutoff]
        np.testing.assert_allclose(found.confusion_matrix, metrics.confusion_matrix(y, flagged.decisions))


def test_probabilities_that_differ_by_rounding_are_one_cutoff():
    listed = cutoffs_of(answered([0.1 + 0.2, 0.3, 0.9], [1, 0, 1]))

    assert [(each.cutoff, each.flagged_share) for each in listed] == [(0.9, pytest.approx(1 / 3)), (0.3, 1)]


def test_past_the_limit_the_cutoffs_are_spread_out_and_keep_the_models_own():
    p = np.random.default_rng(0).random(25_000)
    listed = cutoffs_of(answered(p, p > 0.3))
    shares = np.array([each.flagged_share for each in listed])

    assert 0.99 * MOST_CUTOFFS < len(listed) <= MOST_CUTOFFS
    assert (shares[0], shares[-1], np.diff(shares).max()) == pytest.approx((1 / 25_000, 1, 3 / 25_000))
    assert [each.cutoff for each in listed if each.chosen] == [p[p > 0.5].min()]


def test_many_probabilities_are_calibrated_in_tenths_as_by_scikit_learn():
    random = np.random.default_rng(0)
    p = random.beta(1, 4, 2_000)
    y = random.random(2_000) < p
    bands = calibration_of(answered(p, y))
    observed, predicted = calibration.calibration_curve(y, p, n_bins=10, strategy="quantile")

    np.testing.assert_allclose([[band.observed, band.predicted] for band in bands], np.c_[observed, predicted])
    np.testing.assert_allclose([[band.low, band.high] for band in bands], np.sort(p).reshape(10, -1)[:, [0, -1]])


def test_few_probabilities_have_a_band_each_and_equal_ones_are_never_parted():
    few = calibration_of(answered([0.1, 0.1, 0.1, 0.7], [0, 0, 1, 1], [1, 2, 1, 5]))
    p = np.concatenate([np.full(700, 0.01), np.linspace(0.1, 0.9, 300)])

    assert [(band.predicted, band.observed, band.count) for band in few] == [(0.1, 0.25, 4), (0.7, 1, 5)]
    assert [band.count for band in calibration_of(answered(p, p > 0.5))] == [700, 100, 100, 100]


def evaluated(x, y):
    tree = train({"x": [1, 2, 2], "y": [0, 1, 1]})
    return evaluate(tree, encode(tree, [{"x": value} for value in x]), np.array(y, np.int32))


def test_with_one_class_only_the_figures_that_need_both_are_null():
    none, only = evaluated([1, 2], [0, 0]), evaluated([1, 2], [1, 1])

    assert (none.ks, none.roc_auc_interval, none.average_precision, none.brier) == (None, None, None, 0.5)
    assert [(each.precision, each.recall, each.lift) for each in none.cutoffs] == [(0, None, None)] * 2
    assert (only.ks, only.roc_auc_interval, only.average_precision, only.false_positive_rate) == (None, None, 1, None)


def test_a_row_of_an_unseen_class_is_not_positive():
    found = evaluated([1, 2, 2, 2], [0, 1, 1, UNSEEN])

    assert (found.roc_auc, found.ks, found.precision, found.observed) == pytest.approx((0.75, 0.5, 2 / 3, 0.5))


@pytest.mark.parametrize("n_classes", [0, 3])
def test_other_trees_have_none_of_these_figures(n_classes):
    found = evaluate(*held_out(n_classes)[:3])

    names = ("positive_class", "roc_auc_interval", "ks", "average_precision", "brier", "calibration", "cutoffs")
    assert [getattr(found, name) for name in names] == [None] * 7
