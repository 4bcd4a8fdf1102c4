"""However a table is cut, and however little memory there is, its tree is the one that it has in memory."""

from collections import Counter

import numpy as np
import pytest

from gainwood.learn.sharded.grow import grower, search, stumps, subtrees
from gainwood.learn.sharded.runners import local
from tests.learn import samples
from tests.learn.sharded.comparing import assert_same_in_shards
from tests.support.trees import dataset

TINY, SMALL = 16_000, 60_000  # Bytes. Subtrees have some 60 and 240 rows, and numbers 4 to 32 bins.
COSTS = {"v0000": {"v0001": 3.3}, "v0001": {"v0000": 0.7}}
UNPRUNED = {"pruning": "none"}
RISING = {"monotonic": {"x0": "increasing", "x3": "decreasing"}}
# The number of classes, and the options.
WAYS = {
    "id3": (3, {"algorithm": "id3"}),
    "id3 min_gain": (2, {"algorithm": "id3", "min_gain": 0.05, "min_leaf_count": 3}),
    "id3 error_based": (2, {"algorithm": "id3", "pruning": "error_based"}),
    "cart": (4, UNPRUNED),
    "cart by default": (2, {}),
    "cart limited": (2, UNPRUNED | {"max_depth": 3, "min_leaf_count": 40, "cutoff": 0.3}),
    "cart max_leaves": (3, UNPRUNED | {"max_leaves": 12}),
    "cart costs": (3, {"alpha": 0.004, "costs": COSTS, "criterion": "entropy"}),
    "cart balanced": (2, UNPRUNED | {"costs": "balanced", "criterion": "entropy"}),
    "cart monotonic": (2, UNPRUNED | RISING | {"positive_class": "v0000"}),
    "cart forced": (2, {"alpha": 0.005, "first_split": {"feature": "x0", "threshold": 0.4}}),
    "cart forced feature": (3, UNPRUNED | {"first_split": {"feature": "x2"}, "max_depth": 4}),
    "regression": (0, UNPRUNED),
    "regression by default": (0, {"min_leaf_count": 4}),
    "regression monotonic": (0, UNPRUNED | RISING | {"max_leaves": 20}),
}


@pytest.fixture
def taken(monkeypatch):
    """Counts the calls of each way that the work can go."""
    counts = Counter()

    def count(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: counts.update([name]) or real(*given, **named))

    count(search.Search, "_cut")
    count(search.Search, "_listed")
    count(stumps.Stumps, "split")
    count(subtrees, "_gathered")
    count(local._Stored, "write")
    return counts


def with_weights(columns, seed, kind):
    random, n_rows = np.random.default_rng(seed), len(columns["y"])
    w = random.integers(0, 4, n_rows) * 1.0 if kind == "whole" else random.random(n_rows) * 3
    return samples.from_arrays(**columns, w=w), {"weight": "w", "weight_kind": "sampling" if seed % 2 else None}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_growing_gives_the_same_tree(way, tmp_path, taken):
    n_classes, options = WAYS[way]
    seed = list(WAYS).index(way)
    plain = samples.arrays(seed, 260, n_classes=n_classes, missing=0.1 * (seed % 3 == 0))
    assert_same_in_shards(samples.from_arrays(**plain), tmp_path, TINY, seed, 2, **options)
    columns = samples.arrays(seed, 600, n_classes=n_classes, missing=0.15)
    table, weighing = with_weights(columns, seed // 2, "whole" if seed % 2 else "fractions")
    assert_same_in_shards(table, tmp_path, 2 * SMALL, seed, 2, threads=2, **options, **weighing)

    assert set(taken) == {"_cut", "_listed", "split", "_gathered", "write"}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("way", WAYS)
def test_a_shallow_tree_is_the_same_if_finished_level_by_level_a_few_numbers_at_a_time(
    way, tmp_path, taken, monkeypatch
):
    layouts, search_features = [], search.Search._search_features

    def recording(self, layout, batch):
        layouts.append(layout)
        return search_features(self, layout, batch)

    monkeypatch.setattr(search.Search, "_search_features", recording)
    monkeypatch.setattr(grower, "_ROWS_AS_SLOW_AS_A_NODE", 0)
    n_classes, options = WAYS[way]
    seed = list(WAYS).index(way)
    columns = samples.arrays(seed, 2_500, [*samples.MIXED, "many"], n_classes, missing=0.1 * (seed % 2))
    table, weighing = with_weights(columns, seed, "fractions") if seed % 3 else (samples.from_arrays(**columns), {})

    assert_same_in_shards(table, tmp_path, 300_000, seed, 2, **(options | {"max_depth": 4}), **weighing)

    assert "_gathered" not in taken
    assert any(layout.numbers[0] > 0 for layout in layouts)


@pytest.mark.parametrize("memory_bytes", [100_000, 10**7])
def test_a_level_of_hundreds_of_nodes_gives_the_same_tree(memory_bytes, tmp_path, taken, monkeypatch):
    monkeypatch.setattr(grower, "_ROWS_AS_SLOW_AS_A_NODE", 0)
    table = samples.generated(4, 3_000, (300, "many", 3), n_classes=3)

    tree = assert_same_in_shards(table, tmp_path, memory_bytes, algorithm="id3", max_depth=2)

    assert tree.nodes.child_start[1] > 255
    assert "_gathered" not in taken


@pytest.mark.parametrize("classes", [(0, 1), (-2, -1, 0), (1, 2, 4), (0.5, 1.5)])
def test_numbers_are_the_same_classes_with_or_without_gaps(classes, tmp_path):
    x = np.arange(90.0)
    table = samples.from_arrays(x=x, y=np.array(classes, float)[np.arange(90) // 7 % len(classes)])

    tree = assert_same_in_shards(table, tmp_path, SMALL, task="classification", pruning="none")

    assert tree.classes == classes


@pytest.mark.parametrize("seed", range(12))
def test_a_split_that_a_forced_one_displaces_comes_before_its_equals(seed, tmp_path):
    columns = samples.arrays(seed, 200, ["many"], n_classes=3)
    table = samples.from_arrays(**columns, twin=-columns["x0"], noise=np.arange(200) % 7 * 1.0)
    options = {"pruning": "none", "max_depth": 1, "criterion": "entropy"}

    tree = assert_same_in_shards(table, tmp_path, TINY, first_split={"feature": "x0", "threshold": 1.5}, **options)

    assert tree.candidates.feature.tolist() == [0, 0, 1, 2]


def awkward(name, random, n_rows=300):
    steps, noise = np.arange(n_rows), random.random(n_rows)
    y = noise + 0.4 * np.sin(steps / 30) > 0.5
    return {
        "constant columns": {"a": steps * 0.0, "b": steps * 0, "c": steps * np.nan, "d": steps * 1.5, "y": y},
        "only categories": {"a": steps % 7, "b": steps // 40, "y": y},
        "every cut gains nothing": {"a": steps // 2 * 1.0, "b": steps // 2 % 9 * 0.1, "y": steps % 2},
        "equal columns": {"a": steps * 1.5, "b": steps * -1.5, "c": steps * 1.5, "y": steps // 50 % 2},
        "neighbouring floats": {"a": 1 + steps * 2.0**-52, "b": (steps % 11 - 5) * 5e-324, "y": y},
        "huge ranges": {"a": 2.0 ** (steps * 6.0 - 900) * (-1) ** steps, "b": (noise - 0.5) * 1.7e308 * 2, "y": y},
        "mostly zero": {"a": np.where(steps % 5, 0.0, noise) * (-1) ** steps, "b": steps % 2 * 1.0, "y": y},
        "missing tells all": {"a": np.where(y, np.nan, noise), "b": np.where(noise < 0.3, -1, steps % 3), "y": y},
        "one class": {"a": noise, "y": steps * 0},
        "a far outlier": {"a": steps * 0.5, "b": noise, "y": np.where(steps == 77, 1e9, noise) + 1e6},
        "numbers as classes": {"a": noise, "b": steps * 0.5, "y": np.where(steps % 9, steps // 100 * 5.0, np.nan)},
        "lopsided": {"a": steps[:90] * 0.5, "y": steps[:90] % 2},
        "many categories": {"a": random.integers(0, 120, n_rows), "b": noise, "y": steps % 25},
    }[name]


@pytest.mark.parametrize(
    "name",
    [
        *("constant columns", "only categories", "every cut gains nothing", "equal columns", "neighbouring floats"),
        *("huge ranges", "mostly zero", "missing tells all", "one class", "a far outlier", "numbers as classes"),
        *("lopsided", "many categories"),
    ],
)
def test_awkward_tables_give_the_same_tree(name, tmp_path):
    table = samples.from_arrays(**awkward(name, np.random.default_rng(1)))

    assert_same_in_shards(
        table, tmp_path, TINY, n_shards=2, pruning="none", max_depth=None if name == "lopsided" else 4
    )


def test_rows_without_a_target_take_their_categories_with_them(tmp_path):
    columns = samples.arrays(3, 300, ("many", 5, "few", 4), n_classes=3, missing=0.1)
    columns["y"][(columns["x1"] == 2) | (columns["x0"] > 1.5)] = -1
    levels = {"x3": ["v0002", "v0000", "unused", "v0003", "v0001"]}

    tree = assert_same_in_shards(samples.from_arrays(**columns), tmp_path, SMALL, pruning="none", ordered=levels)

    assert "v0002" not in tree.columns[1].categories
    assert [warning.code for warning in tree.about.warnings] == ["rows_without_target"]


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("tie", ["group", "copies", "group and copies", "identifiers", "counts"])
def test_folds_keep_the_same_rows_together(tie, n_classes, tmp_path):
    random = np.random.default_rng(5)
    columns = samples.arrays(5, 240, (3, 2) if tie == "counts" else ("many", "tied", 3), n_classes, missing=0.05)
    if "copies" in tie:
        rows = np.append(np.arange(240), random.integers(0, 240, 40))
        columns = {name: cells[rows] for name, cells in columns.items()}
    n_rows, options = len(columns["y"]), {"group": "shop"} if "group" in tie else {}
    if options:
        columns["shop"] = random.integers(-1, 200, n_rows)
    if tie == "identifiers":
        columns |= {"customer_id": random.integers(0, 90, n_rows) * 1.0, "row": np.arange(n_rows) * 1.0}

    tree = assert_same_in_shards(samples.from_arrays(**columns), tmp_path, 10**6, n_shards=2, **options)

    warned = {"copies": {"repeated_rows"}, "identifiers": {"id_column", "group_column"}}.get(tie, set())
    assert warned <= {warning.code for warning in tree.about.warnings}


@pytest.mark.parametrize("features", [("many", "tied", 4), ("few", "few")])
def test_a_larger_table_has_the_same_distributions(features, tmp_path):
    columns = samples.arrays(2, 12_000, features, missing=0.05)
    table, weighing = with_weights(columns, 0, "fractions")

    assert_same_in_shards(table, tmp_path, 10**6, max_depth=4, pruning="none", **weighing)


@pytest.mark.parametrize(
    ("name", "options"), [("adult", {"max_depth": 9}), ("adult", {"algorithm": "id3", "max_depth": 3})]
)
def test_real_tables_give_the_same_tree(name, options, tmp_path):
    table, roles = dataset(name)

    assert_same_in_shards(table, tmp_path, 4 * 10**6, **roles, **options)
