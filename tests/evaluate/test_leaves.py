"""Each leaf's figures and the stability index, against the predictor and hand calculation."""

import numpy as np
import pytest

from gainwood.evaluate import leaves
from gainwood.evaluate.scores import evaluate
from gainwood.tables.encode.stored import recode
from gainwood.tree.nodes import LEAF
from gainwood.tree.predict import predict
from tests.evaluate.support import held_out
from tests.learn import samples
from tests.support.trees import encode, train


@pytest.mark.parametrize(("n_classes", "algorithm"), [(0, "cart"), (2, "cart"), (2, "c4.5"), (4, "c4.5"), (4, "id3")])
def test_a_leaf_has_the_rows_that_the_predictor_sends_there(n_classes, algorithm):
    tree, rows, y, _ = held_out(n_classes, algorithm=algorithm)
    weights, predictions = np.random.default_rng(0).uniform(0.1, 4, 400), predict(tree, rows)
    spoken_of = predictions.decisions if n_classes > 2 else np.full(400, tree.positive_class or 0)
    outcomes = [predictions.answers[np.arange(400), spoken_of], y == spoken_of if n_classes else y]
    found = evaluate(tree, rows, y, weights).leaves

    assert {*np.flatnonzero(tree.nodes.test == LEAF), *predictions.node_ids} <= {leaf.node_id for leaf in found}
    assert np.sum([[leaf.share, leaf.training_share] for leaf in found], axis=0) == pytest.approx([1, 1])
    for leaf in found:
        here = predictions.node_ids == leaf.node_id
        assert leaf.count == pytest.approx(weights[here].sum())
        if here.any():
            expected = np.average(outcomes, axis=1, weights=weights * here)
            assert [leaf.predicted, leaf.observed] == pytest.approx(expected)
            assert (leaf.prediction is None) == np.isin(np.flatnonzero(here), predictions.blended_rows).any()


@pytest.mark.parametrize("algorithm", samples.ALGORITHMS)
def test_the_training_rows_have_not_moved_even_where_they_are_blended(algorithm):
    table = samples.generated(0, 600, missing=0.3)
    tree = train(table, algorithm=algorithm, min_leaf_count=10)
    found = evaluate(tree, recode(table, tree.columns, ()), samples.column_of(table, "y"))

    assert found.psi == pytest.approx(0, abs=1e-12)
    assert [leaf.share for leaf in found.leaves] == pytest.approx([leaf.training_share for leaf in found.leaves])


def scored_at(x, weights=None):
    tree = train({"x": [1] * 5 + [2] * 3 + [3] * 2, "y": "aaaaabbbcc"})
    return evaluate(tree, encode(tree, [{"x": value} for value in x]), np.zeros(len(x), np.int32), weights)


def test_the_index_is_as_by_hand():
    # Shares of 0.2, 0.3 and 0.5 against training's 0.5, 0.3 and 0.2: twice 0.3 × ln 2.5.
    assert scored_at([1, 2, 3], np.array([2.0, 3, 5])).psi == pytest.approx(0.5498, abs=1e-4)


def test_a_leaf_without_rows_is_listed_and_the_unit_of_sampling_weights_does_not_move_the_index():
    found = scored_at([1, 1, 2, 2])
    empty = found.leaves[-1]

    assert (empty.prediction, empty.predicted, empty.count, empty.observed, empty.observed_interval) == (
        ("c", 1, 0, None, None)
    )
    assert scored_at([1, 1, 2, 2], np.full(4, 1e6 + 0.5)).psi == pytest.approx(found.psi)


def test_past_the_limit_the_leaves_with_the_most_rows_are_listed(monkeypatch):
    whole = scored_at([1, 1, 2, 3, 3, 3])
    monkeypatch.setattr(leaves, "MOST_LEAVES", 2)
    found = scored_at([1, 1, 2, 3, 3, 3])

    assert [leaf.prediction for leaf in found.leaves] == ["a", "c"]
    assert ([each.code for each in found.warnings], found.psi) == (["leaves_left_out"], whole.psi)


def test_a_forest_has_no_leaves():
    found = evaluate(*held_out(2, algorithm="forest", pruning=None, tree_count=3)[:3])

    assert (found.leaves, found.psi) == (None, None)
