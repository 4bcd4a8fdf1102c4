"""An estimator is the model that the service would train, and it answers as the service does."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from gainwood.client import Client
from gainwood.errors import NotExpressible
from gainwood.sklearn import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor
from tests.support.shared import dataset_entry

pytestmark = pytest.mark.filterwarnings("ignore::gainwood.sklearn.GainwoodWarning")


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url, key="") as client:
        yield client


@pytest.mark.parametrize(
    ("kind", "target", "options"),
    [
        (TreeClassifier, "outcome", {}),
        (TreeClassifier, "outcome", {"algorithm": "c4.5", "costs": {"default": {"paid": 3}}, "missing": ["family"]}),
        (TreeClassifier, "grade", {"algorithm": "id3", "max_depth": 2}),
        (TreeRegressor, "income", {"time": "opened"}),
        (ForestClassifier, "insured", {"tree_count": 5, "seed": 3}),
        (ForestRegressor, "income", {"tree_count": 5}),
    ],
)
def test_a_frame_gives_the_services_model(client, loans, kind, target, options):
    frame = loans.assign(code=[1, "a", 2.5] * 100)
    implied = {"algorithm": "forest"} if "tree_count" in options else {}

    model = kind(**options).fit(frame.drop(columns=target), frame[target])
    tree = client.train(frame, target, **options, **implied)

    assert (model.fingerprint_, model.scores_, model.warnings_) == (
        tree["fingerprint"],
        tree["scores"],
        tree["warnings"],
    )
    assert model.predict(frame).tolist() == client.predict(tree, frame)["predictions"]


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_frame_gives_the_model_of_the_file_that_it_was_read_from(client, read):
    entry = dataset_entry("labor")

    model = TreeClassifier().fit(read(entry["path"]), entry["target"])

    assert model.fingerprint_ == client.train(entry["path"], entry["target"])["fingerprint"]


def test_an_array_gives_the_services_model_and_can_be_sent_to_it(client):
    X, y = load_iris(return_X_y=True)
    X = X.astype(np.float32)

    model = TreeClassifier().fit(X, y)
    tree = client.train(np.column_stack([X, y.astype(np.float32)]), "column_5")

    assert model.fingerprint_ == tree["fingerprint"]
    assert client.predict(client.import_tree(model), X)["probabilities"] == model.predict_proba(X).tolist()


def test_one_call_publishes_a_model_that_gives_the_same_replies(client, loans):
    model, rules = TreeClassifier(algorithm="c4.5").fit(loans, "outcome"), [{"never": "default"}]

    tree = client.import_tree(model, alias="estimated")

    assert (tree["fingerprint"], tree["warnings"], tree["origin"]["row_count"]) == (model.fingerprint_, [], 300)
    for ours, theirs in [
        (model.explain(loans[:3], desired="paid"), client.explain("estimated", loans[:3], desired="paid")),
        (model.evaluate(loans, by="home"), client.evaluate("estimated", loans, by="home")),
        (model.nodes(depth=1), client.nodes("estimated", depth=1)),
        (model.check(rules), client.check("estimated", rules)),
    ]:
        assert ours | {"tree": tree["id"]} == theirs
    assert model.export("sql", table="loans") == client.export(tree, "sql", table="loans").decode()
    assert model.export("onnx") == client.export(tree, "onnx")
    assert client.import_tree(model.export())["fingerprint"] == model.fingerprint_


def test_a_forest_is_published_and_scored_alike(client, loans):
    X, y, weights = loans.drop(columns="outcome"), loans["outcome"].to_numpy(), np.arange(len(loans)) % 4
    forest = ForestClassifier(tree_count=5).fit(loans, "outcome")

    tree = client.import_tree(forest)

    theirs = client.evaluate(tree, loans.assign(sample_weight=weights), weight="sample_weight")
    assert forest.evaluate(X, y, weights) | {"tree": tree["id"]} == theirs
    assert theirs["accuracy"] == pytest.approx(forest.score(X, y, weights))
    assert forest.nodes(member=4)["nodes"] == client.nodes(tree, member=4)["nodes"]


def test_a_validation_report_is_scored_on_a_frame(loans):
    model, later = TreeClassifier(algorithm="c4.5").fit(loans[:200], "outcome"), loans[200:]

    report = model.export("report", dataset=later, by=["home", "insured"])

    assert f"{model.score(later, later['outcome']):.1%}" in report
    assert len(report) > len(model.export("report", dataset=later)) > len(model.export("report"))
    with pytest.raises(ValueError, match="Give a labelled frame as `dataset`"):
        model.export("report", by="home")


def test_a_report_of_several_pages_is_whole():
    model = TreeRegressor(algorithm="cart", pruning="none").fit(np.arange(1200)[:, None] / 2, np.arange(1200))

    assert [node["id"] for node in model.nodes()["nodes"]] == list(range(2 * 1200 - 1))


def test_what_is_no_fitted_estimator_is_not_published(client):
    with pytest.raises(NotFittedError):
        client.import_tree(TreeClassifier())
    with pytest.raises(NotExpressible, match="outside a pipeline"):
        client.import_tree(make_pipeline(TreeClassifier()))
