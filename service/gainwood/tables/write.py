"""Predictions as a file."""

from collections.abc import Mapping
from typing import Any, Literal

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from gainwood.tables.options import Limits


def write_table(columns: Mapping[str, Any], format: Literal["csv", "parquet", "arrow"], limits: Limits) -> bytes:
    table, sink = pa.table(dict(columns)), pa.BufferOutputStream()
    limits.check_shape(table.num_rows, table.num_columns, "reply")
    if format == "csv":
        pa.csv.write_csv(table, sink)
    elif format == "parquet":
        pa.parquet.write_table(table, sink)
    else:
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
    return bytes(sink.getvalue())
