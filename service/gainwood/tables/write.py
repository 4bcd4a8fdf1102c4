"""Predictions as a file."""

import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, Literal

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from gainwood.tables.options import Limits
from gainwood.tables.values.cells import is_text, python_values, text_of

TableFormat = Literal["csv", "parquet", "arrow"]

# A spreadsheet would run text that starts so, unless it is a signed number. RE2's syntax.
_FORMULA = r"^(?:[\t\r]|[\s\pZ]*[=+\-@＝＋－＠])"
_SIGNED_NUMBER = r"^ *[+-][0-9.,]*[0-9](?:[eE][+-]?[0-9]+)?%? *$"


def write_table(columns: Mapping[str, Any], format: TableFormat, limits: Limits) -> bytes:
    """Each column is a list, a numpy array or an Arrow array. NaN and None are written as missing."""
    limits.check_shape(max(map(len, columns.values()), default=0), len(columns), "reply")
    return b"".join(write_in_parts([columns], format))


def write_in_parts(parts: Iterable[Mapping[str, Any]], format: TableFormat) -> Iterator[bytes]:
    """The bytes of one file, from one or more runs of rows whose columns have the same types."""
    tables, sink = (_table(columns, format) for columns in parts), io.BytesIO()
    first = next(tables)
    with _writer_of(format)(sink, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


def _table(columns: Mapping[str, Any], format: TableFormat) -> Any:
    names, arrays = list(columns), [as_array(cells) for cells in columns.values()]
    if format == "csv":
        names, arrays = _defused(pa.chunked_array([names], pa.string())).to_pylist(), list(map(_for_csv, arrays))
    return pa.Table.from_arrays(arrays, names)


def _writer_of(format: TableFormat) -> Any:
    if format == "parquet":
        import pyarrow.parquet as parquet  # Slow to import.

        return parquet.ParquetWriter
    return arrow_csv.CSVWriter if format == "csv" else pa.ipc.new_stream


def json_columns(columns: Mapping[str, Any], rows_in_a_part: int) -> Iterator[bytes]:
    """The parts of a JSON object with an array for each of one or more columns, which are lists or Arrow arrays."""
    for at, (name, cells) in enumerate(columns.items()):
        yield b"%s%s:[" % (b"]," if at else b"{", msgspec.json.encode(name))
        for start in range(0, len(cells), rows_in_a_part):
            part = cells[start : start + rows_in_a_part]
            values = part if isinstance(part, list) else python_values(as_array(part))
            yield b"," * (start > 0) + msgspec.json.encode(values, enc_hook=str)[1:-1]
    yield b"]}"


def as_array(cells: Any) -> Any:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        array = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        return array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array
    if isinstance(cells, list | tuple) or cells.dtype == object:
        kinds = set(map(type, cells)) - {type(None)}
        if kinds & {list, dict} or (len(kinds) > 1 and kinds != {int, float}):  # Arrow would make 1.0 of true.
            return _texts(cells)
    try:
        return pa.chunked_array([pa.array(cells, from_pandas=True)])
    except (pa.ArrowException, OverflowError):
        return _texts(cells)


def _texts(cells: Any) -> Any:
    """A column of several types, or of nested values, has only text in common."""
    texts = [
        None
        if cell is None
        else msgspec.json.encode(cell, enc_hook=str).decode()
        if isinstance(cell, list | dict)
        else text_of(cell)
        for cell in cells
    ]
    return pa.chunked_array([texts], pa.string())


def _for_csv(cells: Any) -> Any:
    kind = cells.type
    if not (is_text(cells) or pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind)):
        cells = _texts(python_values(cells))
    return _defused(cells) if is_text(cells) else cells


def _defused(text: Any) -> Any:
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)
