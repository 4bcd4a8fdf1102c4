"""A source is typed and read as an upload of the same rows would be."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from gainwood.errors import InvalidOption, InvalidTable, InvalidValue
from gainwood.tables.infer.columns import summarize
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.sources import survey as surveying
from gainwood.tables.sources.root import root_at
from tests.support.sources import approximately, write_parts
from tests.tables.sources.registering import assert_as_uploaded, awkward, register, upload


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": [-999, "b"]},
        {"categorical": ["int", "narrow", "date"], "numeric": ["codes", "late large"]},
        {"date_format": "%d/%m/%Y", "decimal": "."},
    ],
)
def test_specs_cells_and_profile_are_those_of_an_upload(tmp_path, monkeypatch, options):
    monkeypatch.setattr("gainwood.tables.sources.listing.SHARD_ROWS", 50)
    table = awkward(400, len(options))
    write_parts(tmp_path / "t", table, [1, 30, 30, 250], row_group_size=130)

    found, (expected, warnings) = assert_as_uploaded(tmp_path, table, **options), upload(table, **options)

    for ours, theirs in zip(found.summaries, summarize(expected), strict=True):
        assert vars(ours) == approximately(vars(theirs))
    assert [(each.detail, each.rows and each.rows[0], each.row_count) for each in found.warnings] == [
        (each.detail, each.rows and each.rows[0], each.row_count) for each in warnings
    ]
    assert found.source.spellings == expected.spellings


def test_distinct_numbers_are_counted_across_shards_up_to_the_limit(tmp_path):
    rows = np.arange(24_000)
    table = pa.table({"at the limit": rows % 10_000 / 3, "past it": rows % 10_001, "late": rows // 23_999 * 0.5})
    write_parts(tmp_path / "t", table, [8_000, 8_000])
    found = surveying.survey(root_at(tmp_path), "t", ReadOptions(), Limits(), 2**21)

    assert [column.distinct_count for column in found.source.columns] == [10_000, None, 2]
    assert found.source.columns == upload(table)[0].columns


def test_files_may_differ_in_order_width_and_what_they_have(tmp_path):
    (folder := tmp_path / "t").mkdir()
    first = {
        "n": pa.array([1, 2], pa.int8()),
        "x": pa.array([0.1, 0.7], pa.float32()),
        "c": pa.array(["a", "b"], pa.large_string()),
        "when": pa.array([dt.date(2024, 1, 1)] * 2),
        "later": pa.nulls(2),
    }
    second = {
        "later": [1.5],
        "c": ["c"],
        "x": [0.25],
        "when": pa.array([dt.datetime(2024, 1, 1, 12)], pa.timestamp("ms", "UTC")),
        "n": [70_000],
        "added": ["new"],
        "nested": [[1, 2]],
    }
    pq.write_table(pa.table(first), folder / "a.parquet")
    pq.write_table(pa.table(second), folder / "b.parquet")
    whole = {"n": [1, 2, 70_000], "x": [0.1, 0.7, 0.25], "c": ["a", "b", "c"]}
    whole |= {"when": [dt.datetime(2024, 1, 1, hour) for hour in (0, 0, 12)], "later": [None, None, 1.5]}

    found = assert_as_uploaded(tmp_path, pa.table(whole | {"added": [None, None, "new"]}))

    assert [(each.code, each.column) for each in found.warnings] == [
        ("nested_columns", "nested"),
        ("columns_differ", "added"),
    ]


def test_a_folder_as_spark_leaves_it_gives_its_partitions_as_columns(tmp_path):
    stamps = [dt.datetime(2300, 1, 1)]
    folders = ["year=2025/city=New%20York", "year=2026/city=__HIVE_DEFAULT_PARTITION__", "year=2026/city=a%2Fb"]
    for x, folder in enumerate([*folders, "_temporary/0/year=1999/city=x", ".spark-staging-1"]):
        (path := tmp_path / "t" / folder).mkdir(parents=True)
        part = pa.table({"x": [x], "at": stamps})
        pq.write_table(part, path / f"part-{x}.snappy.parquet", flavor="spark", store_schema=False)
        (path / f".part-{x}.snappy.parquet.crc").write_bytes(b"crc\0")
    (tmp_path / "t/_SUCCESS").touch()
    (tmp_path / "t/empty.parquet").touch()
    (tmp_path / "t/README.md").write_text("Loans")
    pq.write_table(pa.table({"other": pa.array([], pa.string())}), tmp_path / "t/no-rows.parquet")
    whole = {"x": [0, 1, 2], "at": stamps * 3, "year": [2025, 2026, 2026], "city": ["New York", None, "a/b"]}

    (warning,) = assert_as_uploaded(tmp_path, pa.table(whole)).warnings

    assert "2 files, 't/README.md', 't/empty.parquet'" in warning.detail
    assert [column.name for column in register(tmp_path, "t/year=2026/").source.columns] == ["x", "at", "city"]


def test_what_pandas_and_pyarrow_partition_comes_back_without_the_index(tmp_path):
    frame = pd.DataFrame(
        {"x": [3.0, 1.0, 2.0], "grade": pd.Categorical([1, 2, 1]), "ok": [False, True, True]}, [7, 3, 9]
    )
    frame.to_parquet(tmp_path / "t", partition_cols=["ok"])
    ds.write_dataset(
        pa.Table.from_pandas(frame), tmp_path / "u", format="parquet", partitioning=["ok"], partitioning_flavor="hive"
    )

    assert_as_uploaded(tmp_path, pa.Table.from_pandas(frame))
    assert register(tmp_path, "u").source.columns == register(tmp_path).source.columns


@pytest.mark.parametrize(
    ("second", "error", "words"),
    [
        ({"x": ["a"]}, InvalidTable, "double in 't/a.parquet' and string in 't/b.parquet'"),
        ({"y": [1.0]}, InvalidTable, "no column in common"),
        ({"x": [np.inf]}, InvalidValue, "row 200 has inf, which is not finite.*'t/b.parquet'"),
        (b"PAR1 and then the disk was full", InvalidTable, "'t/b.parquet' is damaged"),
    ],
)
def test_a_file_that_does_not_fit_is_named(tmp_path, second, error, words):
    (folder := tmp_path / "t").mkdir()
    pq.write_table(pa.table({"x": np.arange(200.0)}), folder / "a.parquet")
    if isinstance(second, bytes):
        (folder / "b.parquet").write_bytes(second)
    else:
        pq.write_table(pa.table(second), folder / "b.parquet")

    with pytest.raises(error, match=words):
        register(tmp_path)


def test_a_versioned_table_and_an_option_for_text_files_are_refused(tmp_path):
    write_parts(tmp_path / "t", pa.table({"x": [1]}), [])
    with pytest.raises(InvalidOption, match="delimiter"):
        register(tmp_path, delimiter=";")
    (tmp_path / "t/_delta_log").mkdir()
    with pytest.raises(InvalidTable, match="Delta"):
        register(tmp_path)


@pytest.mark.parametrize(
    ("log", "kind"),
    [("_delta_log/0.json", "Delta"), (".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_one_folder_of_a_versioned_table_is_refused_too(tmp_path, log, kind):
    for name in ("t", "beside"):
        write_parts(tmp_path / name / "data/year=2026", pa.table({"x": [1.0]}), [])
    for path in (tmp_path / "t" / log, tmp_path / "beside/metadata/notes.json"):
        path.parent.mkdir()
        path.write_text("{}")

    for name in ("t/data", "t/data/year=2026"):
        with pytest.raises(InvalidTable, match=f"a table of {kind}"):
            register(tmp_path, name)
    assert register(tmp_path, "beside/data/year=2026").source.listing.n_rows == 1
