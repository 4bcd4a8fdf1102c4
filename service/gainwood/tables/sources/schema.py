"""One set of columns for files whose own differ in order, in width or in what they have."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import msgspec
import numpy as np
import pyarrow as pa

from gainwood.errors import InvalidTable
from gainwood.tables.formats.arrow_types import in_plain_type
from gainwood.tables.values.floats import is_narrow_float, widened

TEXT = pa.dictionary(pa.int32(), pa.large_string())
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_NUMBER_OR_TRUTH = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")


def plain_columns(table: Any) -> dict[str, Any]:
    return dict(zip(table.column_names, map(in_plain_type, table.schema, table.columns), strict=True))


def common_type(name: str, types: Mapping[Any, str]) -> Any:
    """`types` are a column's, each with the first file that has it."""
    kinds = [kind for kind in types if not pa.types.is_null(kind)] or [pa.null()]
    values = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
    if all(pa.types.is_string(kind) or pa.types.is_large_string(kind) for kind in values):
        return TEXT
    if len(kinds) == 1:
        return kinds[0]
    if all(pa.types.is_timestamp(kind) or pa.types.is_date(kind) for kind in values):
        return pa.timestamp("us")
    if all(map(_is_number, values)) and not all(map(pa.types.is_integer, values)):
        return pa.float64()
    with suppress(pa.ArrowException):
        return pa.unify_schemas([pa.schema([(name, kind)]) for kind in values], promote_options="permissive")[0].type
    found = " and ".join(f"{value} in '{types[kind]}'" for kind, value in list(zip(kinds, values, strict=True))[:4])
    raise InvalidTable(f"Column '{name}' is {found}. Write it in one type.", column=name)


def as_type(cells: Any, kind: Any) -> Any:
    if cells.type == kind:
        return cells
    if pa.types.is_null(cells.type):
        return constant(None, kind, len(cells))
    if is_narrow_float(cells.type):
        return pa.chunked_array([widened(cells.to_numpy())])
    if kind == TEXT and not pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_encode()
    if pa.types.is_decimal(cells.type) and kind == pa.float64():  # Arrow's own cast does not give the nearest float.
        cells = cells.cast(pa.string())
    return cells.cast(kind, safe=pa.types.is_integer(kind))


def constant(value: Any, kind: Any, n_rows: int) -> Any:
    if value is None:
        return pa.chunked_array([pa.nulls(n_rows, kind)])
    one = as_type(pa.chunked_array([[value]]), kind)
    return one.take(np.zeros(n_rows, np.int32))


def partitions(paths: Sequence[str]) -> list[dict[str, Any]]:
    """For each path, the values of its folders like year=2026. A column has numbers or booleans if all values are."""
    found = [dict(_pairs(path.split("/")[:-1])) for path in paths]
    for name in {name for each in found for name in each}:
        having = [each for each in found if each.get(name) is not None]
        if all(_NUMBER_OR_TRUTH.fullmatch(each[name]) for each in having):
            values = [msgspec.json.decode(each[name]) for each in having]
            if len({isinstance(value, bool) for value in values}) == 1:
                for each, value in zip(having, values, strict=True):
                    each[name] = value
    return found


def _pairs(folders: Iterable[str]) -> Iterable[tuple[str, Any]]:
    for name, _, value in (folder.partition("=") for folder in folders if "=" in folder[1:]):
        yield unquote(name), None if value in (_NO_PARTITION, "NULL") else unquote(value)


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))
