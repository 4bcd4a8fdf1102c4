"""A stored table that is read a shard at a time from a copy on the local disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gainwood import packing
from gainwood.tables.keys import column_keys
from gainwood.tables.shards import ShardedTable
from gainwood.tables.sources.listing import SHARD_ROWS
from gainwood.tables.sources.source import shard_bytes
from gainwood.tables.spec import Column
from gainwood.tables.table import FORMAT_VERSION, Table, slots_of


@dataclass(frozen=True)
class FileShard:
    path: Path
    offsets: dict[str, int]  # Of each column's first cell in the file.
    start: int
    n_rows: int

    def read(self, columns: Sequence[Column]) -> Table:
        table = Table.of(columns, [], self.n_rows)
        with self.path.open("rb") as file:
            for index, column in enumerate(columns):
                cells = table.cells(index)
                file.seek(self.offsets[column.name] + self.start * cells.itemsize)
                if file.readinto(cells.data) != cells.nbytes:
                    raise packing.damaged("it is cut short")
        return table

    def keys(self, column: Column) -> NDArray[np.float64]:
        return column_keys(self.read([column]), 0)


def sharded_file(path: Path, n_rows: int, memory_bytes: int, threads: int) -> ShardedTable:
    """The file holds what `pack_table` gives."""
    with path.open("rb") as file:
        columns, starts = packing.locate(file, FORMAT_VERSION, tuple[Column, ...])
    offsets = {
        column.name: starts["codes"] + 4 * slot * n_rows
        if column.is_categorical
        else starts["numbers"] + 8 * slot * n_rows
        for column, slot in zip(columns, slots_of(columns).tolist(), strict=True)
    }
    most = max(1, min(SHARD_ROWS, shard_bytes(memory_bytes // threads) // (8 * len(columns))))
    return ShardedTable(
        columns, [FileShard(path, offsets, at, min(most, n_rows - at)) for at in range(0, n_rows, most)]
    )
