"""Branches in words."""

import pytest

from gainwood.tree.conditions import describe_branch
from tests.support.trees import train


@pytest.mark.parametrize(
    ("text", "words"),
    [("年", "年"), ("a, b", '"a, b"'), ("\u202eab", r'"\u202eab"'), ("é\x9b31m", r'"é\u009b31m"')],
)
def test_a_category_shows_all_that_it_holds(text, words):
    tree = train({"x": [text, "z"], "y": "ab"}, algorithm="id3")

    assert {describe_branch(tree, 0, branch) for branch in (0, 1)} == {f"x = {words}", "x = z"}


def test_or_missing_is_not_said_below_a_branch_that_missing_values_do_not_take():
    tree = train({"x": [1, 1, 1, 1, None, None, 5, 5, 9], "y": list("aaaaaabbc")})

    conditions = [describe_branch(tree, node, branch) for node in (0, 2) for branch in (0, 1)]

    assert conditions == ["x <= 3 or missing", "x > 3", "x <= 7", "x > 7"]
