"""What `fit` and `predict` take, and what they refuse."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gainwood import errors
from gainwood.sklearn import ForestClassifier, GainwoodWarning, TreeClassifier, TreeRegressor

WHOLE = {"algorithm": "cart", "pruning": "none"}


@pytest.fixture
def model(loans):
    return TreeClassifier(**WHOLE, max_depth=3).fit(loans, "outcome")


def test_every_form_of_a_table_gives_one_tree(loans):
    X, y = loans.drop(columns=["outcome", "grade"]), loans["outcome"]
    expected = TreeClassifier(**WHOLE).fit(X, y)

    for form in (pl.from_pandas(X), pa.table(X), X.astype(object), X.convert_dtypes(), X.to_dict("records")):
        fitted = TreeClassifier(**WHOLE).fit(form, y.tolist())
        assert (fitted.fingerprint_, fitted.feature_names_in_.tolist()) == (expected.fingerprint_, list(X))
        assert (fitted.predict(form) == y).mean() > 0.99
    unnamed = TreeClassifier(**WHOLE).fit(X.set_axis([f"column_{at}" for at in range(1, 5)], axis=1), y)
    for form in (X.to_numpy(), X.to_numpy().tolist()):
        assert TreeClassifier(**WHOLE).fit(form, y).fingerprint_ == unnamed.fingerprint_


def test_a_frames_columns_are_found_by_name(model, loans):
    shuffled = loans[loans.columns[::-1]].assign(note=[[1]] * len(loans))

    assert model.feature_names_in_.tolist() == ["income", "home", "grade", "opened", "insured"]
    assert model.predict(shuffled).tolist() == model.predict(loans).tolist()
    with pytest.raises(errors.AbsentColumn, match="lacks the column 'income'"):
        model.predict(loans.drop(columns="income"))
    assert (
        model.predict(loans.drop(columns="income"), allow_absent=True) == model.predict(loans.assign(income=np.nan))
    ).all()


def test_an_array_for_a_model_of_a_frame_is_taken_in_order_with_a_warning(model, loans):
    with pytest.warns(GainwoodWarning, match="no_column_names"):
        assert model.predict(loans.drop(columns="outcome").to_numpy()).tolist() == model.predict(loans).tolist()


def test_a_frame_for_a_model_of_an_array_is_taken_in_order(model):
    model.fit(np.array([[0.5, 1], [1.5, 1]]), ["low", "high"])

    assert not hasattr(model, "feature_names_in_")
    assert model.predict(pd.DataFrame({"b": [2.0, 0.0], "a": [0, 2]})).tolist() == ["high", "low"]


def test_a_counter_is_left_out_of_a_frame_but_is_a_feature_of_a_matrix():
    X = np.column_stack([np.arange(120), np.random.default_rng(0).random(120)])
    y = X[:, 0] > 40

    with pytest.warns(GainwoodWarning) as caught:
        of_frame, of_matrix = TreeClassifier().fit(pd.DataFrame(X, columns=["a", "b"]), y), TreeClassifier().fit(X, y)

    assert (of_frame.feature_importances_[0], of_matrix.feature_importances_[0]) == (0, 1)
    assert "id_column: Column 'a' names or counts the rows, like an ID. It was left out" in str(caught[0].message)


def test_options_may_name_columns_by_position_and_classes_by_value():
    X, y = np.array([[1, 0.5, 9], [2, 1.5, 8], [3, 2.5, 7]] * 2), np.array([0, 1, 0] * 2)
    options = {"categorical": [np.int64(0)], "ignore": -1, "monotonic": {1: "increasing"}}

    model = TreeClassifier(**WHOLE, **options, costs={np.int64(1): {0: np.float32(2.1)}}).fit(X, y)

    assert model.nodes()["nodes"][0]["split"]["groups"] in ([[1, 3], [2]], [[2], [1, 3]])
    assert model.parameters_["features"] == ["column_1", "column_2"]
    assert (model.parameters_["monotonic"], model.parameters_["costs"]) == (
        {"column_2": "increasing"},
        {"1": {"0": 2.1}},
    )


def test_a_cutoff_and_a_first_split_reach_the_engine():
    X, y = np.column_stack([np.arange(8) / 2, [0, 1] * 4]), [0, 0, 0, 0, 0, 1, 1, 1]

    model = TreeClassifier(**WHOLE, max_depth=1, first_split={"feature": 1, "threshold": 0.5}, cutoff=0.4).fit(X, y)

    assert model.predict_proba(X[:2]).tolist() == [[0.75, 0.25], [0.5, 0.5]]
    assert model.predict(X[:2]).tolist() == [0, 1]


def test_a_column_named_like_y_stays_a_feature():
    X = pd.DataFrame({"sales": [1.5, 2.5, 3.5, 4.5]})

    model = TreeRegressor(**WHOLE).fit(X, X["sales"] * 2)

    assert model.predict(X).tolist() == [3, 5, 7, 9]


@pytest.mark.filterwarnings("ignore:repeated_rows")
def test_columns_with_a_role_are_no_features_and_need_not_be_sent(loans):
    X = loans.assign(copies=np.arange(len(loans)) % 3 + 1, branch=np.arange(len(loans)) % 100)

    model = TreeClassifier(**WHOLE, weight="copies", group="branch").fit(X, "outcome")
    weighted = TreeClassifier(**WHOLE).fit(loans, "outcome", sample_weight=X["copies"])

    assert (model.n_features_in_, model.feature_importances_[-2:].tolist()) == (7, [0, 0])
    assert model.nodes()["nodes"][0]["count"] == 600
    assert model.predict(loans).tolist() == weighted.predict(loans).tolist()


def test_truth_values_count_as_numbers_where_numbers_are_meant():
    model = TreeRegressor(**WHOLE).fit([[0], [0], [1], [1]], pd.Series([False, True, True, True]))

    assert model.predict(np.array([[False], [True]])).tolist() == [0.5, 1]


def test_nan_in_a_list_of_texts_is_no_label():
    with pytest.warns(GainwoodWarning, match="rows_without_target"):
        assert TreeClassifier(**WHOLE).fit([[0.5], [1.5], [2.5]], ["a", np.nan, "b"]).classes_.tolist() == ["a", "b"]


def test_a_masked_cell_is_missing():
    X = np.ma.masked_equal([[1], [2], [5], [5], [8], [9]], 5)

    model = TreeClassifier(**WHOLE).fit(X, list("aabbaa"))

    assert model.predict([[np.nan], [5]]).tolist() == ["b", "a"]


def test_predicting_warns_of_what_training_never_met(model, loans):
    model.predict(loans)  # Its gaps are no news, and a warning would fail the test.
    rows = loans[:3].assign(home="boat", income=60.0)

    with pytest.warns(GainwoodWarning, match="unseen_category: Column 'home'"):
        model.predict(rows)
    with pytest.raises(errors.UncertainValue):
        model.predict(rows, strict=True)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model, X: model.fit(X, "outcom"), "no column 'outcom'. Did you mean 'outcome'"),
        (lambda model, X: model.fit(X.to_numpy(), "outcome"), "X is no data frame"),
        (lambda model, X: model.fit(X, X["outcome"][1:]), "300 rows, but y has 299"),
        (lambda model, X: model.fit(X[:2], np.array(["a", 1], object)), "y mixes texts and numbers"),
        (lambda model, X: model.fit(X[["outcome"]], "outcome"), "X has no columns"),
        (lambda model, X: model.set_params(ignore=9).fit(X, "outcome"), "has the columns 0 to 4"),
        (lambda model, X: model.set_params(weight="income").fit(X, "outcome", X.index), "Give one of them"),
        (lambda model, X: model.set_params(algorithm="forest").fit(X, "outcome"), "use ForestClassifier"),
        (lambda model, X: model.predict(X.assign(income="much")), "column 'income', row 0 has 'much'"),
        (lambda model, X: model.explain(X, desire="paid"), "Did you mean 'desired'"),
        (lambda model, X: model.evaluate(X, by="opened", period="week"), "`period` cannot take 'week'"),
        (lambda model, X: model.export("sqll"), "no format 'sqll' here. Did you mean 'sql'"),
        (lambda model, X: model.export("svg", depth=-1), "Give 0 or more"),
        (lambda _, X: TreeRegressor().fit(X, "outcome"), "y is categorical. Use a classifier"),
        (lambda model, X: model.nodes(member=0), "has no members"),
        (lambda model, X: model.check([{"newer": "paid"}]), "Did you mean 'never'"),
        (lambda _, X: ForestClassifier(tree_count=9).fit(X, "outcome").nodes(), "add `member=0`"),
        (lambda _, X: ForestClassifier(tree_count=9).fit(X, "outcome").export(member=9), "from 0 to 8"),
    ],
)
def test_a_mistake_is_a_value_error_that_names_the_way_out_and_loses_nothing(model, loans, mistake, message):
    before = model.predict(loans)

    with pytest.raises(ValueError, match=message):
        mistake(model, loans)

    assert (model.predict(loans) == before).all()


@pytest.mark.parametrize(("estimator", "expected"), [(TreeClassifier, 0.75), (TreeRegressor, 1 - 1 / 0.75)])
def test_score_takes_the_name_of_the_answers_as_fit_does(estimator, expected):
    frame = pd.DataFrame({"x": [1.5, 1.5, 7.5, 7.5], "paid": [0, 0, 1, 1]})
    fitted = estimator(**WHOLE, min_leaf_count=1).fit(pd.concat([frame] * 10), "paid")

    assert fitted.score(frame.assign(paid=[0, 1, 1, 1]), "paid") == pytest.approx(expected)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
@pytest.mark.filterwarnings("ignore:rows_without_target")
def test_a_regressor_of_truth_values_is_fitted_and_evaluated_on_them_also_after_a_gap(make):
    frame = make({"x": [1.5] * 11 + [7.5] * 10, "paid": [None] + [False] * 10 + [True] * 10})
    fitted = TreeRegressor(**WHOLE).fit(frame, "paid")

    assert fitted.predict(frame[10:12]).tolist() == [0, 1]
    assert fitted.evaluate(frame)["r2"] == 1
