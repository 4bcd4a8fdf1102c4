"""JSON and JSON Lines."""

import re
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import msgspec

from gainwood.errors import InvalidTable
from gainwood.tables.formats.charset import Text, all_bytes, size_of
from gainwood.tables.options import Limits
from gainwood.tables.raw import Format, RawTable, Reading, checked_names, unnamed
from gainwood.tables.values.cells import ABSENT, Cells, clean, counted, shown

# Perhaps in a code fence or under comments. A CSV header such as [id],[name] is no JSON.
JSON_START = re.compile(rb'(?:\s|```\w*|//[^\n]*+)*+(?=\{\s*["\'}]|\[\s*[\[\]{"]|\[\s*-?[0-9.]+\s*,)')
_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\]|\\.)*+"|(NaN|-?Infinity)')
_SHAPES = 'Send [{"a": 1}, …] or {"columns": ["a"], "rows": [[1], …]}.'


def read_rows(rows: list[Any], columns: list[str] | None, limits: Limits) -> RawTable:
    """Decoded JSON: objects, or arrays with the `columns` that they hold."""
    if not isinstance(rows, list):
        raise InvalidTable(f"`rows` must be an array. {_SHAPES}")
    if columns is not None and not (isinstance(columns, list) and all(isinstance(name, str) for name in columns)):
        raise InvalidTable(f"`columns` must be an array of names. {_SHAPES}")
    kind = dict if columns is None else list
    if not set(map(type, rows)) <= {kind}:
        row = next(number for number, row in enumerate(rows) if type(row) is not kind)
        expected = "an object, as there is no `columns`" if columns is None else "an array, as there is `columns`"
        raise InvalidTable(f"Row {row} is {shown(rows[row]) or 'null'}, but must be {expected}. {_SHAPES}", row=row)
    names, cells = _from_objects(rows, limits) if columns is None else _from_arrays(rows, columns, limits)
    return RawTable(names, cells, len(rows), Reading("json"))


def _from_objects(rows: list[dict[str, Any]], limits: Limits) -> tuple[list[str], list[Cells]]:
    keys = dict.fromkeys(chain.from_iterable(rows))
    limits.check_shape(len(rows), len(keys))
    columns: dict[str, list[Any]] = {}
    absent = repeat(ABSENT)  # Row by row, or each column would fetch every row into the cache again.
    values = list(chain.from_iterable(map(row.get, keys, absent) for row in rows))
    for position, key in enumerate(keys):
        name, cells = clean(key) or unnamed(position), values[position :: len(keys)]
        if name in columns:  # Some rows spell the key with a space.
            for row, (one, other) in enumerate(zip(columns[name], cells, strict=True)):
                if one is not ABSENT and other is not ABSENT:
                    raise InvalidTable(
                        f"Row {row} has two keys named '{name}'. Rename one of them.", column=name, row=row
                    )
            cells = overlay(columns[name], cells)
        columns[name] = cells
    return list(columns), list(columns.values())


def overlay(cells: list[Any], others: list[Any]) -> list[Any]:
    return [other if cell is ABSENT else cell for cell, other in zip(cells, others, strict=True)]


def _from_arrays(rows: list[list[Any]], columns: list[str], limits: Limits) -> tuple[list[str], list[Cells]]:
    width = len(columns)
    limits.check_shape(len(rows), width)
    if not set(map(len, rows)) <= {width}:
        row = next(number for number, row in enumerate(rows) if len(row) != width)
        raise InvalidTable(
            f"Row {row} has {counted(len(rows[row]), 'value')}, but `columns` has {width:,}. "
            "Give each column a value, or null if it is unknown.",
            row=row,
        )
    values = list(chain.from_iterable(rows))
    return checked_names(columns), [values[position::width] for position in range(width)]


def read_json(source: Text, limits: Limits) -> RawTable:
    limits.check_bytes(size_of(source.source), "max_json_bytes")
    text = all_bytes(source.source)
    start = JSON_START.match(text, source.start).end()  # type: ignore[union-attr]
    end = len(text.rstrip(b"` \t\r\n")) if b"```" in text[:start] else len(text)
    first_line = text.count(b"\n", 0, start) + 1
    try:
        document, format = _decode(text[start:end], first_line)
    except InvalidTable:
        if b"NaN" not in text and b"Infinity" not in text:
            raise
        quoted = _STRING_OR_CONSTANT.sub(
            _spell_constant, text[start:end]
        )  # Python writes them, though JSON has neither.
        document, format = _decode(quoted, first_line)
    return replace(read_rows(*_rows_and_columns(document), limits), reading=Reading(format, encoding=source.encoding))


def _spell_constant(match: re.Match[bytes]) -> bytes:
    return match[0] if match[1] is None else b"null" if match[1] == b"NaN" else b'"%s"' % match[1]


def _decode(text: bytes, first_line: int) -> tuple[Any, Format]:
    try:
        try:
            return msgspec.json.decode(text), "json"
        except msgspec.DecodeError as error:
            if "trailing characters" not in str(error):
                raise
            return msgspec.json.Decoder().decode_lines(text), "jsonl"
    except RecursionError:
        raise InvalidTable(f"The JSON is nested too deeply. {_SHAPES}") from None
    except msgspec.DecodeError as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        line = first_line + text.count(b"\n", 0, int(byte[1]) if byte else len(text))
        raise InvalidTable(f"The JSON cannot be read at line {line}: {error}. Correct it there.", line=line) from None


def _rows_and_columns(document: Any) -> tuple[Any, Any]:
    if not isinstance(document, dict):
        return document, None
    for key in ("rows", "data"):  # pandas calls them data.
        if isinstance(document.get(key), list) and all(isinstance(row, list | dict) for row in document[key][:1]):
            return document[key], document.get("columns")
    arrays = [value for value in document.values() if isinstance(value, list)]
    if len(arrays) == 1 and arrays[0] and isinstance(arrays[0][0], dict):
        return arrays[0], None
    if arrays and len(arrays) == len(document) and len(set(map(len, arrays))) == 1:  # An array for each column.
        return [list(row) for row in zip(*arrays, strict=True)], list(document)
    if document and all(isinstance(value, dict) for value in document.values()):
        raise InvalidTable(f"The JSON is an object of objects, which may be rows or columns. {_SHAPES}")
    return [document], None  # JSON Lines with one line.
