from dataclasses import replace

import numpy as np
import pytest

from gainwood.explain.estimates import estimate_of
from gainwood.explain.report import node_report
from gainwood.explain.rows.explanation import explain_rows
from gainwood.explain.rows.types import ExplainOptions
from tests.support.trees import encode, train
from tests.support.written import written


def stump(low, high, **about):
    """8 of 20 bad on the left, and 2 of 80 on the right."""
    return written([([10, 90], 0.1, "x", 5, 2), ([8, 12], low), ([2, 78], high)], **about)


def assert_has(estimate, **fields):
    assert {name: estimate.get(name) for name in fields} == pytest.approx(fields)


def test_the_parent_is_the_prior():
    tree = stump(9 / 30, 3 / 90, parameters={"shrinkage": 10})

    leaf = estimate_of(tree, 1)

    assert_has(leaf, for_class="bad", class_count=8, count=20, observed=0.4, shrinkage=10, prior=0.1, answer=0.3)
    assert leaf["detail"] == (
        "Of the 20 training rows here, 8 have the class bad: 40.0%. Adding m = 10 imaginary rows at the prior of "
        "10.0% gives 30.0%. The prior is the parent node's answer."
    )
    assert_has(estimate_of(tree, 1, 1), for_class="good", prior=0.9, prior_source="parent", adjustment=None)
    assert_has(estimate_of(tree, 0), prior=None, shrinkage=0, answer=0.1)


def test_a_forests_prior_follows_from_the_counts_and_the_answer():
    tree = stump((8 + 10 * 0.25) / 30, (2 + 10 * 0.07) / 90, parameters={"shrinkage": 10, "prior": "forest"})

    assert_has(estimate_of(tree, 1), prior=0.25, prior_source="forest", adjustment=None)
    assert_has(estimate_of(tree, 2), prior=0.07)


def test_a_regression_value_is_drawn_towards_its_parents():
    tree = written([(10, 40, 40, "x", 5, 2), (2, 80, 60), (8, 30, 32)], classes=(), parameters={"shrinkage": 2})

    assert_has(estimate_of(tree, 1), observed=80, prior=40, unadjusted=60, adjustment=None)
    assert estimate_of(tree, 2)["detail"].startswith("The mean of the 8 training rows here is 30. Adding m = 2 ")


def test_a_released_tree_with_fractional_weights_gets_m_in_the_unit_of_its_counts():
    tree = stump(8.5 / 25, 2.5 / 85, parameters={"shrinkage": 2})  # Rows of mean weight 2.5 make m 5.

    released = replace(tree, about=replace(tree.about, warnings=[]))

    assert_has(estimate_of(released, 1), shrinkage=5, adjustment=None)
    assert_has(estimate_of(tree, 1), shrinkage=2, adjustment="imported", unadjusted=8.2 / 22, answer=0.34)


def test_an_answer_that_keeps_an_order_says_so():
    tree = stump(0.25, 0.025, parameters={"monotonic": {"x": "decreasing"}})

    assert_has(estimate_of(tree, 1), unadjusted=0.4, adjustment="monotonic", answer=0.25)
    assert "lowered to 25.0%" in estimate_of(tree, 1)["detail"]
    assert "adjustment" not in estimate_of(tree, 2)


def test_under_monotonic_the_prior_is_the_parents_answer_before_it_was_moved():
    nodes = [([10, 90], 0.1, "x", 5, 4), ([8, 12], 0.25, "x", 2, 3), ([6, 4], 0.45), ([2, 8], 0.25), ([2, 78], 3 / 90)]
    tree = written(nodes, parameters={"shrinkage": 10, "monotonic": {"x": "decreasing"}})

    assert_has(estimate_of(tree, 1), unadjusted=0.3, adjustment="monotonic")
    assert_has(estimate_of(tree, 2), prior=0.3, unadjusted=(6 + 3) / 20, adjustment=None)


def test_costs_are_worked_out_and_named_where_they_overrule_the_likeliest_class():
    tree = stump(0.4, 0.025, costs=[[0, 5], [1, 0]])

    assert estimate_of(tree, 1)["expected_costs"] == pytest.approx([0.6, 2])
    assert estimate_of(tree, 1)["detail"].endswith("predicts bad: its expected cost is 0.6 a row, against 2.")
    assert "cost" not in estimate_of(tree, 2)["detail"]


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("target", ["y", "amount"])
def test_the_sum_gives_every_answer_of_a_default_tree(target, weight):
    random = np.random.default_rng(0)
    x, z = random.random((2, 400))
    labels = {"y": (random.random(400) < 0.6 * x * z).tolist(), "amount": (x + z + random.normal(0, 0.5, 400)).tolist()}
    table = {"x": x.tolist(), "z": z.tolist(), "w": random.uniform(0.5, 4, 400).tolist(), target: labels[target]}
    tree = train(table, target, "auto", None, weight=weight, features=["x", "z"])

    nodes = node_report(tree, "tr_")["nodes"]
    (row,) = explain_rows(tree, "tr_", encode(tree, [{"x": 0.9, "z": 0.9}]), ExplainOptions())["explanations"]

    assert len(nodes) > 1
    assert row["estimate"] == nodes[row["node_id"]]["estimate"]
    for node in nodes:
        own = node["class_counts"][1] if target == "y" else node["count"] * node["mean"]
        m, prior = node["estimate"]["shrinkage"], node["estimate"].get("prior", 0)
        answer = node["probabilities"][1] if target == "y" else node["prediction"]
        assert (own + m * prior) / (node["count"] + m) == pytest.approx(answer)
