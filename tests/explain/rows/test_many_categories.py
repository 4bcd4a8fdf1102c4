"""Explaining a row takes work by its path, and not by the number of a column's categories."""

import sys
from functools import cache

import numpy as np
import pytest

from gainwood.explain import region_walk
from gainwood.explain.rows.explanation import explain_rows
from gainwood.explain.rows.types import ExplainOptions
from tests.explain.worlds import each_world, some_rows, world
from tests.support.trees import encode, labels, table_of, train

ALGORITHMS = ["id3", "c4.5", "cart"]


@cache
def shops(n_shops, algorithm):
    """Odd shops are `bad`. ID3 and C4.5 give each shop a branch."""
    numbers = list(range(n_shops)) * 4
    columns = {"shop": [f"s{number}" for number in numbers], "y": [("good", "bad")[number % 2] for number in numbers]}
    return train(table_of(columns, categorical=["shop"]), algorithm=algorithm)


def explain(tree, rows, **options):
    return explain_rows(tree, "t", encode(tree, rows), ExplainOptions(**options))


def n_lines_run(work):
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_hundred_times_the_categories_take_no_more_steps(algorithm):
    def n_lines(n_shops):
        tree = shops(n_shops, algorithm)
        rows = encode(tree, [{"shop": "s2"}, {"shop": "new"}, {"shop": "s7"}])

        def explain_in_each_way(*numbers):
            for fixed, hide_rare in ((None, False), (None, True), (["shop"], False)):
                explain_rows(tree, "t", rows.take(np.array(numbers)), ExplainOptions(fixed=fixed), hide_rare=hide_rare)

        explain_in_each_way(0, 1)  # What is made once for a tree, and the loading of kernels.
        return n_lines_run(lambda: explain_in_each_way(1, 2))

    assert n_lines(100_000) < 1.2 * n_lines(1_000)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_row_among_100000_categories_gets_its_counterfactual(algorithm):
    tree = shops(100_000, algorithm)

    reply = explain(tree, [{"shop": "s7"}])

    (explanation,) = reply["explanations"]
    (counterfactual,) = explanation["counterfactuals"]
    assert (explanation["prediction"], counterfactual["distance"], reply["warnings"]) == ("bad", 1, [])
    assert int(counterfactual["changes"]["shop"][1:]) % 2 == 0
    assert labels(tree, [counterfactual["changes"]]) == ["good"]


def test_a_blend_of_100000_branches_is_explained():
    (explanation,) = explain(shops(100_000, "c4.5"), [{"shop": None}])["explanations"]

    assert explanation["probabilities"] == pytest.approx([0.5, 0.5])
    assert [leaf["share"] for leaf in explanation["leaves"]] == pytest.approx([1e-5] * 100)


@each_world
def test_taking_branches_one_at_a_time_finds_equally_near_counterfactuals(monkeypatch, kind, seed):
    """The search through all branches at once is checked against brute force elsewhere."""
    tree, rows = world(kind, seed), some_rows(seed, 20)

    def found():
        explanations = explain(tree, rows, counterfactuals=10)["explanations"]
        return [
            (
                each.get("leaves"),
                sorted((round(way["distance"], 9), sorted(way["changes"])) for way in each["counterfactuals"]),
            )
            for each in explanations
        ]

    all_at_once = found()
    monkeypatch.setattr(region_walk, "WIDE", 2)

    assert found() == all_at_once
