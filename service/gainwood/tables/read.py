"""Any file, or decoded JSON, to a `RawTable`."""

import gzip
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from gainwood.errors import InvalidTable
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable, Reading

__all__ = ["RawTable", "Reading", "read_file", "read_rows"]


def read_file(source: bytes | Path, options: ReadOptions, limits: Limits) -> RawTable:
    data = source.read_bytes() if isinstance(source, Path) else source
    if data[:2] == b"\x1f\x8b":
        data = gzip.decompress(data)
    if data[:1] in (b"[", b"{"):
        body = msgspec.json.decode(data)
        if isinstance(body, list):
            return read_rows(body, None, limits)
        return read_rows(body["rows"], body.get("columns"), limits)
    try:
        if data[:4] == b"PAR1":
            table, reading = pa.parquet.read_table(pa.BufferReader(data)), Reading("parquet")
        else:
            text = dict.fromkeys(data.partition(b"\n")[0].decode().strip().split(","), pa.string())
            table = pa.csv.read_csv(pa.BufferReader(data), convert_options=pa.csv.ConvertOptions(column_types=text))
            reading = Reading("csv", delimiter=",", header_row=1)
    except (pa.ArrowException, UnicodeError) as error:
        raise InvalidTable(f"The file cannot be read: {error}") from error
    limits.check_shape(table.num_rows, table.num_columns)
    return RawTable(table.column_names, table.columns, table.num_rows, reading)


def read_rows(rows: list[Any], columns: list[str] | None, limits: Limits) -> RawTable:
    if columns is None:
        columns = list({name: None for row in rows for name in row})
        cells = [[row.get(name) for row in rows] for name in columns]
    else:
        cells = [[row[index] for row in rows] for index in range(len(columns))]
    limits.check_shape(len(rows), len(columns))
    return RawTable(columns, cells, len(rows), Reading("json"))
