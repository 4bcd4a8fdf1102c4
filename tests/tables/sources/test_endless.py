"""Columns with too many different values to tally."""

import datetime as dt
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

from gainwood.errors import InvalidValue
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.sources import survey as surveying
from gainwood.tables.sources.root import root_at
from tests.support.sources import write_parts
from tests.tables.sources.registering import ROOM, assert_same_cells, register, upload


def test_endless_texts_are_not_held_and_numbers_among_them_are_still_typed(tmp_path, monkeypatch):
    monkeypatch.setattr(surveying, "MOST_CATEGORIES", 150)
    monkeypatch.setattr("gainwood.tables.sources.listing.SHARD_ROWS", 100)
    ids = [None, *(f"id-{row}" for row in range(998)), " ? "]
    stamps = [f"2024-01-01 00:{row // 60:02}:{row % 60:02}" for row in range(1_000)]
    table = pa.table({"id": ids, "amount": [f"${row}.25" for row in range(1_000)], "at": stamps})
    write_parts(tmp_path / "t", table, [100] * 9)
    found, (expected, _) = register(tmp_path), upload(table)

    (unlisted, *others), root = found.source.columns, root_at(tmp_path)
    assert (unlisted.distinct_count, unlisted.missing_count) == (None, 2)
    assert 25 <= len(set(unlisted.categories) & set(ids)) == len(unlisted.categories) <= 50
    assert [(each.code, each.column) for each in found.warnings] == [("too_many_categories", "id")]
    assert tuple(others) == expected.columns[1:]
    assert_same_cells(found.source.load(root, ROOM), expected)


@pytest.fixture
def few_tallied(monkeypatch):
    monkeypatch.setattr(surveying, "MOST_CATEGORIES", 150)
    monkeypatch.setattr(surveying, "_SPACED_ROWS", 40)
    monkeypatch.setattr(surveying, "_FIRST_VALUES", 5)
    monkeypatch.setattr("gainwood.tables.sources.listing.SHARD_ROWS", 100)


@pytest.mark.usefixtures("few_tallied")
def test_endless_texts_of_a_sorted_table_are_typed_by_rows_from_all_of_it(tmp_path):
    moments = [dt.datetime(2024, 1, 1) + dt.timedelta(minutes=29 * row) for row in range(1_000)]
    table = pa.table(
        {
            "at": [f"{moment:%d/%m/%Y %H:%M}" for moment in moments],  # The 13th comes in row 596.
            "invoice": [f"{'C' * (row >= 600)}{row}" for row in range(1_000)],
            "key": [row + 2**60 * (row >= 600) for row in range(1_000)],
            "amount": [f"{row}{',5' * (row >= 600)}" for row in range(1_000)],
        }
    )
    write_parts(tmp_path / "t", table, [3, 97, *[100] * 8])

    source = register(tmp_path).source

    at, invoice, key, amount = source.columns
    assert (at.day_first, invoice.type, key.type, amount.decimal) == (True, "categorical", "categorical", ",")
    assert (at.maximum, amount.maximum) == (moments[-1].replace(tzinfo=dt.UTC).timestamp(), 999.5)
    assert source.load(root_at(tmp_path), ROOM).numbers.tobytes() == upload(table)[0].numbers.tobytes()


@pytest.mark.usefixtures("few_tallied")
@pytest.mark.parametrize("written", [int, str])
@pytest.mark.parametrize(
    ("large", "kind"), [(2**53 + 1, "categorical"), (-(2**60) - 1, "categorical"), (2**60, "numeric")]
)
def test_a_lone_large_integer_among_endless_ones_is_not_rounded(tmp_path, written, large, kind):
    table = pa.table({"x": [written(large if row == 777 else row) for row in range(1_000)]})
    write_parts(tmp_path / "t", table, [100] * 9)

    source = register(tmp_path).source

    assert source.columns[0].type == kind
    assert_same_cells(source.load(root_at(tmp_path), ROOM), upload(table)[0])


@pytest.mark.usefixtures("few_tallied")
def test_large_integers_that_a_float_would_merge_are_refused_among_endless_numbers(tmp_path):
    cells = [f"{row}.5" for row in range(1_000)]
    cells[333], cells[777] = str(2**53), str(2**53 + 1)
    write_parts(tmp_path / "t", pa.table({"x": cells}), [100] * 9)

    with pytest.raises(InvalidValue, match=r"row 777.*merges with another"):
        register(tmp_path)


@pytest.mark.usefixtures("few_tallied")
@pytest.mark.parametrize(
    ("cells", "stray"),
    [([*(f"{row}.5" for row in range(999)), "refused"], "refused"), ([*map(float, range(999)), np.inf], "inf")],
)
def test_a_late_stray_cell_is_refused_with_the_option_that_helps(tmp_path, cells, stray):
    write_parts(tmp_path / "t", pa.table({"x": cells}), [100] * 9)

    with pytest.raises(InvalidValue, match=rf"row 999 has '?{stray}.*in `missing`.*'t/part-009.parquet'"):
        register(tmp_path)

    assert register(tmp_path, missing=[stray]).source.columns[0].missing_count == 1


def test_the_memory_of_typing_does_not_grow_with_the_rows(tmp_path):
    random = np.random.default_rng(0)
    write_parts(tmp_path / "t", pa.table({f"x{at}": random.random(1_000_000) for at in range(2)}), [])
    tracemalloc.start()
    surveying.survey(root_at(tmp_path), "t", ReadOptions(), Limits(), 2**22)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 2**22  # A quarter of the table.
