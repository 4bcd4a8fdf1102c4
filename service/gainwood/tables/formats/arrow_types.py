"""What an Arrow schema says of a column beyond its storage: that it holds categories, or pandas' periods."""

import base64
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from gainwood.errors import InvalidValue
from gainwood.tables.formats.periods import Period, starts_of
from gainwood.tables.raw import Declared
from gainwood.tables.values.cells import distinct, python_values

_PERIOD = "pandas.period"
_UNITS = {
    "M": "M",
    "D": "D",
    "h": "h",
    "H": "h",
    "min": "m",
    "T": "m",
    "s": "s",
    "S": "s",
    "ms": "ms",
    "us": "us",
    "ns": "ns",
}
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


def categoricals_of_schema(schema: Any) -> dict[str, bool]:
    """By the name of each column of categories, whether they are ordered."""
    return {field.name: field.type.ordered for field in schema if pa.types.is_dictionary(field.type)}


def categoricals_of_parquet(metadata: Mapping[bytes, bytes]) -> dict[str, bool]:
    """Parquet has no type for categories, so its writers note them in the file's metadata."""
    categoricals: dict[str, bool] = {}
    with suppress(LookupError, TypeError, ValueError, OSError, pa.ArrowException):
        categoricals |= categoricals_of_schema(
            pa.ipc.read_schema(pa.py_buffer(base64.b64decode(metadata[b"ARROW:schema"])))
        )
    with suppress(LookupError, TypeError, ValueError, RecursionError):
        for column in json.loads(metadata[b"pandas"])["columns"]:
            if column["pandas_type"] == "categorical":
                categoricals[column["field_name"]] = bool(column["metadata"]["ordered"])
    return categoricals


def declared_categories(cells: Any, *, ordered: bool) -> Declared | None:
    is_dictionary = pa.types.is_dictionary(cells.type)
    kind = cells.type.value_type if is_dictionary else cells.type
    if pa.types.is_nested(kind) or (pa.types.is_temporal(kind) and not ordered):  # A dictionary only saves space there.
        return None
    if not ordered:
        return Declared()
    if is_dictionary:
        return Declared(levels=python_values(cells.combine_chunks().dictionary) if cells.num_chunks else [])
    return Declared(levels=sorted(set(distinct(cells).values) - {None}))  # Parquet keeps the order of texts only.


def in_plain_type(field: Any, cells: Any) -> Any:
    """Text in a type that Arrow can compute with, periods as their first moments, and mixed cells as in JSON."""
    if pa.types.is_union(cells.type):
        return [cell for chunk in cells.chunks if len(chunk) for cell in _mixed_cells(chunk)]
    if pa.types.is_string_view(cells.type):
        return cells.cast(pa.large_string())
    if pa.types.is_dictionary(cells.type) and pa.types.is_string_view(cells.type.value_type):
        return cells.cast(pa.dictionary(pa.int32(), pa.large_string(), cells.type.ordered))
    metadata = field.metadata or {}
    if getattr(cells.type, "extension_name", None) == _PERIOD:  # The type is known only where pandas is imported.
        counts = pa.chunked_array([chunk.storage for chunk in cells.chunks], cells.type.storage_type)
        return starts_of(counts, _period(field.name, cells.type.__arrow_ext_serialize__()))
    if metadata.get(b"ARROW:extension:name") == _PERIOD.encode():
        return starts_of(cells, _period(field.name, metadata.get(b"ARROW:extension:metadata", b"")))
    return cells


def _mixed_cells(chunk: Any) -> list[Any]:
    """Only values that a row points at are unpacked, and each of them once."""
    own, cells = slice(chunk.offset, chunk.offset + len(chunk)), [None] * len(chunk)
    codes, is_dense = np.frombuffer(chunk.buffers()[1], np.int8)[own], chunk.type.mode == "dense"
    places = np.frombuffer(chunk.buffers()[2], np.int32, own.stop)[own] if is_dense else np.arange(len(chunk))
    for field, code in enumerate(chunk.type.type_codes):
        rows = np.flatnonzero(codes == code)
        used, index = np.unique(places[rows], return_inverse=True)
        values = python_values(chunk.field(field).take(used))
        for row, at in zip(rows.tolist(), index.tolist(), strict=True):
            cells[row] = values[at]
    return cells


def _period(name: str, description: bytes) -> Period:
    """Years, quarters and weeks are named after their end: a year of Y-JUN ends in June."""
    try:
        frequency, _, end = json.loads(description)["freq"].lstrip("0123456789").partition("-")
        if frequency == "W":
            return Period("D", str(np.datetime64("1969-12-22") + _WEEKDAYS.index(end)), 7)
        if frequency in ("Y", "A", "Q"):
            origin = np.datetime64("1969-02") + _MONTHS.index(end)
            return Period("M", str(origin), 3 if frequency == "Q" else 12)
        return Period(_UNITS[frequency])
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InvalidValue(
            f"Column '{name}' holds periods of a kind that is not read. Convert it with `to_timestamp`.", column=name
        ) from None
