"""A source is typed and read as an upload of the same rows would be."""

import datetime as dt
import pickle
import tracemalloc
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from gainwood.errors import InvalidOption, InvalidTable, InvalidValue
from gainwood.tables.encode.stored import with_spellings
from gainwood.tables.infer.columns import infer_table, summarize
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_file
from gainwood.tables.sources import files
from gainwood.tables.sources import survey as surveying
from gainwood.tables.sources.root import root_at
from gainwood.tables.sources.source import pack_source, unpack_source
from gainwood.tables.sources.spilled import sharded_file
from gainwood.tables.table import pack_table
from tests.support.sources import approximately, write_parts

ROOM = 2**24


def register(root, name="t", **options):
    return surveying.survey(root_at(root), name, ReadOptions(**options), Limits(), ROOM)


def upload(table, **options):
    sink, options = pa.BufferOutputStream(), ReadOptions(**options)
    pq.write_table(table, sink)
    raw = read_file(sink.getvalue().to_pybytes(), options, Limits())
    typed = infer_table(raw, options)
    return with_spellings(typed.table, raw, options), typed.warnings


def assert_same_cells(found, expected):
    assert repr(found.columns) == repr(expected.columns)  # Unlike ==, this tells True from 1.
    assert found.numbers.tobytes() == expected.numbers.tobytes()
    assert np.array_equal(found.codes, expected.codes)


def assert_as_uploaded(root, table, **options):
    found, (expected, _) = register(root, **options), upload(table, **options)
    assert repr(found.source.columns) == repr(expected.columns)
    assert_same_cells(unpack_source(b"".join(pack_source(found.source))).load(root_at(root), ROOM), expected)
    return found


def awkward(n_rows, seed):
    random = np.random.default_rng(seed)

    def drawn(*values, kind=None):
        return pa.array([values[at] for at in random.integers(len(values), size=n_rows)], kind)

    def late(usual, last):
        return [usual] * (n_rows - 1) + [last]

    levels = pa.array(["low", "unused", "mid", "high"])
    return pa.table(
        {
            "float": pa.array(random.normal(size=n_rows), mask=random.random(n_rows) < 0.1),
            "narrow": random.random(n_rows).round(2).astype(np.float32),
            "zeros": drawn(0.0, -0.0, 2.0, None),
            "int": drawn(1, 2, -999, None),
            "late fraction": late(1.0, 1.5),
            "late large": late(1, 2**53 + 1),
            "late value": late(None, "x"),
            "decimal": drawn(Decimal("0.10"), Decimal("2.35"), None),
            "bool": drawn(True, False, None),
            " words.\u00a0": drawn("a", " a", "A", "b", "", "?", "None", "#N/A", None),
            "truth": drawn("yes", "yes", "Yes", "yes.", "no"),
            "codes": drawn("007", "012", "100"),
            "written": drawn("1,234.5", "7", "NA", "-999"),
            "percent": drawn("5%", "12.5%"),
            "days": drawn("01/02/2024", "13/02/2024", None),
            "date": drawn(dt.date(2024, 1, 31), dt.date(1960, 5, 1), None),
            "stamp": drawn(1_700_000_000_123_456_789, 0, kind=pa.timestamp("ns", "Europe/Paris")),
            "time": drawn(dt.time(8, 30), dt.time(23, 0)),
            "bytes": drawn(b"a", b"\xff"),
            "uuid": drawn(uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes, kind=pa.uuid()),
            "nothing": pa.nulls(n_rows),
            "ordered": pa.DictionaryArray.from_arrays(drawn(0, 2, 3, kind=pa.int8()), levels, ordered=True),
            "declared": drawn("1", "2").dictionary_encode(),
        }
    )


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


def test_tiny_files_share_shards_and_a_giant_row_group_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr("gainwood.tables.sources.listing.SHARD_ROWS", 100)
    table = pa.table({"x": np.arange(1_250.0), "c": [f"c{row % 7}" for row in range(1_250)]})
    write_parts(tmp_path / "t", table, [5] * 40)
    sharded = assert_as_uploaded(tmp_path, table).source.sharded(root_at(tmp_path), ROOM, 1)

    assert [shard.n_rows for shard in sharded.shards] == [100] * 12 + [50]
    for at in (7, 8, 3, 12, 0, 12):  # In any order, as on a cluster.
        part = pickle.loads(pickle.dumps(sharded.shards[at])).read(sharded.columns[::-1])
        assert part.cells(1).tolist() == list(range(100 * at, min(100 * at + 100, 1_250)))
        assert part.cells(0).tolist() == (part.cells(1) % 7).tolist()


def test_a_giant_row_group_is_decoded_once_though_its_columns_are_read_in_turn(tmp_path, monkeypatch):
    monkeypatch.setattr("gainwood.tables.sources.listing.SHARD_ROWS", 100)
    write_parts(tmp_path / "t", pa.table({"x": np.arange(1_000.0), "y": np.arange(1_000) % 2}), [])
    sharded, starts, batches = register(tmp_path).source.sharded(root_at(tmp_path), ROOM, 1), [], files._batches
    monkeypatch.setattr(files, "_batches", lambda *arguments: starts.append(arguments) or batches(*arguments))

    for shard in sharded.shards:
        for column in sharded.columns:
            shard.read([column])

    assert (len(sharded.shards), len(starts)) == (10, 2)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary()])
def test_a_part_of_a_giant_row_group_does_not_hold_the_texts_of_those_before(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("gainwood.tables.sources.listing.SHARD_ROWS", 500)
    monkeypatch.setattr(files, "_MOST_DICTIONARY_BYTES", 1_000)
    rows = range(6_000)
    columns = {
        "id": [f"{row:040}x" if row % 7 else None for row in rows],
        "late": [f"{row * (row > 3_200):040}x" for row in rows],
        "shared": ["long " * 100 + "abc"[row % 3] for row in rows],
    }
    table = pa.table({name: pa.array(cells).cast(kind) for name, cells in columns.items()})
    write_parts(tmp_path / "t", table, [], use_dictionary=["shared"])
    shards = register(tmp_path).source.sharded(root_at(tmp_path), 2**30, 1).shards

    parts = [shard.cells(table.column_names) for shard in shards]

    assert len(parts) == 12
    for name, cells in zip(columns, table.columns, strict=True):
        assert [cell for part in parts for cell in part[name].to_pylist()] == cells.to_pylist()
        assert max(part[name].nbytes for part in parts) < 2 * 500 * 41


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


def test_a_stored_table_is_read_in_shards_from_its_file(tmp_path):
    table, _ = upload(awkward(101, 0))
    (file := tmp_path / "table").write_bytes(b"".join(pack_table(table)))
    sharded = sharded_file(file, table.n_rows, 2**16, 1)

    parts = [shard.read(sharded.columns) for shard in sharded.shards]

    assert len(parts) > 2
    assert np.hstack([part.numbers for part in parts]).tobytes() == table.numbers.tobytes()
    assert np.array_equal(np.hstack([part.codes for part in parts]), table.codes)


@pytest.mark.parametrize(
    ("task_bytes", "n_slots", "n_shards"), [(2**30, 1, 4), (2**30, 2, 8), (2**30, 100, 16), (320_000, 1, 32)]
)
def test_a_cluster_gets_large_shards_that_fit_its_tasks_and_fill_its_slots(
    task_bytes, n_slots, n_shards, tmp_path, monkeypatch
):
    monkeypatch.setattr("gainwood.tables.sources.source._SMALL_SHARD_BYTES", 64_000)
    table = pa.table({"x": np.arange(128_000) * 0.5})  # Of 1,024,000 bytes.
    write_parts(tmp_path / "t", table, [], row_group_size=4_000, use_dictionary=False)

    shards = register(tmp_path).source.sharded_among(root_at(tmp_path), task_bytes, n_slots).shards

    assert [shard.n_rows for shard in shards] == [128_000 // n_shards] * n_shards
