import pytest

from gainwood.errors import did_you_mean

KNOWN = ["plas", "age", "class", "numeric", "max_depth", "c4.5", "sepal_length", "annual income", "x1", "rows"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("aeg", "age"),
        ("clas", "class"),
        ("rowz", "rows"),
        ("maxDepth", "max_depth"),
        ("C45", "c4.5"),
        ("sepal_len", "sepal_length"),
        ("income", "annual income"),
        ("X_1", "x1"),
    ],
)
def test_a_slip_gets_the_name_that_was_meant(name, meant):
    assert did_you_mean(name, KNOWN) == f" Did you mean '{meant}'?"


@pytest.mark.parametrize("name", ["outcome", "metric", "max_leaves", "mass", "ago", "x2", "class_weight", "", "?"])
def test_another_name_gets_no_suggestion(name):
    assert did_you_mean(name, KNOWN) == ""
