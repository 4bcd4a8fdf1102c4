"""A registered source: its columns' specs, and the files that they were found from."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa

from gainwood import packing
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable, Reading
from gainwood.tables.shards import ShardedTable, is_unlisted
from gainwood.tables.sources.files import require_unchanged, stop_reading
from gainwood.tables.sources.listing import Listing
from gainwood.tables.sources.parquet_shard import ParquetShard
from gainwood.tables.sources.root import Root
from gainwood.tables.spec import Column
from gainwood.tables.table import Table

Item = TypeVar("Item")
Result = TypeVar("Result")

FORMAT_VERSION = 1
_MAGIC = b"GWSOURCE"
_SMALL_SHARD_BYTES, _MOST_SHARD_BYTES = 16 * 2**20, 96 * 2**20
_SHARDS_FOR_A_SLOT = 4
_SHARDS_OF_ROOM = 10  # For each thread: a shard may be twice its size, and is copied as it is read and worked on.
_MOST_THREADS = 8
_BYTES_TO_LIST_A_VALUE = 520  # As measured for UUIDs. Short IDs take 380.
_THREAD_BYTES = 48 * 2**20  # What a thread's allocators and Parquet's pages take, however small its shard.
_UNPLANNED_BYTES = 160 * 2**20  # The first thread, libraries loaded on the way, and freed memory not yet given back.


@dataclass(frozen=True)
class Source:
    name: str
    listing: Listing
    columns: tuple[Column, ...]
    fields: dict[str, str]  # By a column's name, its name in the files.
    spellings: dict[str, list[str]]  # As a stored table's.

    def sharded(self, root: Root, memory_bytes: int, threads: int) -> ShardedTable:
        """The shards are so small that each thread can work on one within the memory."""
        return ShardedTable(self.columns, shards_of(root, self.listing, self.fields, memory_bytes // threads))

    def sharded_among(self, root: Root, task_bytes: int, n_slots: int) -> ShardedTable:
        """For a cluster. Each task costs its scheduler time, so the shards are large, but every slot gets several."""
        even_bytes = max(self.table_bytes // (_SHARDS_FOR_A_SLOT * n_slots), _SMALL_SHARD_BYTES)
        return self.sharded(root, min(task_bytes, _SHARDS_OF_ROOM * even_bytes), 1)

    def load(self, root: Root, memory_bytes: int) -> Table:
        """The table that an upload of the same rows would give."""
        room = working_bytes(max(memory_bytes - self.table_bytes, memory_bytes // 8))
        n_rows, threads = self.listing.n_rows, reading_threads(room)
        shards = shards_of(root, self.listing, self.fields, room // threads)
        table, start = Table.of(self.columns, [], n_rows), 0
        places = [index for index, column in enumerate(self.columns) if not is_unlisted(column)]
        listed = [self.columns[index] for index in places]
        for part in in_order(lambda shard: shard.read(listed), shards, threads):
            for at, index in enumerate(places):
                table.cells(index)[start : start + part.n_rows] = part.cells(at)
            start += part.n_rows
        columns = list(self.columns)
        for index, column in enumerate(self.columns):
            if is_unlisted(column):
                whole = _listed(column, shards)
                columns[index], table.cells(index)[:] = whole.columns[0], whole.cells(0)
        return replace(table, columns=tuple(columns), spellings=self.spellings)

    @property
    def table_bytes(self) -> int:
        return self.listing.n_rows * sum(4 if column.is_categorical else 8 for column in self.columns)

    def require_unchanged(self, root: Root) -> None:
        deque(in_order(partial(require_unchanged, root), self.listing.files, _MOST_THREADS), maxlen=0)


def shards_of(root: Root, listing: Listing, fields: dict[str, str], memory_bytes: int) -> list[ParquetShard]:
    """`memory_bytes` is what one thread has."""
    typed = {name: listing.schema.field(field) for name, field in fields.items()}
    return [ParquetShard(root, pieces, typed) for pieces in listing.cut(shard_bytes(memory_bytes))]


def bytes_to_list(columns: Iterable[Column], n_rows: int) -> int:
    """What loading takes for the unlisted columns, if no value repeats."""
    return _BYTES_TO_LIST_A_VALUE * n_rows * sum(map(is_unlisted, columns))


def shard_bytes(memory_bytes: int) -> int:
    return min(memory_bytes // _SHARDS_OF_ROOM, _MOST_SHARD_BYTES)


def working_bytes(limit_bytes: int) -> int:
    """What work in parts may plan with, in a process that is stopped once it has grown by the limit."""
    return max(limit_bytes - _UNPLANNED_BYTES, limit_bytes // 4)


def threads_within(memory_bytes: int, most: int) -> int:
    """So few that they leave half of the memory for their work."""
    return max(1, min(most, memory_bytes // (2 * _THREAD_BYTES)))


def left_by_threads(memory_bytes: int, threads: int) -> int:
    return memory_bytes - (threads - 1) * _THREAD_BYTES


def reading_threads(memory_bytes: int) -> int:
    return threads_within(memory_bytes, min(pa.cpu_count(), _MOST_THREADS))


def in_order(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """As an executor's `map`, but it runs no further ahead than it has threads, so that results do not pile up."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def pack_source(source: Source) -> Iterator[packing.Buffer]:
    return packing.pack(_MAGIC, FORMAT_VERSION, source, {})


def unpack_source(data: packing.Buffer) -> Source:
    return packing.unpack(data, _MAGIC, FORMAT_VERSION, Source)[0]


def _listed(column: Column, shards: list[ParquetShard]) -> Table:
    name = column.name
    chunks: list[Any] = [chunk for shard in shards for chunk in shard.cells([name])[name].chunks]
    stop_reading()
    raw = RawTable([name], [cells := pa.chunked_array(chunks)], len(cells), Reading("parquet"))
    return infer_table(raw, ReadOptions(categorical=[name], missing=list(column.missing_markers))).table
