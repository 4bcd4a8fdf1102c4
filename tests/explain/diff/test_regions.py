import numpy as np
import pytest
from pydantic import TypeAdapter

from gainwood.errors import InvalidOption
from gainwood.explain.diff import overlaps
from gainwood.explain.diff import regions as diff_module
from gainwood.explain.diff.regions import diff
from gainwood.explain.diff.types import Diff
from tests.explain.worlds import DOMAIN, GRID, on_grid, sample, world
from tests.support.trees import encode, labels, table_of, train


def compare(first, second, rows=None, **options):
    tables = None if rows is None else (encode(first, rows), encode(second, rows))
    return diff((first, second), ("t", "u"), tables, **{"limit": 10**6} | options)


def meets(condition, value):
    if value is None:
        return condition["missing"]
    if "categories" in condition:
        return value in condition["categories"]
    if "excluded" in condition:
        return value not in condition["excluded"]
    return condition.get("above", -np.inf) < value <= condition.get("at_most", np.inf)


def inside(region):
    conditions, held = {each["column"]: each for each in region["conditions"]}, np.ones((), bool)
    for name, values in DOMAIN.items():
        held = held[..., None] & [name not in conditions or meets(conditions[name], value) for value in values]
    return held.ravel()


def assert_equals_enumeration(first, second):
    before, after = np.array(on_grid(first).labels()), np.array(on_grid(second).labels())
    reply, covered = compare(first, second, GRID), np.zeros(len(GRID), int)

    TypeAdapter(Diff).validate_python(reply, extra="forbid")
    for region in reply["regions"]:
        here = inside(region)
        covered += here
        assert (set(before[here]), set(after[here])) == ({region["before"]}, {region["after"]})
        assert region["changed_rows"] == here.sum()
    assert reply["complete"]
    assert covered.tolist() == (before != after).tolist()
    assert reply["changed_rows"] == covered.sum() > 0
    examples = [region["example"] for region in reply["regions"]]
    assert labels(first, examples) == [region["before"] for region in reply["regions"]]
    assert labels(second, examples) == [region["after"] for region in reply["regions"]]
    counts = [region["changed_rows"] for region in reply["regions"]]
    assert counts == sorted(counts, reverse=True)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "kinds",
    [("id3", "cart"), ("cart", "c4.5-three-classes"), ("c4.5", "c4.5-costs"), ("regression", "regression")],
)
def test_the_regions_are_exactly_the_rows_that_change(kinds, seed):
    assert_equals_enumeration(world(kinds[0], seed), world(kinds[1], seed + 1))


@pytest.mark.parametrize("algorithm", ["id3", "c4.5", "cart"])
def test_columns_and_category_codes_may_differ(algorithm):
    table = sample(5, colours=("green", "white"))
    other = train({name: table[name] for name in ("y", "colour", "x")}, algorithm=algorithm)

    assert "colour" in other.required_columns
    assert_equals_enumeration(world("id3", 0), other)


def test_a_column_may_be_numbers_in_one_tree_and_categories_in_the_other():
    columns = {"size": [1, 2, 3, 4], "y": list("aabb")}
    numbers, categories = train(columns), train(table_of(columns | {"y": list("abaa")}, categorical=["size"]))
    rows = [{"size": size} for size in (0, 1, 2, 2.25, 3, 4, 9)]

    reply = compare(numbers, categories, rows)

    assert [(region["rule"], region["changed_rows"]) for region in reply["regions"]] == [
        ("size in {3, 4, any other where size > 2.5}", 3),
        ("size = 2", 1),
    ]


def test_a_moved_threshold_is_one_region_with_its_share_of_the_rows():
    ages = list(range(1, 101))
    old, new = (train({"age": ages, "y": [age > limit for age in ages]}) for limit in (18, 21))

    (region,) = compare(old, new)["regions"]

    assert (region["rule"], region["before"], region["after"]) == ("18.5 < age <= 21.5", True, False)
    assert region["share"] == pytest.approx(0.03)


def test_labels_of_different_types_differ():
    assert compare(train({"x": [1], "y": [True]}), train({"x": [1], "y": [1]}))["region_count"] == 1


@pytest.mark.parametrize("kind", ["id3", "c4.5", "regression"])
def test_a_tree_does_not_differ_from_itself(kind):
    reply = compare(world(kind, 0), world(kind, 0), GRID)

    assert (reply["regions"], reply["changed_rows"], reply["complete"]) == ([], 0, True)


def test_pages_follow_each_other_largest_first():
    trees = world("cart", 0), world("cart", 1)
    whole, first = compare(*trees), compare(*trees, limit=3)

    assert first["regions"] + compare(*trees, start=int(first["next"]))["regions"] == whole["regions"]
    shares = [region["share"] for region in whole["regions"]]
    assert shares == sorted(shares, reverse=True)


def test_regression_ignores_changes_within_the_tolerance():
    trees = train({"x": [1, 2], "y": [0.5, 5.5]}), train({"x": [1, 2], "y": [0.75, 9.5]})

    assert [region["after"] for region in compare(*trees, tolerance=0.25)["regions"]] == [9.5]


@pytest.mark.parametrize(
    ("module", "budget", "code"),
    [(diff_module, "BLEND_BUDGET", "blends_left_out"), (overlaps, "MOST_COMPARISONS", "small_regions_left_out")],
)
def test_a_bounded_diff_says_so_and_still_counts_every_row(monkeypatch, module, budget, code):
    monkeypatch.setattr(module, budget, 0)
    first, second = world("c4.5", 0), world("id3", 1)

    reply = compare(first, second, GRID)

    (warning,) = reply["warnings"]
    assert (reply["complete"], warning.code) == (False, code)
    assert reply["changed_rows"] == (np.array(on_grid(first).labels()) != on_grid(second).labels()).sum()
    assert (
        sum(region["changed_rows"] for region in reply["regions"]) + (warning.row_count or 0) == reply["changed_rows"]
    )


def test_very_deep_trees_are_compared():
    first, second = (
        train({"x": list(range(1500)), "y": [x % 2 == 1 or x == odd for x in range(1500)]}) for odd in (-1, 700)
    )

    assert [region["rule"] for region in compare(first, second)["regions"]] == ["699.5 < x <= 700.5"]


def test_trees_that_cannot_be_compared_are_refused():
    with pytest.raises(InvalidOption, match="one task"):
        compare(world("cart", 0), world("regression", 0))
    with pytest.raises(InvalidOption, match="No value of 'x'"):
        compare(*(train({"x": cells, "y": list("ab")}) for cells in ([1, 2], ["2024-01-01", "2024-02-01"])))
