"""A table that is read a part at a time, because it is too large to hold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gainwood.tables.keys import column_keys
from gainwood.tables.spec import Column
from gainwood.tables.table import Table


def is_unlisted(column: Column) -> bool:
    """Whether it has too many categories to list them, as an ID has. Its spec has some, and a shard only its keys."""
    return column.is_categorical and column.distinct_count is None


class Shard(Protocol):
    """Some consecutive rows. It can be pickled, and read in another process or on another machine."""

    @property
    def n_rows(self) -> int: ...

    def read(self, columns: Sequence[Column]) -> Table:
        """These columns of the whole table, in this order and in its encoding. The caller may overwrite the cells."""

    def keys(self, column: Column) -> NDArray[np.float64]:
        """Also of an unlisted column, which cannot be read."""


@dataclass(frozen=True, eq=False)
class ShardedTable:
    """`columns` are the specs that the whole table would have in memory. Its rows are the shards', in their order."""

    columns: tuple[Column, ...]
    shards: Sequence[Shard]

    @classmethod
    def of(cls, table: Table, sizes: Iterable[int]) -> "ShardedTable":
        """A table in memory, cut into shards of these sizes. Rows that are left over make one more."""
        cuts = [min(cut, table.n_rows) for cut in accumulate(sizes, initial=0)]
        if cuts[-1] < table.n_rows:
            cuts.append(table.n_rows)
        parts = (Table(table.columns, table.numbers[:, a:b], table.codes[:, a:b]) for a, b in pairwise(cuts))
        return cls(table.columns, [MemoryShard(part) for part in parts])

    @cached_property
    def n_rows(self) -> int:
        return sum(shard.n_rows for shard in self.shards)


@dataclass(frozen=True, eq=False)
class MemoryShard:
    table: Table

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    def read(self, columns: Sequence[Column]) -> Table:
        places = {column.name: index for index, column in enumerate(self.table.columns)}
        return Table.of(columns, [self.table.cells(places[column.name]) for column in columns], self.n_rows)

    def keys(self, column: Column) -> NDArray[np.float64]:
        return column_keys(self.read([column]), 0)
