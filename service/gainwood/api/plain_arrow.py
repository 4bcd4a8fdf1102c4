"""A shortcut for the usual Arrow request: a stream of exactly the tree's columns, all of them 64-bit floats."""

import numpy as np
import pyarrow as pa

from gainwood.tables.spec import Column
from gainwood.tables.table import Table

STREAM_START = b"\xff\xff\xff\xff"

_ZSTD_FRAME, _LZ4_FRAME = 0xFD2FB528, 0x184D2204
_MOST_SCHEMAS_CACHED = 8


def is_compressed(arrow: bytes) -> bool:
    """Arrow unpacks a batch before it tells its size. Each packed buffer has its frame at a multiple of 8 bytes."""
    words = np.frombuffer(arrow, "<u8", len(arrow) // 8).astype(np.uint32)
    return bool((words == _ZSTD_FRAME).any() or (words == _LZ4_FRAME).any())


class PlainArrow:
    def __init__(self, columns: tuple[Column, ...]) -> None:
        self._columns = columns
        self._applies = bool(columns) and all(each.type == "numeric" and not each.missing_markers for each in columns)
        self._orders: list[tuple[pa.Schema, list[int] | None]] = []

    def encode(self, body: bytes) -> Table | None:
        """None where the table needs the full rules, also to say what is wrong with it."""
        if not self._applies or is_compressed(body):
            return None
        try:
            reader = pa.ipc.open_stream(body)
            order = self._order_of(reader.schema)
            batches = [] if order is None else list(reader)
            if len(batches) != 1 or not batches[0].num_rows:
                return None
            batches[0].validate()
            cells = batches[0].to_tensor(null_to_nan=True, row_major=False).to_numpy().T
        except (pa.ArrowException, OSError, ValueError):
            return None
        if np.isinf(cells).any():
            return None
        return Table(self._columns, cells.take(order, axis=0), np.empty((0, cells.shape[1]), np.int32))

    def _order_of(self, schema: pa.Schema) -> list[int] | None:
        """Where each of the tree's columns is in this schema."""
        for known, order in self._orders:
            if known.equals(schema):
                return order
        positions = {name: position for position, name in enumerate(schema.names)}
        fits = len(schema) == len(self._columns) and all(column.name in positions for column in self._columns)
        order = (
            [positions[column.name] for column in self._columns]
            if fits and set(schema.types) == {pa.float64()}
            else None
        )
        self._orders = [(schema, order), *self._orders[: _MOST_SCHEMAS_CACHED - 1]]
        return order
