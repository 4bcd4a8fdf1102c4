"""JSON and JSON Lines."""

import re
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

from gainwood.errors import InvalidTable
from gainwood.tables.formats.charset import Text, all_bytes, size_of
from gainwood.tables.formats.json_batches import (
    LongArray,
    Undecodable,
    batches_of,
    compact,
    decode,
    shared,
    spell_constants,
    whole,
)
from gainwood.tables.options import Limits
from gainwood.tables.raw import RawTable, Reading, checked_names, unnamed
from gainwood.tables.values.cells import ABSENT, clean, counted, shown

# Perhaps in a code fence or under comments. A CSV header such as [id],[name] is no JSON.
JSON_START = re.compile(rb'(?:\s|```\w*|//[^\n]*+)*+(?=\{\s*["\'}]|\[\s*[\[\]{"]|\[\s*-?[0-9.]+\s*,)')
_SHAPES = 'Send [{"a": 1}, …] or {"columns": ["a"], "rows": [[1], …]}.'


def read_rows(rows: list[Any], columns: list[str] | None, limits: Limits) -> RawTable:
    """Decoded JSON: objects, or arrays with the `columns` that they hold."""
    if not isinstance(rows, list):
        raise InvalidTable(f"`rows` must be an array. {_SHAPES}")
    if columns is not None and not (isinstance(columns, list) and all(isinstance(name, str) for name in columns)):
        raise InvalidTable(f"`columns` must be an array of names. {_SHAPES}")
    by_key: dict[Any, list[Any]] = {position: [] for position in range(len(columns or ()))}
    n_rows, is_long = 0, isinstance(rows, LongArray)
    for batch in batches_of(rows):
        _check_rows(batch, n_rows, columns)
        if columns is None:
            for key in dict.fromkeys(chain.from_iterable(batch)):
                by_key.setdefault(key, [])
        limits.check_shape(n_rows + len(batch), len(by_key))
        absent = repeat(ABSENT)  # Row by row, or each column would fetch every row into the cache again.
        values = list(
            chain.from_iterable((map(row.get, by_key, absent) for row in batch) if columns is None else batch)
        )
        for position, cells in enumerate(by_key.values()):
            cells += repeat(ABSENT, n_rows - len(cells))  # A key that earlier batches did not have.
            part = values[position :: len(by_key)]
            cells += shared(part) if is_long else part
        n_rows += len(batch)
    by_name = _by_name(by_key) if columns is None else dict(zip(checked_names(columns), by_key.values(), strict=True))
    return RawTable(list(by_name), list(map(compact, by_name.values())), n_rows, Reading("json"))


def _check_rows(rows: list[Any], first: int, columns: list[str] | None) -> None:
    """`first` is the number of the first of these rows."""
    kind = dict if columns is None else list
    if not set(map(type, rows)) <= {kind}:
        number, row = next((number, row) for number, row in enumerate(rows, first) if type(row) is not kind)
        expected = "an object, as there is no `columns`" if columns is None else "an array, as there is `columns`"
        raise InvalidTable(f"Row {number} is {shown(row) or 'null'}, but must be {expected}. {_SHAPES}", row=number)
    if columns is not None and not set(map(len, rows)) <= {len(columns)}:
        number, row = next((number, row) for number, row in enumerate(rows, first) if len(row) != len(columns))
        raise InvalidTable(
            f"Row {number} has {counted(len(row), 'value')}, but `columns` has {len(columns):,}. "
            "Give each column a value, or null if it is unknown.",
            row=number,
        )


def _by_name(by_key: dict[str, list[Any]]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for position, (key, cells) in enumerate(by_key.items()):
        name = clean(key) or unnamed(position)
        if name in columns:  # Some rows spell the key with a space.
            for row, (one, other) in enumerate(zip(columns[name], cells, strict=True)):
                if one is not ABSENT and other is not ABSENT:
                    raise InvalidTable(
                        f"Row {row} has two keys named '{name}'. Rename one of them.", column=name, row=row
                    )
            cells = overlay(columns[name], cells)
        columns[name] = cells
    return columns


def overlay(cells: list[Any], others: list[Any]) -> list[Any]:
    return [other if cell is ABSENT else cell for cell, other in zip(cells, others, strict=True)]


def read_json(source: Text, limits: Limits) -> RawTable:
    limits.check_bytes(size_of(source.source), "max_json_bytes")
    text: bytes | bytearray = all_bytes(source.source)
    start = JSON_START.match(text, source.start).end()  # type: ignore[union-attr]
    skipped_lines = text.count(b"\n", 0, start)
    if start:
        text = text[start:].rstrip(b"` \t\r\n") if b"```" in text[:start] else text[start:]
    while True:
        try:
            document, is_lines = decode(memoryview(text))
            table = _read_document(document, limits)
            return replace(table, reading=Reading("jsonl" if is_lines else "json", encoding=source.encoding))
        except RecursionError:
            raise InvalidTable(f"The JSON is nested too deeply. {_SHAPES}") from None
        except Undecodable as error:
            if not (spelled := spell_constants(text)):
                raise error.in_text(text, skipped_lines) from None
            text = spelled


def _read_document(document: Any, limits: Limits) -> RawTable:
    if not isinstance(document, dict):
        return read_rows(document, None, limits)
    for key in ("rows", "data"):  # pandas calls them data.
        if isinstance(document.get(key), list) and all(isinstance(row, list | dict) for row in document[key][:1]):
            return read_rows(document[key], whole(document.get("columns")), limits)
    arrays = [value for value in document.values() if isinstance(value, list)]
    if len(arrays) == 1 and arrays[0] and isinstance(arrays[0][0], dict):
        return read_rows(arrays[0], None, limits)
    document = {key: whole(value) for key, value in document.items()}
    if arrays and len(arrays) == len(document) and len(lengths := set(map(len, document.values()))) == 1:
        limits.check_shape(n_rows := lengths.pop(), len(document))  # An array for each column.
        return RawTable(checked_names(document), list(map(compact, document.values())), n_rows, Reading("json"))
    if document and all(isinstance(value, dict) for value in document.values()):
        raise InvalidTable(f"The JSON is an object of objects, which may be rows or columns. {_SHAPES}")
    return read_rows([document], None, limits)  # JSON Lines with one line.
