"""Weka's ARFF, dense and sparse. The Python libraries for it each lack dates, strings or sparse rows."""

import re
from array import array
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, Literal

import pyarrow as pa

from gainwood.errors import InvalidTable, InvalidValue
from gainwood.tables.formats.charset import Text
from gainwood.tables.options import Limits
from gainwood.tables.raw import Declared, RawTable, Reading, checked_names
from gainwood.tables.spec import EPOCH
from gainwood.tables.values.cells import counted, listed, shown

ARFF_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[^\s,{}'"%][^\s,{}%]*|[{}'"]""")
_NEEDS_TOKENS = re.compile(r"""[\s{}'"%]""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-7]{3}|.)")
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_STRPTIME_CODES = {
    **{"yy": "%y", "y": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j", "E": "%a", "EEEE": "%A"},
    **{"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z", "z": "%Z", "%": "%%"},
}
_DEFAULT_DATE_FORMAT = "yyyy-MM-dd'T'HH:mm:ss"
_CELLS_PER_BATCH = 200_000

Lines = Iterator[tuple[int, str]]  # Each with its number.


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: Literal["numeric", "nominal", "string", "date"]
    zero: str = "?"  # What a sparse row means by leaving it out.
    values: Collection[str] = ()
    date_format: str = ""


def read_arff(text: Text, limits: Limits) -> RawTable:
    with text.open() as file:  # A short sparse row stands for a cell in each column, so count before reading.
        lines = _lines(file)
        attributes = _attributes(lines, limits)
        limits.check_shape(sum(1 for _ in lines), len(attributes))
    chunks: list[list[Any]] = [[] for _ in attributes]
    numbers = array("q")
    with text.open() as file:
        lines = _lines(file)
        _attributes(lines, limits)
        zeros = [attribute.zero for attribute in attributes]
        while batch := list(islice(lines, _CELLS_PER_BATCH // len(attributes) + 1)):
            rows = [_cells(line, number, zeros) for number, line in batch]
            for attribute, column, cells in zip(attributes, chunks, zip(*rows, strict=True), strict=True):
                column.append(_converted(attribute, cells, len(numbers), batch))
            numbers.extend(number for number, _ in batch)
    names = checked_names(attribute.name for attribute in attributes)
    declared = {
        name: Declared() for name, each in zip(names, attributes, strict=True) if each.kind in ("nominal", "string")
    }
    columns: list[Any] = [pa.chunked_array(column) if column else [] for column in chunks]
    return RawTable(names, columns, len(numbers), Reading("arff", encoding=text.encoding), [], numbers, declared)


def _lines(file: Iterator[str]) -> Lines:
    return ((number, line) for number, line in enumerate(map(str.strip, file), 1) if line and line[0] != "%")


def _fault(number: int, problem: str) -> InvalidTable:
    return InvalidTable(f"Line {number} of the ARFF file {problem}", line=number)


def _tokens(line: str, number: int) -> list[str]:
    """Commas and spaces both separate values. Quoted ones keep their quotes, so that a brace in them is no brace."""
    tokens = _TOKEN.findall(line)
    if "'" in tokens or '"' in tokens:
        raise _fault(number, "has a quote that nothing closes. Close it, or put a backslash before it.")
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquoted(token: str) -> str:
    return _ESCAPE.sub(_unescaped, token[1:-1]) if token[0] in "'\"" else token


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) > 1:
        number = int(code[1:], 16) if code[0] == "u" else int(code, 8)
        return escape[0] if 0xD800 <= number < 0xE000 else chr(number)  # Half a surrogate pair is no text.
    return {"n": "\n", "r": "\r", "t": "\t"}.get(code, code)


def _attributes(lines: Lines, limits: Limits) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in islice(lines, 1, None):
        keyword, *tokens = _tokens(line, number) or [""]
        if keyword.lower() == "@data" and attributes:
            return attributes
        if keyword.lower() != "@attribute" or len(tokens) < 2:
            raise _fault(number, f"is {shown(line)}. Write `@attribute name type` there, or `@data` after the last.")
        attributes.append(_attribute(_unquoted(tokens[0]), tokens[1:], number))
        limits.check_shape(0, len(attributes))
    raise InvalidTable("The ARFF file has no line `@data`. Put one between its attributes and its rows.")


def _attribute(name: str, tokens: list[str], number: int) -> _Attribute:
    kind = tokens[0].lower()
    if kind == "{" and tokens[-1] == "}":
        values = [_unquoted(token) for token in tokens[1:-1]]
        return _Attribute(name, "nominal", values[0] if values else "?", dict.fromkeys(values))
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric", "0")
    if kind == "string":
        return _Attribute(name, "string")
    if kind != "date":
        raise _fault(number, f"gives '{name}' the type {shown(kind)}. Use numeric, string, date or values in braces.")
    java = " ".join(map(_unquoted, tokens[1:])) or _DEFAULT_DATE_FORMAT
    try:
        date_format = _JAVA_FIELD.sub(_strptime_code, java)
    except KeyError:
        raise _fault(number, f"has the date format {shown(java)}, which is not read. Use yyyy-MM-dd.") from None
    return _Attribute(name, "date", EPOCH.strftime(date_format), date_format=date_format)


def _strptime_code(field: re.Match[str]) -> str:
    if field[1] is not None:
        return field[1].replace("%", "%%") or "'"
    return _STRPTIME_CODES.get(field[0]) or _STRPTIME_CODES[field[0][0]]


def _cells(line: str, number: int, zeros: list[str]) -> list[str]:
    if not _NEEDS_TOKENS.search(line):
        cells = line.split(",")
        if len(cells) == len(zeros):
            return cells
    tokens = _tokens(line, number)
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        if tokens[-2] not in ("1", "1.0"):
            raise _fault(
                number, "ends with a weight in braces. Make the weights an attribute, and name it as `weight`."
            )
        del tokens[-3:]
    if tokens[:1] == ["{"] and tokens[-1] == "}":
        return _filled(tokens[1:-1], number, zeros)
    if len(tokens) != len(zeros):
        raise _fault(
            number,
            f"has {counted(len(tokens), 'value')} ({listed(tokens)}), but it declares "
            f"{counted(len(zeros), 'attribute')}. Quote values with spaces or commas, and write ? for a missing one.",
        )
    return list(map(_unquoted, tokens))


def _filled(pairs: list[str], number: int, zeros: list[str]) -> list[str]:
    cells = zeros.copy()
    indices = [int(index) for index in pairs[::2] if index.isdecimal() and len(index) < 10]
    if 2 * len(set(indices)) != len(pairs) or max(indices, default=0) >= len(cells):
        raise _fault(number, f"is no sparse row. Write pairs such as {{0 a, 2 7}}, with indices below {len(cells)}.")
    for index, token in zip(indices, pairs[1::2], strict=True):
        cells[index] = _unquoted(token)
    return cells


def _converted(attribute: _Attribute, cells: tuple[str, ...], first_row: int, batch: list[tuple[int, str]]) -> Any:
    """Each distinct text is converted once."""
    texts = list(dict.fromkeys(cells))
    converted = []
    for text in texts:
        try:
            converted.append(None if text in ("?", "") else _value(attribute, text))
        except (ValueError, re.error):
            at = cells.index(text)
            expected = {"nominal": f"one of {listed(attribute.values)}", "date": "a date in another format"}
            raise InvalidValue(
                f"In column '{attribute.name}', row {first_row + at} (line {batch[at][0]}) has {shown(text)}, but the "
                f"file declares {expected.get(attribute.kind, 'a number')}. Correct one of the two.",
                column=attribute.name,
                row=first_row + at,
            ) from None
    position = dict(zip(texts, range(len(texts)), strict=True))
    indices = pa.array(map(position.__getitem__, cells), pa.int32())
    if attribute.kind in ("numeric", "date"):
        return pa.array(converted, pa.float64() if attribute.kind == "numeric" else pa.timestamp("us")).take(indices)
    return pa.DictionaryArray.from_arrays(indices, pa.array(texts, pa.string()))


def _value(attribute: _Attribute, text: str) -> Any:
    if attribute.kind == "numeric":
        return float(text)
    if attribute.kind == "date":
        return datetime.strptime(text, attribute.date_format)
    if attribute.kind == "nominal" and text not in attribute.values:
        raise ValueError(text)
    return text
