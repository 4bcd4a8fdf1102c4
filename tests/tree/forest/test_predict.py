"""A forest answers and warns as its members do."""

from dataclasses import replace

import numpy as np
import pytest

from gainwood.errors import UncertainValue
from gainwood.tree.forest import predict as predicting
from gainwood.tree.forest.predict import predict_forest
from gainwood.tree.predict import predict
from tests.learn import samples
from tests.support import forests as support
from tests.support.trees import encode, train


def forest_and_rows(n_classes, n_rows):
    table = samples.generated(0, 200, n_classes=n_classes, missing=0.05)
    forest = train(table, algorithm="forest", tree_count=4, max_depth=4)
    rows = samples.strangers(table, forest.columns, 1, n_rows)
    rows.numbers[0, ::7] = 1e6
    return forest, rows


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("n_rows", [1, 90])
@pytest.mark.parametrize("in_parts", [False, True])
def test_the_answer_is_the_mean_of_the_members_and_a_row_is_warned_of_once(n_classes, n_rows, in_parts, monkeypatch):
    if in_parts:
        monkeypatch.setattr(predicting, "_DESCENTS_WORTH_THREADS", 0)
        monkeypatch.setattr(predicting, "_MOST_BLOCK_ROWS", 16)
    forest, rows = forest_and_rows(n_classes, n_rows)
    own, expected = [predict(forest.member(index), rows) for index in range(4)], {}
    for warning in (warning for each in own for warning in each.warnings):
        expected.setdefault((warning.code, warning.column), set()).update(warning.rows)
    predictions = predict_forest(forest, rows)

    np.testing.assert_allclose(predictions.answers, np.mean([each.answers for each in own], axis=0))
    assert {(each.code, each.column): (each.rows, each.row_count) for each in predictions.warnings} == {
        key: (sorted(named), len(named)) for key, named in expected.items()
    }


def test_strict_refuses_a_doubtful_row():
    with pytest.raises(UncertainValue):
        predict_forest(*forest_and_rows(2, 20), strict=True)


def test_a_cutoff_decides_on_the_mean():
    forest = support.forest_of("two classes")
    forest = replace(forest, about=replace(forest.about, cutoff=0.1))

    predictions = predict_forest(forest, encode(forest, support.NEW_ROWS))

    assert predictions.labels() == ["yes" if chance >= 0.1 else "no" for chance in predictions.answers[:, 1]]
    assert (predictions.decisions != predictions.answers.argmax(axis=1)).any()
