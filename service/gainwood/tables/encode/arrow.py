"""A shortcut for the usual Arrow request: a stream of one batch, whose columns have plain types."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gainwood.errors import InvalidValue
from gainwood.kernels import Floats, Ints
from gainwood.tables.encode.json_scan import UNUSED
from gainwood.tables.encode.shortcut import FEW_VALUES, MOST_LAYOUTS_CACHED, NEEDS_FULL_RULES, Elements, Shortcut
from gainwood.tables.table import Table
from gainwood.tables.values.cells import python_values
from gainwood.tables.values.floats import widened

STREAM_START = b"\xff\xff\xff\xff"

_STREAM_END = STREAM_START + bytes(4)
_ZSTD_FRAME, _LZ4_FRAME = 0xFD2FB528, 0x184D2204
_WIDE_NUMBERS = frozenset({pa.float64(), pa.int64(), pa.int32(), pa.int16(), pa.int8(), pa.uint8()})
_TEXTS = frozenset({pa.string(), pa.large_string(), pa.string_view()})
_PLAIN_TYPES = _WIDE_NUMBERS | _TEXTS | {pa.float32(), pa.bool_(), pa.null(), pa.date32()}


def is_compressed(arrow: bytes) -> bool:
    """Arrow unpacks a batch before it tells its size. Each packed buffer has its frame at a multiple of 4 bytes."""
    words = np.frombuffer(arrow, "<u4", len(arrow) // 4)
    return bool(np.count_nonzero(words == _ZSTD_FRAME) or np.count_nonzero(words == _LZ4_FRAME))


class _Block(NamedTuple):
    """Numbers that convert as one."""

    positions: list[int]
    columns: list[int]


class _Layout(NamedTuple):
    """Where a schema has the tree's columns."""

    blocks: list[_Block]
    others: list[tuple[int, int]]  # The position and the column of each.
    absent: frozenset[str]
    has_offsets: bool
    is_number_block: bool  # The whole batch is one block, in the order of the columns.


class PlainArrow:
    def __init__(self, shortcut: Shortcut) -> None:
        self._shortcut = shortcut
        self._layout_of = lru_cache(MOST_LAYOUTS_CACHED)(self._plan_layout)
        self._reply_schema: pa.Schema = None
        self._reply_start = b""

    def encode(self, body: bytes, most_rows: int) -> Table | None:
        if is_compressed(body):
            return None
        try:
            reader = pa.ipc.RecordBatchStreamReader(pa.py_buffer(body))
            layout = self._layout_of(body[: 8 + int.from_bytes(body[4:8], "little")])
            batches = [] if layout is None else list(reader)
            if layout is None or len(batches) != 1 or not 0 < batches[0].num_rows <= most_rows:
                return None
            return self._table(batches[0], layout)
        except (pa.ArrowException, OSError, InvalidValue, *NEEDS_FULL_RULES):
            return None

    def write(self, answers: Mapping[str, Any]) -> bytes:
        """A tree's replies all have the same columns, and no nulls."""
        batch = pa.RecordBatch.from_pydict(answers, self._reply_schema)
        if not self._reply_start:
            self._reply_schema, self._reply_start = batch.schema, batch.schema.serialize().to_pybytes()
        return b"".join((self._reply_start, batch.serialize(), _STREAM_END))

    def _table(self, batch: pa.RecordBatch, layout: _Layout) -> Table:
        shortcut = self._shortcut
        shortcut.encoder.limits.check_shape(batch.num_rows, batch.num_columns)
        batch.validate(full=layout.has_offsets)
        if layout.is_number_block:
            return shortcut.encode_number_block(_numbers(batch))
        numbers, codes = shortcut.all_missing(batch.num_rows)
        for positions, columns in layout.blocks:
            numbers[columns] = _numbers(batch.select(positions))
        numbers = shortcut.conform_numbers(numbers)
        for position, column in layout.others:
            shortcut.cells(numbers, codes, column)[:] = self._conform(column, batch.column(position))
        return Table(shortcut.encoder.columns, numbers, codes, layout.absent)

    def _conform(self, column: int, cells: pa.Array) -> Elements:
        if len(cells) <= FEW_VALUES:
            return self._shortcut.conform(column, python_values(cells))
        if pa.types.is_temporal(cells.type):
            return self._shortcut.conformers[column].cells(pa.chunked_array([cells]), in_doubt=False)
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        distinct = cells.dictionary_encode(null_encoding="encode")
        places: Ints = distinct.indices.to_numpy()
        return np.take(self._shortcut.conform(column, python_values(distinct.dictionary)), places)

    def _plan_layout(self, first_message: bytes) -> _Layout | None:
        schema, shortcut = pa.ipc.open_stream(first_message).schema, self._shortcut
        layout = shortcut.plan_layout(tuple(schema.names))
        if not (layout and schema.names and shortcut.allows(layout.absent, False) and all(map(_is_plain, schema))):
            return None
        if any(name.startswith(("Unnamed", "__index")) for name in shortcut.names):  # The reader may leave them out.
            return None
        wide, narrow, others = list[tuple[int, int]](), list[tuple[int, int]](), list[tuple[int, int]]()
        for column, position in sorted((column, at) for at, column in enumerate(layout.columns) if column != UNUSED):
            kind = schema.field(position).type if shortcut.takes_number[column] else None
            (wide if kind in _WIDE_NUMBERS else narrow if kind == pa.float32() else others).append((position, column))
        blocks = [_Block(*map(list, zip(*pairs, strict=True))) for pairs in (wide, narrow) if pairs]
        has_offsets = not all(map(pa.types.is_primitive, schema.types))
        is_number_block = layout.is_number_block and len(blocks) == 1 and not others
        return _Layout(blocks, others, layout.absent, has_offsets, is_number_block)


def _is_plain(field: pa.Field) -> bool:
    kind = field.type
    if b"ARROW:extension:name" in (field.metadata or ()):
        return False
    if pa.types.is_dictionary(kind):
        return kind.value_type in _TEXTS
    return isinstance(kind, pa.TimestampType) or (not isinstance(kind, pa.BaseExtensionType) and kind in _PLAIN_TYPES)


def _numbers(batch: pa.RecordBatch) -> Floats:
    """Shape (n_columns, n_rows)."""
    cells = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
    is_narrow = cells.dtype == np.float32 and batch.schema.field(0).type == pa.float32()  # Small integers give it too.
    return widened(cells.ravel()).reshape(cells.shape) if is_narrow else cells
