"""A shortcut for the usual Arrow request: a stream of exactly the tree's columns, as plain numbers and texts."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gainwood.kernels import Floats, Ints
from gainwood.tables.encode.conform import Unreadable
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.spec import Column
from gainwood.tables.table import Table

STREAM_START = b"\xff\xff\xff\xff"

_STREAM_END = STREAM_START + bytes(4)
_ZSTD_FRAME, _LZ4_FRAME = 0xFD2FB528, 0x184D2204
_MOST_SCHEMAS_CACHED = 8


def is_compressed(arrow: bytes) -> bool:
    """Arrow unpacks a batch before it tells its size. Each packed buffer has its frame at a multiple of 8 bytes."""
    words = np.frombuffer(arrow, "<u8", len(arrow) // 8).astype(np.uint32)
    return bool((words == _ZSTD_FRAME).any() or (words == _LZ4_FRAME).any())


class _Layout(NamedTuple):
    """Where a schema has the tree's columns."""

    numbers: list[int]
    texts: list[tuple[int, Any]]  # Each with what turns a text into its code.


class PlainArrow:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._columns = encoder, encoder.columns
        self._layout_of = lru_cache(_MOST_SCHEMAS_CACHED)(self._plan_layout)
        self._reply_schema: pa.Schema = None
        self._reply_start = b""

    def encode(self, body: bytes) -> Table | None:
        """None where the table needs the full rules, also to say what is wrong with it."""
        if is_compressed(body):
            return None
        try:
            reader = pa.ipc.open_stream(body)
            layout = self._layout_of(body[: 8 + int.from_bytes(body[4:8], "little")])
            batches = [] if layout is None else list(reader)
            if layout is None or len(batches) != 1 or not batches[0].num_rows:
                return None
            batches[0].validate(full=bool(layout.texts))
            numbers, codes = _numbers(batches[0], layout.numbers), self._codes(batches[0], layout.texts)
            if np.isinf(numbers).any():
                return None
            return Table(self._columns, self._encoder.number_rules.conform(numbers), codes)
        except (pa.ArrowException, OSError, ValueError, Unreadable):
            return None

    def write(self, answers: Mapping[str, Any]) -> bytes:
        """A tree's replies all have the same columns, and no nulls."""
        batch = pa.RecordBatch.from_pydict(answers, self._reply_schema)
        if not self._reply_start:
            self._reply_schema, self._reply_start = batch.schema, batch.schema.serialize().to_pybytes()
        return b"".join((self._reply_start, batch.serialize(), _STREAM_END))

    def _codes(self, batch: pa.RecordBatch, texts: list[tuple[int, Any]]) -> Ints:
        codes = np.empty((len(texts), batch.num_rows), np.int32)
        for slot, (position, lookup) in enumerate(texts):
            cells = batch.column(position).dictionary_encode(null_encoding="encode")
            codes[slot] = np.array(list(map(lookup, cells.dictionary.to_pylist())))[cells.indices.to_numpy()]
        return codes

    def _plan_layout(self, first_message: bytes) -> _Layout | None:
        schema = pa.ipc.open_stream(first_message).schema
        fields = {field.name: (position, field.type) for position, field in enumerate(schema)}
        layout = None
        if 0 < len(schema) == len(self._columns) and all(
            column.name in fields and _takes(column, fields[column.name][1]) for column in self._columns
        ):
            layout = _Layout([], [])
            for column, lookup in zip(self._columns, self._encoder.lookups, strict=True):
                if column.is_categorical:
                    layout.texts.append((fields[column.name][0], lookup))
                else:
                    layout.numbers.append(fields[column.name][0])
        return layout


def _takes(column: Column, kind: pa.DataType) -> bool:
    if column.is_categorical:
        return kind in (pa.string(), pa.large_string())
    return column.type == "numeric" and column.minimum is not None and kind in (pa.float64(), pa.int64(), pa.int32())


def _numbers(batch: pa.RecordBatch, positions: list[int]) -> Floats:
    if not positions:
        return np.empty((0, batch.num_rows))
    batch = batch if positions == list(range(batch.num_columns)) else batch.select(positions)
    cells = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
    return np.require(cells, np.float64, ["C", "W"])
