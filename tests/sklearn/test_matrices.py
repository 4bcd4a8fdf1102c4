"""The shortcut for matrices answers as the full rules do for the same rows in a frame."""

import warnings

import numpy as np
import pandas as pd
import pytest

from gainwood import errors
from gainwood.sklearn import ForestClassifier, TreeClassifier, TreeRegressor

WHOLE = {"algorithm": "cart", "pruning": "none"}


def outcome(method, X):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return method(X).tolist(), [str(each.message) for each in caught]


@pytest.mark.parametrize(
    "model",
    [
        TreeClassifier(algorithm="c4.5", n_jobs=2),
        TreeClassifier(**WHOLE, missing=[0.3]),
        ForestClassifier(tree_count=5),
    ],
    ids=repr,
)
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int32"])
def test_answers_and_warnings_are_those_of_a_frame(model, dtype):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 5)).round(1) * [1, 0, 1, 1, 1]
    model.fit(X, X[:, 0] + X[:, 2] * X[:, 4] > 0)
    rows = random.normal(size=(40_000, 5)).round(2)  # Several blocks, and many cells on a threshold.
    rows[9_000::150, 0], rows[35_000, 2] = np.nan if dtype != "int32" else 0, 99
    rows = rows.astype(dtype)

    for method in (model.predict, model.predict_proba):
        expected = outcome(method, pd.DataFrame(rows))
        assert outcome(method, rows) == expected
    assert outcome(model.predict_proba, np.asfortranarray(rows)) == expected
    assert outcome(model.predict_proba, rows[:1])[0] == expected[0][:1]
    has_gaps = dtype != "int32" and not model.missing  # With a marker, training had gaps too.
    assert any("missing in row" in each and " more" in each for each in expected[1]) == has_gaps


@pytest.mark.parametrize("algorithm", ["cart", "c4.5"])
def test_gaps_where_training_had_them_are_no_news_but_hide_none(algorithm):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 2))
    y = X.sum(axis=1) > 0
    X[::5, 0] = np.nan
    model = TreeClassifier(algorithm=algorithm, max_depth=4).fit(X, y)

    for last_row, codes in ([0, 0], []), ([99, 0], ["out_of_range"]), ([0, np.nan], ["missing_value"]):
        rows = np.vstack([X, last_row])
        answers, messages = outcome(model.predict_proba, rows)
        assert (answers, messages) == outcome(model.predict_proba, pd.DataFrame(rows))
        assert [each.partition(":")[0] for each in messages] == codes
    with pytest.raises(errors.UncertainValue, match="missing in row 0"):
        model.predict(X, strict=True)


@pytest.mark.parametrize("scale", [1e-40, 1e-13, 0.1, 1.0, 3e7, 1e30])
def test_a_32_bit_float_next_to_a_threshold_goes_the_way_of_its_shortest_decimal(scale):
    X = np.arange(1, 60)[:, None] * 0.1 * scale
    model = TreeRegressor(**WHOLE).fit(X, np.arange(59.0))
    nearest = np.float32([node["split"]["threshold"] for node in model.nodes()["nodes"] if node["split"]])
    rows = np.concatenate(
        [np.nextafter(nearest, np.float32(-np.inf)), nearest, np.nextafter(nearest, np.float32(np.inf))]
    )

    assert model.predict(rows[:, None]).tolist() == model.predict([[float(str(cell))] for cell in rows]).tolist()


def test_a_refusal_names_the_row_of_the_whole_matrix():
    model, rows = TreeRegressor(**WHOLE).fit([[0.5], [1.5]], [1, 2]), np.ones((20_000, 1))

    rows[19_000] = np.nan
    with pytest.raises(errors.UncertainValue, match="missing in row 19000"):
        model.predict(rows, strict=True)
    rows[19_000] = np.inf
    with pytest.raises(errors.InvalidValue, match="row 19000 has inf"):
        model.predict(rows)


@pytest.mark.filterwarnings("ignore:no_better_than_baseline")
def test_a_single_leaf_answers_without_reading_a_column():
    model = TreeRegressor(**WHOLE).fit(np.ones((4, 2)), [1, 2, 3, 6])

    assert model.predict(np.zeros((3, 2), np.float32)).tolist() == [3, 3, 3]
