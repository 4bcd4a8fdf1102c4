"""How a source or a stored table is cut into shards, and how those are read."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

from gainwood.tables.sources import files
from gainwood.tables.sources.root import root_at
from gainwood.tables.sources.spilled import sharded_file
from gainwood.tables.table import pack_table
from tests.support.sources import write_parts
from tests.tables.sources.registering import ROOM, assert_as_uploaded, awkward, register, upload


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
