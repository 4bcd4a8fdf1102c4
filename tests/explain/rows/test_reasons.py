import pytest

from gainwood.explain.rows.explanation import explain_rows
from gainwood.explain.rows.types import ExplainOptions
from tests.support.trees import encode, train
from tests.support.written import written

# A score up to 600 is risky, and one up to 500 more so. Among the others, a long tenure helps a little.
RISK = [
    ([200, 800], 0.2, "score", 600, 6),
    ([160, 140], 160 / 300, "score", 500, 3),
    ([80, 20], 0.8),
    ([80, 120], 0.4, "tenure", 3, 5),
    ([45, 55], 0.45),
    ([35, 65], 0.35),
    ([40, 660], 40 / 700),
]


def reasons(tree, **row):
    (explanation,) = explain_rows(tree, "tr_", encode(tree, [row]), ExplainOptions())["explanations"]
    return explanation["prediction"], [reason["condition"] for reason in explanation["reasons"]]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"score": 550, "tenure": 9}, ("bad", ["score <= 600"])),
        ({"score": 550, "tenure": 1}, ("bad", ["score <= 600", "tenure <= 3"])),
        ({"score": 400, "tenure": 9}, ("bad", ["score <= 500"])),
        ({"score": 700, "tenure": 1}, ("good", ["score > 600"])),
    ],
)
def test_a_condition_that_helped_the_applicant_is_no_reason_for_a_refusal(row, expected):
    assert reasons(written(RISK, costs=[[0, 4], [1, 0]]), **row) == expected


def test_an_approval_of_a_risky_row_names_only_what_spoke_for_it():
    assert reasons(written(RISK), score=550, tenure=9) == ("good", ["tenure > 3"])


def test_a_regression_names_what_moved_the_value_away_from_the_mean():
    nodes = [(100, 50, 50, "area", 80, 4), (50, 20, 20, "floor", 2, 3), (25, 15, 15), (25, 25, 25), (50, 80, 80)]
    tree = written(nodes, classes=())

    assert reasons(tree, area=60, floor=1) == (15, ["area <= 80", "floor <= 2"])
    assert reasons(tree, area=60, floor=5) == (25, ["area <= 80"])
    assert reasons(tree, area=90, floor=5) == (80, ["area > 80"])


def test_both_halves_of_an_exclusive_or_are_reasons():
    tree = train({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": list("nyyn")})

    assert sorted(reasons(tree, a=1, b=0)[1]) == ["a > 0.5", "b <= 0.5"]
