from math import log

import numpy as np
import pytest

from gainwood.export.importing import from_json
from gainwood.export.json import to_json
from tests.explain.drift.reports import after, as_released, by_name, codes, counts_of, drifted, report, rows_of
from tests.support.trees import train


def people(seed, n_rows, **changes):
    """The target depends on `x` alone."""
    random = np.random.default_rng(seed)
    table = {
        "x": random.normal(size=n_rows),
        "other": np.where(random.random(n_rows) < 0.2, None, random.normal(size=n_rows)),
        "job": random.choice(["baker", "clerk", "poet"], n_rows, p=[0.5, 0.4, 0.1]),
        "town": np.char.add("t", random.zipf(1.3, n_rows).astype(str)),  # Many occur once, and many are never seen.
        "shop": np.char.add("s", random.integers(0, 120, n_rows).astype(str)),
    }
    table["y"] = np.where(table["x"] > 0, "a", "b")
    return {name: cells.tolist() for name, cells in table.items()} | changes


@pytest.fixture(scope="module")
def tree():
    return train(people(0, 1000))


def imported(tree):
    return from_json(to_json(tree), max_nodes=10**4, max_columns=9, max_classes=9)


def test_psi_and_rates_worked_by_hand():
    tree = train({"x": list(range(1, 101)), "y": list("a" * 50 + "b" * 50)})
    x = [*range(1, 51), *range(51, 101), *range(51, 101), *range(51, 101)]

    (column,) = after(tree, {"x": x})["columns"]

    assert column["psi"] == pytest.approx(5 * -0.05 * log(0.5) + 5 * 0.05 * log(1.5))
    assert column["largest_increase"] == {"condition": "x > 50", "live_share": 0.75, "training_share": 0.5}
    assert after(tree, {"x": [0.5, 1, 100, 101, None]})["columns"][0]["out_of_range_rate"] == 0.4


@pytest.mark.parametrize("stored", [lambda tree: tree, imported, as_released])
def test_new_rows_of_the_same_kind_and_the_training_rows_have_not_drifted(tree, stored):
    tree = stored(tree)

    assert [after(tree, people(*rows))["drifted"] for rows in [(0, 1000), (1, 40), (2, 500), (3, 30_000)]] == [
        False
    ] * 4


@pytest.mark.parametrize(
    ("name", "cells", "condition"),
    [
        ("other", [None] * 500, "other is missing"),
        ("other", [100] * 500, "other > "),
        ("job", ["poet", "baker", "clerk", "baker"] * 125, "job = poet"),
        ("job", ["pilot", "baker", "clerk", "baker", "clerk"] * 100, "job is new to the tree"),
        ("town", ["t2"] * 500, "town = t2"),
        ("shop", ["s7", "s8"] * 250, "shop is one of "),
    ],
)
def test_a_change_shows_in_a_column_that_the_tree_does_not_test(tree, name, cells, condition):
    reply = after(tree, people(1, 500, **{name: cells}))

    assert (reply["drifted"], drifted(reply), reply["splits"]) == (True, [name], [])
    assert (reply["columns"][0]["name"], reply["columns"][0]["tested"]) == (name, False)
    assert reply["columns"][0]["largest_increase"]["condition"].startswith(condition)


def test_dates_are_compared_and_told_as_dates():
    days = [f"2024-03-{day:02}" for day in range(1, 31)] * 4
    tree = train({"day": days, "y": list("ab" * 60)}, max_depth=1)

    (column,) = after(tree, {"day": ["2024-02-01"] * 60})["columns"]

    assert (column["largest_increase"]["condition"], column["out_of_range_rate"]) == ("day < 2024-03-01", 1)


def test_a_million_rows_prove_a_trivial_change_and_it_is_no_drift():
    tree = train({"c": list("pq" * 5000), "y": list("ab" * 5000)})

    reply = report(tree, 10_000 * counts_of(tree, {"c": list("p" * 54 + "q" * 46)}))

    assert (reply["row_count"], reply["drifted"], reply["columns"][0]["p_value"] < 1e-9) == (10**6, False, True)


def test_to_leave_out_a_column_that_the_tree_does_not_need_is_no_drift(tree):
    rows = rows_of(people(1, 500))
    without_nulls = [{name: cell for name, cell in row.items() if cell is not None} for row in rows]
    only_x = counts_of(tree, [{"x": row["x"]} for row in rows])

    mixed = report(tree, only_x + counts_of(tree, people(2, 100)))

    assert list(by_name(report(tree, only_x))) == ["x"]
    assert (after(tree, without_nulls)["drifted"], mixed["drifted"]) == (False, False)
    assert [by_name(mixed)[name]["row_count"] for name in ("x", "other")] == [600, 100]
    assert by_name(mixed)["other"]["missing_rate"] == people(2, 100)["other"].count(None) / 100


def test_a_tree_stored_earlier_shows_what_its_ranges_and_counts_allow(tree):
    rows = people(1, 500, other=[100] * 500, job=["pilot"] * 500, x=[0.5] * 500)

    reply = after(as_released(tree), rows)

    assert (sorted(drifted(reply)), codes(reply)) == (["job", "other"], ["no_distributions"])
    assert [split["feature"] for split in reply["splits"]] == ["x"]
    assert {column["psi"] for column in reply["columns"]} == {None}


def test_an_imported_tree_still_sees_its_numbers_move(tree):
    assert drifted(after(imported(tree), people(1, 500, other=[None, 0.3, 0.6, 0.9, 1.2] * 100))) == ["other"]


def test_a_forest_is_compared_by_column():
    forest = train(people(0, 300), algorithm="forest", pruning=None, tree_count=3)

    reply = after(forest, people(1, 300, job=["poet"] * 300))

    assert (drifted(reply), reply["distance"], reply["splits"]) == (["job"], None, [])


def test_frequency_weights_stand_for_rows():
    tree = train({"c": list("pq"), "w": [900, 100], "y": list("ab")}, weight="w")

    assert not after(tree, {"c": list("p" * 90 + "q" * 10)})["drifted"]
    assert drifted(after(tree, {"c": list("pq" * 50)})) == ["c"]


@pytest.mark.parametrize("kind", ["sampling", "frequency"])
def test_under_other_weights_rows_may_be_like_the_population_or_like_the_sample(kind):
    table = {"c": list("pq" * 200), "w": [4.5, 0.5] * 200, "y": list("ab" * 200)}
    tree = train(table, weight="w", weight_kind=kind)

    population, sample, neither = (after(tree, {"c": list("p" * n + "q" * (500 - n))}) for n in (450, 250, 50))

    assert (population["drifted"], codes(population), population["distance"]) == (False, [], pytest.approx(0))
    assert (sample["drifted"], codes(sample), sample["distance"]) == (False, ["compared_without_weights"], None)
    assert drifted(neither) == ["c"]
