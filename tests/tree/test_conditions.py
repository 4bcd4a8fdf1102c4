"""Branches in words."""

import pytest

from gainwood.tree.conditions import describe_branch
from tests.support.trees import labels, train


@pytest.mark.parametrize(
    ("text", "words"),
    [("年", "年"), ("a, b", '"a, b"'), ("\u202eab", r'"\u202eab"'), ("é\x9b31m", r'"é\u009b31m"')],
)
def test_a_category_shows_all_that_it_holds(text, words):
    tree = train({"x": [text, "z"], "y": "ab"}, algorithm="id3")

    assert {describe_branch(tree, 0, branch) for branch in (0, 1)} == {f"x = {words}", "x = z"}


@pytest.mark.parametrize(
    ("first", "second", "threshold"),
    [
        ("2025-05-11", "2025-05-12", "2025-05-11"),
        ("1969-12-28", "1969-12-31", "1969-12-29"),
        ("2025-05-11 08:00", "2025-05-11 10:00", "2025-05-11T09:00:00"),
    ],
)
def test_a_threshold_between_days_is_a_day(first, second, threshold):
    tree = train({"x": [first, second], "y": "ab"})

    assert describe_branch(tree, 0, 0) == f"x <= {threshold}"
    assert labels(tree, [{"x": first}, {"x": second}]) == ["a", "b"]
