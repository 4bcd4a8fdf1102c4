"""Missing and unseen values get an answer and a warning, or under `strict` an error."""

import numpy as np
import pytest

from gainwood.errors import UncertainValue
from gainwood.tree.predict import predict
from tests.support.trees import encode, train

# Splits on a, and then on b where a is q. The value t of b occurs only where a is p.
TABLE = {"a": "ppppppqqqqq", "b": "trsssrrrsss", "y": "nnnnnnmmyyy"}


def answer(tree, *rows, strict=False):
    return predict(tree, encode(tree, [dict(zip("ab", row, strict=True)) for row in rows]), strict=strict)


def doubts(predictions):
    return [(warning.code, warning.column, warning.rows) for warning in predictions.warnings]


@pytest.mark.parametrize("algorithm", ["id3", "c4.5", "cart"])
def test_only_a_value_on_the_rows_path_is_warned_of(algorithm):
    tree = train(TABLE, algorithm=algorithm)
    predictions = answer(tree, "qr", ("p", None), ("q", None), "qz", "pz", "zr", ("q", None))

    assert doubts(predictions) == [
        ("unseen_category", "a", [5]),
        ("missing_value", "b", [2, 6]),
        ("unseen_category", "b", [3]),
    ]
    assert answer(tree, ("p", None), "pz", strict=True).labels() == ["n", "n"]


@pytest.mark.parametrize(("row", "message"), [(("q", None), "'b' is missing in row 1"), ("qz", "'b' has a value")])
def test_strict_refuses_and_names_the_cell(row, message):
    with pytest.raises(UncertainValue, match=message) as refusal:
        answer(train(TABLE), "qr", row, strict=True)

    assert refusal.value.facts == {"column": "b", "row": 1}


@pytest.mark.parametrize("value", [None, "z", "t"])
@pytest.mark.parametrize(
    ("algorithm", "node", "probabilities"),
    [("id3", 2, [0.4, 0, 0.6]), ("c4.5", 2, [0.4, 0, 0.6]), ("cart", 4, [0, 0, 1])],
)
def test_a_value_that_a_node_never_saw_stops_there_or_under_cart_follows_the_crowd(
    algorithm, node, probabilities, value
):
    predictions = answer(train(TABLE, algorithm=algorithm), ("q", value))

    assert predictions.node_ids.tolist() == [node]
    assert predictions.answers[0] == pytest.approx(probabilities)


def test_c45_blends_the_branches_by_their_counts():
    predictions = answer(train(TABLE, algorithm="c4.5"), "qs", (None, "r"), (None, None))

    np.testing.assert_allclose(predictions.answers * 11, [[0, 0, 11], [5, 6, 0], [2, 6, 3]])
    assert (predictions.labels(), predictions.node_ids.tolist()) == (["y", "n", "n"], [4, 0, 0])
    assert doubts(predictions) == [("missing_value", "a", [1, 2]), ("missing_value", "b", [2])]


def test_a_blended_answer_is_decided_by_its_costs():
    tree = train(TABLE, algorithm="c4.5", costs={"m": {"n": 1.5, "y": 1.5}})

    assert answer(tree, (None, "r"), (None, "s")).labels() == ["m", "n"]


def test_a_warning_counts_each_row_once_and_names_the_first_hundred():
    tree = train({"x": [1, 2, 3, 4, 5], "y": "abbba"})
    [warning] = predict(tree, encode(tree, [{"x": 3}] + [{"x": None}] * 150)).warnings

    assert (warning.rows, warning.row_count) == (list(range(1, 101)), 150)
    assert "row 1 and 149 more" in warning.detail


def test_the_earlier_of_equally_likely_classes_is_predicted():
    tree = train({"y": "bcacb"})

    assert predict(tree, encode(tree, [{}])).labels() == ["b"]


def test_no_rows_get_no_answers():
    tree = train(TABLE)
    predictions = predict(tree, encode(tree, [{"a": "p", "b": "r"}]).take(np.arange(0)))

    assert (predictions.labels(), predictions.answers.shape) == ([], (0, 3))


@pytest.mark.parametrize("copies", [1, 50])
def test_only_a_number_on_the_path_and_a_whole_range_outside_is_out_of_range(copies):
    tree = train({"score": [300, 300, 850, 850, 850], "debt": [0, 10, 0, 10, 0], "y": list("aabcb")})
    pairs = [(1400, 0), (1400.5, 0), (-250, 0), (-251, 0), (300, 21), (850, 21), (850, 20)]  # 850 + 550, 300 - 550

    predictions = predict(tree, encode(tree, [{"score": score, "debt": debt} for score, debt in pairs * copies]))

    found = [(each.code, each.column, each.rows[:2], each.row_count) for each in predictions.warnings]
    assert found == [("out_of_range", "score", [1, 3], 2 * copies), ("out_of_range", "debt", [5, 12][:copies], copies)]
    assert predictions.labels() == list("bbaaacc") * copies
