"""Every executable export, run by its real consumer, answers as the service does."""

import math

import numpy as np
import pytest

from gainwood.tree.nodes import BLEND, CATEGORIES, PRESENCE, STOP
from gainwood.tree.predict import predict
from tests.export.specimens import RECIPES, specimen, trying_rows
from tests.support.trees import encode, train

UNTIDY = ["Two\r\nlines", "New\u00a0York", "Cafe\u0301"]


def assert_answers_as_the_service(run, tree, rows):
    expected = predict(tree, encode(tree, rows))

    predictions, probabilities, node_ids = zip(*run(tree, rows), strict=True)

    assert list(predictions) == expected.labels()
    if tree.classes:
        assert {isinstance(label, bool) for label in predictions} == {isinstance(tree.classes[0], bool)}
        np.testing.assert_allclose(probabilities, expected.answers, rtol=0, atol=1e-12)
    if set(node_ids) != {None}:  # PMML has none for a tree that blends.
        assert list(node_ids) == expected.node_ids.tolist()


@pytest.mark.parametrize("name", RECIPES)
def test_answers_on_threshold_missing_and_unseen_values(run, name):
    assert_answers_as_the_service(run, specimen(name), trying_rows(name))


def test_the_rows_take_every_kind_of_route():
    blending, stopping = (
        predict(specimen(name), encode(specimen(name), trying_rows(name))) for name in ("c4.5", "id3")
    )
    nodes = stopping.tree.nodes

    assert len(blending.blended_rows) > 50
    assert BLEND in blending.tree.nodes.missing_branch
    assert ((nodes.test == CATEGORIES) & (nodes.unseen_branch == STOP))[stopping.node_ids].any()
    assert PRESENCE in specimen("missing is the signal").nodes.test
    assert specimen("deep").depth == 1499
    assert specimen("wide").leaf_count == 4000


@pytest.mark.parametrize("name", ["id3", "c4.5", "cart"])
def test_untidy_cells_are_read_as_the_service_reads_them(run, name):
    untidy = {
        "x": ["", "?", " 0.5 ", "NA", "-1e-1"],
        "colour": [" red ", "RED", "green", "new york", "AA", "aa", "", "?", "null", "  "],
        "flag": ["true", "FALSE", "True", "?"],
        "size": ["1", "2.0", "2.5", "40", "040"],
        "when": ["1975-03-01", "2001-02-03 04:05", " 2020-02-29T23:59:59Z ", "1950-01-01T00:00:00+00:00", "", "?"],
    }
    random = np.random.default_rng(0)
    rows = [row | {key: pool[random.integers(len(pool))] for key, pool in untidy.items()} for row in trying_rows(name)]

    assert_answers_as_the_service(run, specimen(name), rows[:200])


def test_nan_and_training_s_markers_are_missing(run):
    assert_answers_as_the_service(run, specimen("marked"), [{"x": x} for x in (-999, math.nan, None, 1.0, 2.0, -998.0)])


@pytest.mark.parametrize(
    ("x", "y", "cells", "expected"),
    [
        pytest.param([1, 2, 3, 4], "aabb", [2.5, 2.50000001], "ab", id="32-bit rounding"),
        pytest.param([1e-9, 2e-9, 8e-9, 9e-9], "aabb", [2e-9, 8e-9], "ab", id="absolute tolerances"),
        pytest.param([20270103, 20270104], "ab", [20270103, 20270104], "ab", id="large integers"),
        pytest.param([10, 20], "ab", [15], "a", id="a value on the threshold"),
        pytest.param([1, 2, 8, 9, 9, None, None], "aabbbaa", [None, 8], "ab", id="missing values"),
        pytest.param(["red", "red", "red", "blue"], "aaab", ["blue", "green"], "ba", id="unseen category"),
        pytest.param(["NA", "DE", None], "abc", ["NA", "DE", None], "abc", id="NA is a country"),
        pytest.param([*UNTIDY, "z", "z"], "abcdd", UNTIDY, "abc", id="text that the service tidies"),
        pytest.param(["007", "07", "7"], "abc", ["007", "07", "7"], "abc", id="leading zeros"),
    ],
)
def test_inputs_that_other_tools_get_wrong(run, x, y, cells, expected):
    outcomes = run(train({"x": x, "y": list(y)}), [{"x": cell} for cell in cells])

    assert [prediction for prediction, _, _ in outcomes] == list(expected)
