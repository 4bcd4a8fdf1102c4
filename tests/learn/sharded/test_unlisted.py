"""A source with a column of too many values to list, which is made few here."""

import uuid

import numpy as np
import pyarrow as pa
import pytest

from gainwood.errors import InvalidOption
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_frame
from gainwood.tables.sources.root import root_at
from gainwood.tables.sources.survey import survey
from tests.learn.sharded.comparing import assert_same, train_sharded
from tests.support.sources import write_parts

N_CUSTOMERS, N_ROWS = 200, 1_200
SPELLINGS = {
    "customer_id": lambda number: f"Zoë {number}",
    "who": lambda number: f"p{number}@example.org",
    "token": lambda number: str(uuid.UUID(int=number)),
    "case": lambda number: f"C-{number:04}",
    "account_no": lambda number: 2**60 + number,
}


@pytest.fixture(autouse=True)
def few_listed(monkeypatch):
    monkeypatch.setattr("gainwood.tables.sources.survey.MOST_CATEGORIES", 50)
    monkeypatch.setattr("gainwood.tables.sources.listing.SHARD_ROWS", 500)
    monkeypatch.setattr("gainwood.tables.sources.parquet_shard._ROWS_AS_OBJECTS", 64)


def visits(name, cells=None):
    """Each customer's class is a toss of a coin, and `height` gives the customer away. Nothing can be learnt."""
    random = np.random.default_rng(0)
    customer = random.integers(N_CUSTOMERS, size=N_ROWS)
    height, y = random.normal(size=N_CUSTOMERS)[customer], random.integers(2, size=N_CUSTOMERS)[customer]
    cells = cells or list(map(SPELLINGS[name], customer.tolist()))
    return pa.table({name: cells, "height": height, "spent": random.normal(size=N_ROWS), "y": y})


def in_parts(folder, table, reading=None, **options):
    write_parts(folder / "t", table, [300, 1, 450])
    source = survey(root := root_at(folder), "t", reading or ReadOptions(), Limits(), 2**24).source
    assert source.columns[0].distinct_count is None
    (scratch := folder / "scratch").mkdir()
    return train_sharded(source.sharded(root, 2**24, 1), scratch, 10**7, **options)


def assert_as_in_memory(folder, table, reading=None, **options):
    options = {"target": "y", "algorithm": "cart"} | options
    tree = in_parts(folder, table, reading, **options)
    assert_same(tree, fit(infer_table(read_frame(table), reading or ReadOptions()).table, TrainingOptions(**options)))
    return tree


def warned(tree):
    return {(warning.code, warning.column) for warning in tree.about.warnings}


@pytest.mark.parametrize("name", SPELLINGS)
def test_an_identifier_that_repeats_groups_the_folds_as_in_memory(name, tmp_path):
    assert ("group_column", name) in warned(assert_as_in_memory(tmp_path, visits(name), ignore=[name]))


@pytest.mark.parametrize("name", ["who", "token", "case"])
def test_a_rare_placeholder_does_not_hide_it_in_parts_or_in_memory(name, tmp_path):
    table = visits(name, [*visits(name)[0].to_pylist()[:-1], "0"])

    assert ("group_column", name) in warned(assert_as_in_memory(tmp_path, table, ignore=[name]))


def test_it_can_be_named_as_the_group(tmp_path):
    table = visits("customer_id").rename_columns({"customer_id": "note"})

    assert assert_as_in_memory(tmp_path, table, group="note").about.parameters["group"] == "note"


def test_its_spellings_and_missing_values_are_read_as_in_memory(tmp_path):
    table, random = visits("customer_id"), np.random.default_rng(1)
    ways = ["{}", "{}", "{}", " {}\u00a0", "{}\n", "", "?", "#N/A", "unknown", "no", "No"]
    cells = [random.choice(ways).format(cell) for cell in table[0].to_pylist()]
    cells[::3] = [cell.replace("ë", "e\u0308") for cell in cells[::3]]
    cells[::17] = [None] * len(cells[::17])
    table = visits("customer_id", cells).set_column(
        3, "y", pa.array(table["y"].to_numpy(), mask=np.arange(N_ROWS) < 320)
    )

    tree = assert_as_in_memory(tmp_path, table, ReadOptions(missing=["unknown"]), features=["height", "spent"])

    assert ("group_column", "customer_id") in warned(tree)


def test_one_that_repeats_only_in_rows_without_a_target_groups_nothing(tmp_path):
    table = visits("customer_id", [f"c {row % 1_000}" for row in range(N_ROWS)])
    table = table.set_column(3, "y", pa.array(table["y"].to_numpy(), mask=np.arange(N_ROWS) >= 1_000))

    assert ("group_column", "customer_id") not in warned(assert_as_in_memory(tmp_path, table, ignore=["customer_id"]))


def test_with_no_option_a_tree_is_not_scored_on_the_customers_that_it_was_grown_on(tmp_path):
    tree = in_parts(tmp_path, visits("customer_id"))

    auc = tree.about.scores.cross_validated["roc_auc"]
    assert auc < 0.62  # Three standard errors above chance, for 200 customers.
    assert {("id_column", "customer_id"), ("group_column", "customer_id")} <= warned(tree)


def test_a_table_with_no_other_feature_is_refused(tmp_path):
    with pytest.raises(InvalidOption, match=r"'customer_id' has so many different values.*another feature"):
        in_parts(tmp_path, visits("customer_id").select(["customer_id", "y"]))
