"""A tree from another tool has not drifted on the rows that it was trained on, whatever its file leaves unsaid."""

import re

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from gainwood.client.from_sklearn import sklearn_to_json
from gainwood.export.importing import from_json
from tests.explain.drift.reports import after, by_name, codes
from tests.export.pmml_import.support import category, document, imported, node, number, simple

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=2000)
GAPPED = np.where(RANDOM.random(2000) < 0.2, np.nan, X + RANDOM.normal(size=2000))
ROWS = {"x": X.tolist(), "gapped": [None if np.isnan(cell) else cell for cell in GAPPED.tolist()]}


def from_sklearn(**parameters):
    model = DecisionTreeClassifier(max_depth=3, random_state=0, **parameters).fit(np.c_[X, GAPPED], GAPPED + X > 2)
    return from_json(sklearn_to_json(model, list(ROWS)), max_nodes=100, max_columns=2, max_classes=2)


def test_missing_values_are_no_drift_but_a_shift_is():
    tree = from_sklearn()

    same, shifted = after(tree, ROWS), after(tree, ROWS | {"x": (X + 1).tolist()})

    assert (same["drifted"], same["distance"], codes(same)) == (False, 0, ["no_distributions"])
    assert by_name(same)["gapped"]["training_missing_rate"] is None
    assert "x" in [split["feature"] for split in shifted["splits"]]


def test_splits_are_not_compared_with_counts_that_class_weights_have_changed():
    reply = after(from_sklearn(class_weight="balanced"), ROWS)

    assert (reply["drifted"], reply["distance"]) == (False, None)
    assert "splits are not compared" in reply["warnings"][0]["detail"]


@pytest.mark.parametrize(("has_counts", "distance"), [(True, 0), (False, None)])
def test_categories_that_a_file_does_not_list_are_no_drift_nor_are_counts_that_it_lacks(has_counts, distance):
    leaves = node(simple("job", "equal", "poet"), 1, recordCount=100), node("<True/>", 2, recordCount=900)
    pmml = document({"job": category("job"), "x": number("x")}, node("<True/>", 0, *leaves, recordCount=1000))
    tree = imported(pmml if has_counts else re.sub(rb' recordCount="\d+"', b"", pmml))

    reply = after(tree, {"job": ["poet"] * 100 + ["baker"] * 900})

    assert (reply["drifted"], reply["distance"]) == (False, distance)
