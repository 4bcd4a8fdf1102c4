import numpy as np
import pytest

from gainwood.errors import TooLarge
from gainwood.explain.cells import cell_of
from gainwood.explain.rows import forest as explaining
from gainwood.explain.rows.forest import explain_forest
from gainwood.explain.rows.types import ExplainOptions
from tests.explain.rows.test_shapley import by_definition
from tests.support.forests import FEATURES, KINDS, NEW_ROWS, forest_of
from tests.support.trees import encode


@pytest.mark.parametrize("kind", KINDS)
def test_contributions_equal_the_definition_and_add_up_to_the_answer(kind):
    forest = forest_of(kind)
    rows, options = (
        encode(forest, NEW_ROWS[-4:]),
        ExplainOptions(for_class=forest.classes[0] if forest.classes else None),
    )

    explanations = explain_forest(forest, "", rows, options)["explanations"]

    for row, each in enumerate(explanations):
        cells = [cell_of(rows, feature, row) for feature in range(len(FEATURES))]
        members = [by_definition(forest.member(index), cells) for index in range(forest.tree_count)]
        expected = dict(zip(FEATURES, np.mean(members, axis=0)[:, 0], strict=True))
        answer = each["probabilities"][0] if forest.classes else each["prediction"]
        assert each["contributions"] == pytest.approx(expected, abs=1e-9)
        assert each["base"] + sum(each["contributions"].values()) == pytest.approx(answer, abs=1e-9)


def test_reasons_are_the_values_that_spoke_for_the_prediction_whichever_class_is_explained():
    forest = forest_of("two classes")
    rows = encode(forest, [{"age": 69, "income": 15.5, "job": "pilot"}, {"age": 20, "income": None, "job": "poet"}])

    poor, odd = explain_forest(forest, "", rows, ExplainOptions(for_class="yes"))["explanations"]

    assert poor["prediction"] == "no"
    assert [reason["condition"] for reason in poor["reasons"]] == ["income = 15.5", "age = 69"]
    assert poor["reasons"][0]["contribution"] == pytest.approx(-poor["contributions"]["income"])
    assert {reason["condition"] for reason in odd["reasons"]} <= {
        "age = 20",
        "income is missing",
        "job is new to the tree",
    }


def test_a_larger_forest_explains_fewer_rows_at_a_time(monkeypatch):
    forest = forest_of("two classes")
    monkeypatch.setattr(explaining, "MOST_NODE_VISITS", 5 * forest.node_count)

    with pytest.raises(TooLarge, match="5 rows at a time, not 6"):
        explain_forest(forest, "", encode(forest, NEW_ROWS[:6]), ExplainOptions())
