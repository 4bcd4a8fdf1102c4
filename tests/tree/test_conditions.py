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
