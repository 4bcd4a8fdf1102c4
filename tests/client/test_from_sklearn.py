import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

from gainwood.client.from_sklearn import sklearn_to_json, widened_thresholds
from gainwood.errors import InvalidOption, NotExpressible
from gainwood.export.importing import from_json
from gainwood.tree.forest.predict import predict_model
from tests.support.trees import encode

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 4)).round(2) * [1, 1e-6, 1e9, 1]
SCORE = (X > 0).sum(axis=1) + RANDOM.integers(0, 2, 200)
GAPS = np.where((RANDOM.random(X.shape) < 0.1) | (SCORE > 3)[:, None] * [False, False, False, True], np.nan, X)
GRADES = np.array(["b", "C", "a"])[SCORE // 2]
WEIGHTS = RANDOM.integers(0, 4, 200) / 3


def converted(model, *names):
    return from_json(sklearn_to_json(model, *names), max_nodes=10**6, max_columns=100, max_classes=100)


def predicted(tree, rows):
    names = [column.name for column in tree.columns]
    return predict_model(tree, encode(tree, [dict(zip(names, row, strict=True)) for row in rows.tolist()]))


def rows_around_each_threshold(model, rows):
    """A row that reaches each split, with the tested cell missing, and at each float where a side could change."""
    made = [rows]
    for member in getattr(model, "estimators_", [model])[:3]:
        tree, reaching = (
            member.tree_,
            member.decision_path(rows.astype(np.float32), check_input=False).toarray().argmax(axis=0),
        )
        for node in np.flatnonzero((tree.feature >= 0) & np.isfinite(tree.threshold)):
            narrow = np.float32(tree.threshold[node])
            floats = np.array(
                [np.nextafter(narrow, -np.float32(np.inf)), narrow, np.nextafter(narrow, np.float32(np.inf))], float
            )
            cells = np.array([tree.threshold[node], *floats, *(floats[1:] + floats[:-1]) / 2])
            cells = [*cells, *np.nextafter(cells, np.inf), *np.nextafter(cells, -np.inf), np.nan]
            made.append(np.tile(rows[reaching[node]], (len(cells), 1)))
            made[-1][:, tree.feature[node]] = cells
    return np.concatenate(made)


@pytest.mark.parametrize("rows", [X, GAPS], ids=["complete", "gaps"])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(max_leaf_nodes=20, class_weight="balanced"),
        ExtraTreeClassifier(min_samples_leaf=4),
        RandomForestClassifier(6),
        RandomForestClassifier(6, min_samples_leaf=3, class_weight="balanced_subsample"),
        ExtraTreesClassifier(6, max_depth=5),
        DecisionTreeRegressor(max_depth=6),
        DecisionTreeRegressor(criterion="poisson", ccp_alpha=0.002),
        ExtraTreeRegressor(max_leaf_nodes=30),
        RandomForestRegressor(5, max_depth=5),
        ExtraTreesRegressor(5, max_depth=5),
    ],
    ids=repr,
)
def test_an_import_answers_as_scikit_learn_on_and_beside_every_threshold(model, rows):
    is_classifier = hasattr(model, "predict_proba")
    model.set_params(random_state=0).fit(rows, GRADES if is_classifier else SCORE + 0.1, sample_weight=WEIGHTS)
    rows = rows_around_each_threshold(model, rows)

    predictions = predicted(converted(model), rows)

    assert predictions.labels() == model.predict(rows).tolist()
    assert not is_classifier or (predictions.answers == model.predict_proba(rows)).all()


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(monotonic_cst=[-1, 1, 0, 0], min_samples_leaf=5),
        RandomForestRegressor(4, monotonic_cst=[-1, 1, 0, 0]),
        DecisionTreeRegressor(criterion="absolute_error", max_depth=4),
    ],
    ids=repr,
)
def test_an_answer_that_is_not_the_mean_of_its_rows_is_kept(model):
    model.set_params(random_state=0).fit(X, SCORE > 2)

    assert predicted(converted(model), X).labels() == model.predict(X).tolist()


def test_a_widened_threshold_is_the_last_float_that_goes_left():
    sizes = 10.0 ** RANDOM.uniform(-46, 38, 5000)
    thresholds = np.concatenate([sizes, -sizes, sizes.astype(np.float32), [0.0, 0.5, 1.0, -1.0, 2.0**24]])

    last = widened_thresholds(thresholds)

    assert (last.astype(np.float32) <= thresholds).all()
    assert (np.nextafter(last, np.inf).astype(np.float32) > thresholds).all()


def test_the_last_digit_settles_a_tie_in_a_forest_as_it_does_in_scikit_learn():
    random = np.random.default_rng(1)
    rows, target = random.integers(0, 4, (200, 4)).astype(float), random.integers(0, 2, 200)
    model = RandomForestClassifier(10, min_samples_leaf=2, random_state=0).fit(rows, target)
    rows = np.indices([4] * 4).reshape(4, -1).T.astype(float)
    for member in model.estimators_:  # Tenths often add up to a tie, and their sums are rounded.
        leaves = member.tree_.feature < 0
        tenths = random.integers(3, 8, leaves.sum())
        member.tree_.value[leaves, 0] = np.column_stack([tenths, 10 - tenths]) / 10
    lead = np.diff(model.predict_proba(rows))

    assert ((lead > 0) & (lead < 1e-12)).any()
    assert predicted(converted(model), rows).labels() == model.predict(rows).tolist()


@pytest.mark.parametrize(
    ("classes", "weights", "expected"),
    [(["a", "b"], [1, 1], "a"), (["a", "b"], [1, 1 + 1e-12], "b"), ([" z", "a"], [1, 1], "z"), ([1.0, 2.0], [1, 2], 2)],
)
def test_a_close_call_in_a_leaf_goes_as_in_scikit_learn(classes, weights, expected):
    model = DecisionTreeClassifier().fit([[0], [0]], classes, sample_weight=weights)

    assert model.predict([[0]])[0] in (expected, f" {expected}")
    assert predicted(converted(model), np.zeros((1, 1))).labels() == [expected]


def test_names_come_from_the_caller_or_else_from_the_frame():
    model = make_pipeline("passthrough", DecisionTreeRegressor(max_depth=1))
    model.fit(pd.DataFrame(X, columns=list("abcd")), SCORE)

    assert [column.name for column in converted(model).columns] == list("abcd")
    assert [column.name for column in converted(model, list("efgh")).columns] == list("efgh")
    assert converted(model, None, "score").about.target.name == "score"
    for names in ((["a", "a", "b", "c"],), (["a"],), (None, "a")):
        with pytest.raises(InvalidOption):
            sklearn_to_json(model, *names)


class Contrary(DecisionTreeClassifier):
    def predict(self, rows):
        return ~super().predict(rows)


@pytest.mark.parametrize(
    ("model", "target", "reason"),
    [
        (make_pipeline(StandardScaler(), DecisionTreeClassifier()), SCORE, "'standardscaler' changes the rows"),
        (DecisionTreeRegressor(), X[:, :2], "predicts 2 targets"),
        (GradientBoostingClassifier(n_estimators=1), SCORE, "GradientBoostingClassifier is no decision tree"),
        (GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1]}, cv=2), SCORE > 2, "best_estimator_"),
        (Contrary(), SCORE > 2, "its own way to predict"),
    ],
)
def test_what_would_not_be_exact_is_refused(model, target, reason):
    with pytest.raises(NotExpressible, match=reason):
        sklearn_to_json(model.fit(X, target))


def test_a_model_must_be_fitted():
    with pytest.raises(NotFittedError):
        sklearn_to_json(RandomForestClassifier())


@pytest.mark.parametrize("model", [DecisionTreeClassifier(random_state=0), RandomForestClassifier(5, random_state=0)])
def test_the_service_answers_a_frame_of_narrow_floats_and_dummies_as_scikit_learn_does(client, model):
    frame = pd.DataFrame(GAPS.astype(np.float32), columns=list("abcd")).join(pd.get_dummies(SCORE % 2, prefix="odd"))
    model.fit(frame, GRADES)

    tree = client.import_tree(model, target_name="grade")

    assert (tree["target"], tree["classes"]) == ("grade", ["C", "a", "b"])
    assert "odd_1" in tree["required_columns"] or "odd_0" in tree["required_columns"]
    for rows in (frame, frame.to_csv(index=False).encode(), frame.to_dict("records")):
        assert client.predict(tree, rows)["probabilities"] == model.predict_proba(frame).tolist()


@pytest.mark.parametrize("names", [None, ["net\u00a0pay", "cafe\u0301", "", " d "]], ids=["array", "untidy"])
def test_the_service_answers_the_very_table_that_the_model_was_fitted_on(client, names):
    table = X if names is None else pd.DataFrame(X, columns=names)
    model = DecisionTreeClassifier(random_state=0).fit(table, GRADES)

    assert client.predict(client.import_tree(model), table)["predictions"] == model.predict(table).tolist()


@pytest.mark.parametrize(("classes", "reason"), [(["?", "a"], "reads as a missing value"), ([" a", "a"], "read alike")])
def test_classes_that_no_cell_can_tell_apart_are_refused_with_the_reason(classes, reason):
    with pytest.raises(NotExpressible, match=reason):
        sklearn_to_json(DecisionTreeClassifier().fit([[0], [1]], classes))
