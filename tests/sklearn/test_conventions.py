"""The estimators behave as scikit-learn's own do."""

import copy
import inspect
import pickle
import pickletools
import re
import subprocess
import sys
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import estimator_checks_generator

from gainwood import errors
from gainwood.learn.options import TrainingOptions
from gainwood.sklearn import ForestClassifier, ForestRegressor, GainwoodWarning, TreeClassifier, TreeRegressor
from gainwood.tables.options import ReadOptions
from tests.support.service import environment

ESTIMATORS = TreeClassifier, TreeRegressor, ForestClassifier, ForestRegressor
WHOLE = {"algorithm": "cart", "pruning": "none"}


@pytest.mark.filterwarnings("ignore::gainwood.sklearn.GainwoodWarning")  # Most checks fit noise.
@pytest.mark.parametrize(
    "estimator",
    [
        TreeClassifier(algorithm="c4.5"),
        TreeRegressor(),
        ForestClassifier(tree_count=10),
        ForestRegressor(tree_count=10),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks_pass(estimator, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or one check skips itself.
    checks = list(estimator_checks_generator(estimator))

    for instance, check in checks:
        check(instance)

    assert len(checks) > 50


@pytest.mark.filterwarnings("ignore::gainwood.sklearn.GainwoodWarning")
def test_the_checks_that_depend_on_the_learner_also_pass_for_auto():
    """With `auto`, the rest would take longer than all other tests here."""
    topics = "weight_equivalence", "one_label", "1sample", "1feature", "invariance", "idempotent"
    checks = [
        pair for pair in estimator_checks_generator(TreeClassifier()) if re.search("|".join(topics), repr(pair[1]))
    ]

    for instance, check in checks:
        check(instance)

    assert len(checks) >= len(topics)


def test_the_parameters_are_the_apis_options():
    of_files = {"delimiter", "encoding", "header_row", "sheet"}
    options = TrainingOptions.model_fields | ReadOptions.model_fields
    defaults = {name: each.default for kind in ESTIMATORS for name, each in inspect.signature(kind).parameters.items()}

    assert defaults.pop("n_jobs") is None
    assert defaults == {name: options[name].default for name in options.keys() - of_files - {"target", "task"}}


def test_a_whole_cart_tree_is_scikit_learns():
    X, y = load_diabetes(return_X_y=True)
    ours, theirs = TreeRegressor(**WHOLE, max_depth=3).fit(X, y), DecisionTreeRegressor(max_depth=3).fit(X, y)

    assert ours.predict(X) == pytest.approx(theirs.predict(X))
    assert ours.apply(X).tolist() == theirs.apply(X).tolist()
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([30, 4, 100], np.int16),
        np.array([30.0, 4.0, 100.0]),
        np.array(["30", "4", "100"]),
        np.array(["30.5", "4%", "007"], object),
        np.array(["10%", "5%", "1%"]),
        np.array([True, False, True]),
        np.array(["2024-03-01", "2024-01-01", "2023-12-31"], "datetime64[D]"),
    ],
    ids=str,
)
def test_classes_keep_their_type_and_scikit_learns_order(labels):
    X, y = load_iris(return_X_y=True)
    X, y = X[:, [3]], labels[y]
    ours, theirs = TreeClassifier(**WHOLE, max_depth=2).fit(X, y), DecisionTreeClassifier(max_depth=2).fit(X, y)

    assert (ours.classes_.tolist(), ours.predict(X).dtype) == (theirs.classes_.tolist(), y.dtype)
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


@pytest.mark.parametrize(
    "y",
    [
        pd.Series([7, None, 7, 2], dtype="Int64"),
        pd.Series([7, None, 7, 2], dtype="category"),
        pl.Series([7, None, 7, 2]),
    ],
    ids=["nullable", "category", "polars"],
)
def test_a_row_without_a_label_is_left_out_with_a_warning(y):
    with pytest.warns(GainwoodWarning, match="rows_without_target: 1 of 4"):
        model = TreeClassifier(**WHOLE).fit([[0.5], [1.5], [2.5], [3.5]], y)

    assert (model.classes_.tolist(), model.classes_.dtype.kind) == ([2, 7], "i")
    assert model.predict([[1.0], [4.0]]).tolist() == [7, 2]


def test_a_class_without_weight_keeps_its_column():
    model = TreeClassifier(**WHOLE).fit([[0.5], [1.5], [2.5]], ["c", "a", "b"], sample_weight=[1, 0, 1])

    assert model.predict_proba([[0.0], [3.0]]).tolist() == [[0, 0, 1], [0, 1, 0]]


def test_labels_that_are_read_as_one_class_say_so():
    with pytest.warns(GainwoodWarning, match="merged_classes: The labels 'Yes', 'yes'"):
        model = TreeClassifier(**WHOLE).fit([[0.5], [1.5], [2.5], [3.5]], ["Yes", "yes", "yes", "no"])

    assert model.predict([[0.0], [4.0]]).tolist() == ["yes", "no"]


def test_boosting_works_though_its_weights_add_up_to_one():
    X, y = load_iris(return_X_y=True)

    boosted = AdaBoostClassifier(TreeClassifier(algorithm="c4.5", max_depth=1), n_estimators=10).fit(X, y)

    assert boosted.score(X, y) > 0.9  # One stump gets two of the three species.


def test_a_search_over_a_pipeline_finds_the_depth_that_three_species_need():
    X, y = load_iris(return_X_y=True)
    grid = {"treeclassifier__max_depth": np.arange(1, 3)}

    search = GridSearchCV(make_pipeline(StandardScaler(), TreeClassifier(**WHOLE)), grid).fit(X, y)

    assert search.cv_results_["mean_test_score"] == pytest.approx([2 / 3, 0.93], abs=0.02)


def test_a_search_warns_once_and_at_the_users_line(loans):
    X = loans.drop(columns="outcome").assign(loan_id=range(len(loans)))

    with warnings.catch_warnings(record=True, action="always") as caught:
        GridSearchCV(TreeClassifier(**WHOLE), {"max_depth": [1, 2]}, cv=3).fit(X, loans["outcome"])

    assert [(str(each.message)[:10], each.filename) for each in caught] == [("id_column:", __file__)]


def test_an_error_is_the_apis_and_a_value_error_also_in_a_worker():
    with pytest.raises(ValueError, match=r"`pruning` cannot take 'error-based'.*Did you mean 'error_based'") as raised:
        cross_val_score(TreeClassifier(pruning="error-based"), *load_iris(return_X_y=True), error_score="raise")

    sent = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(sent, errors.InvalidOption)
    assert isinstance(sent, ValueError)
    assert (sent.facts, str(sent)) == ({"option": "pruning"}, str(raised.value))


@pytest.mark.parametrize("model", [TreeClassifier(algorithm="c4.5"), ForestClassifier(tree_count=5)], ids=repr)
def test_a_pickle_holds_the_stored_form_and_none_of_the_engines_classes(model, loans, tmp_path):
    expected = model.fit(loans, "outcome").predict_proba(loans)
    joblib.dump(model, tmp_path / "model")

    for twin in (joblib.load(tmp_path / "model", mmap_mode="r"), copy.deepcopy(model)):
        assert (twin.fingerprint_, twin.get_params()) == (model.fingerprint_, model.get_params())
        assert (twin.predict_proba(loans) == expected).all()
    texts = {text for _, text, _ in pickletools.genops(pickle.dumps(model)) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("gainwood")} == {"gainwood.sklearn.estimators"}
    with pytest.raises(NotFittedError):
        clone(model).export()


def test_a_pickle_from_before_a_parameter_existed_gets_its_default(loans):
    state = TreeClassifier(**WHOLE).fit(loans, "outcome").__getstate__()
    del state["decimal"]
    model = TreeClassifier.__new__(TreeClassifier)

    model.__setstate__(state)

    assert model.get_params()["decimal"] is None
    assert model.score(loans, loans["outcome"]) > 0.99


def test_the_out_of_bag_score_is_near_that_of_cross_validation():
    X, y = load_diabetes(return_X_y=True)
    forest = ForestRegressor(tree_count=50, n_jobs=2)

    assert forest.fit(X, y).oob_score_ == pytest.approx(cross_val_score(forest, X, y).mean(), abs=0.06)
    assert forest.fingerprint_ == ForestRegressor(tree_count=50).fit(X, y).fingerprint_


def test_the_import_loads_no_server_and_the_first_fit_says_that_it_compiles(tmp_path):
    code = (
        "import sys; from gainwood.sklearn import TreeClassifier; print(*sys.modules, flush=True);"
        "TreeClassifier().fit([[0], [1]], [0, 1])"
    )
    settings = environment() | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DISABLE_JIT": "0"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], env=settings, **pipes) as process:
        modules, said = process.stdout.readline().split(), process.stderr.readline()
        process.kill()

    assert "gainwood.learn.fit" in modules
    assert not {"fastapi", "starlette", "uvicorn", "httpx", "sqlalchemy", "dbos"} & set(modules)
    assert said.startswith("Gainwood: Compiling")


def test_without_scikit_learn_the_import_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import gainwood.sklearn"

    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr

    assert "ModuleNotFoundError: gainwood.sklearn needs scikit-learn. Run `pip install scikit-learn`" in said
