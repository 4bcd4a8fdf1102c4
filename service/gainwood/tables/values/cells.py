"""Cells before they have a type. Rules for cells are written for one value, and run once per distinct value."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.errors import InvalidValue
from gainwood.tables.spec import DecimalMark
from gainwood.tables.values.floats import is_narrow_float, widened

ABSENT = object()  # In place of a key that a JSON row lacks.
LARGEST_EXACT_INTEGER = 2**53

MISSING_TEXTS = frozenset({"", "?", "null", "NULL"})
# Missing among numbers and dates, and ordinary among words.
NOT_AVAILABLE = frozenset(
    spelling
    for word in ("na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "<na>", "(null)", "#n/a", "#na", "\\n")
    for spelling in (word, word.upper(), word.capitalize())
) | {"NaN", "NaT", "None", ".", "-", "--", "–", "—"}
SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"})
ERRORS_AMONG_WORDS = SPREADSHEET_ERRORS | {"#N/A"}
NO_QUANTITY = MISSING_TEXTS | NOT_AVAILABLE | SPREADSHEET_ERRORS

NESTED = "but a cell holds one value. Give each part a column of its own, or leave the column out."
HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # Ａ１ to A1.

BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\u2060\ufeff"
_NO_BREAK_SPACE = re.compile("[\u00a0\u2007\u202f]")
_LINE_END = re.compile("\r\n?")
_MOST_CHARACTERS_SHOWN = 60
_LONG_LIST = 2000


@dataclass(frozen=True)
class ParsedText:
    """A large file's column of plain fractions. Its text takes thrice the memory, so it is read again if needed."""

    numbers: pa.ChunkedArray
    decimal: DecimalMark
    text: Callable[[], pa.ChunkedArray]


Cells: TypeAlias = "list[Any] | pa.ChunkedArray | ParsedText"


def clean(text: str) -> str:
    text = text.strip(BLANKS)
    if "\r" in text:
        text = _LINE_END.sub("\n", text)
    return text if text.isascii() else unicodedata.normalize("NFC", _NO_BREAK_SPACE.sub(" ", text))


def plain(value: Any) -> Any:
    """A cell as clean text, a boolean, a number, a date, a time or a nested value; None if it is missing."""
    if isinstance(value, str):
        text = clean(value)
        return None if text in MISSING_TEXTS else text
    if isinstance(value, float):
        if math.isnan(value):
            return None
        return int(value) if value.is_integer() and abs(value) <= LARGEST_EXACT_INTEGER else value
    if value is None or value is ABSENT:
        return None
    if isinstance(value, int | date | time | list | dict):
        return value
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, timedelta):
        return plain(value.total_seconds())
    return plain(value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value))


def text_of(value: Any) -> str:
    """A plain value as a CSV file would hold it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value)


def shown(value: Any) -> str:
    """A value for a message."""
    text = text_of(value)
    text = text if len(text) <= _MOST_CHARACTERS_SHOWN else text[:_MOST_CHARACTERS_SHOWN] + "…"
    return f"'{text}'" if isinstance(value, str) else text


def listed(values: Iterable[Any], most: int = 5) -> str:
    names = [shown(value) for value in values]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_arrow_if_text(cells: Cells) -> Cells:
    """A long list of texts as Arrow, which converts whole columns at once."""
    if isinstance(cells, list) and len(cells) > _LONG_LIST and set(map(type, cells)) - {type(None)} == {str}:
        return pa.chunked_array([pa.array(cells, pa.large_string())])
    return cells


def as_sent(cells: Cells) -> "list[Any] | pa.ChunkedArray":
    return cells.text() if isinstance(cells, ParsedText) else cells


def row_at(columns: Iterable[Any], row: int) -> list[Any]:
    arrays = (cells.numbers if isinstance(cells, ParsedText) else cells for cells in columns)
    return [cells[row] if isinstance(cells, list) else cells[row].as_py() for cells in arrays]


def length(cells: Cells) -> int:
    return len(cells.numbers if isinstance(cells, ParsedText) else cells)


def take_rows(cells: Cells, rows: NDArray[Any]) -> Cells:
    """-1 takes a missing value."""
    if isinstance(cells, list):
        return [None if row < 0 else cells[row] for row in rows.tolist()]
    indices = pa.array(rows, mask=rows < 0)
    if isinstance(cells, ParsedText):
        return ParsedText(cells.numbers.take(indices), cells.decimal, lambda: cells.text().take(indices))
    return cells.take(indices)


def is_text(cells: Cells) -> bool:
    if not isinstance(cells, pa.ChunkedArray):
        return False
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def varied_text(cells: Cells) -> Any:
    """Arrow text without a dictionary. None for other cells, and for text that is quicker read value by value."""
    if not isinstance(cells, pa.ChunkedArray) or not is_text(cells):
        return None
    if not pa.types.is_dictionary(cells.type):
        return cells
    n_values = sum(len(chunk.dictionary) for chunk in cells.chunks)
    return cells.cast(pa.large_string()) if 2 * n_values > len(cells) else None


def may_contain(text: Any, *needles: bytes) -> bool:
    """A quick search of Arrow text. It can also match across cells."""
    for chunk in text.chunks:
        data = (chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk).buffers()[2]
        if data is not None and any(map(data.to_pybytes().__contains__, needles)):
            return True
    return False


def head(text: "list[Any] | pa.ChunkedArray", n_rows: int) -> list[str]:
    """The distinct texts of the first rows, clean and without the missing ones."""
    first = text[:n_rows] if isinstance(text, list) else text[:n_rows].cast(pa.large_string()).to_pylist()
    texts = dict.fromkeys(cell for cell in first if isinstance(cell, str))
    return [value for value in map(clean, texts) if value not in MISSING_TEXTS]


@dataclass(frozen=True)
class Distinct:
    """Row `i` holds `values[index[i]]`. Values are plain, and two spellings can leave the same one twice."""

    values: list[Any]
    index: NDArray[Any]

    @cached_property
    def counts(self) -> list[int]:
        return np.bincount(self.index, minlength=len(self.values)).tolist()  # type: ignore[no-any-return]

    def rows_of(self, positions: Iterable[int]) -> list[int]:
        wanted = np.zeros(len(self.values), bool)
        wanted[list(positions)] = True
        return np.flatnonzero(wanted[self.index]).tolist()

    def spread(self, results: list[Any], dtype: type) -> NDArray[Any]:
        """From a result for each value, one for each row."""
        return np.array(results, dtype).take(self.index)

    def at(self, row: int) -> Any:
        return self.values[self.index[row]]


def distinct(cells: Cells) -> Distinct:
    cells = as_sent(cells)
    if isinstance(cells, list):
        return _distinct_of_list(cells)
    try:
        encoded = cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()
        encoded = encoded.combine_chunks()
    except pa.ArrowException:  # Nested and extension types have no dictionaries.
        return _distinct_of_list(python_values(cells))
    indices, n_values = encoded.indices, len(encoded.dictionary)
    index = (indices.cast(pa.int32()).fill_null(n_values) if indices.null_count else indices).to_numpy()
    index = index.astype(np.intp)
    used = np.bincount(index, minlength=n_values + 1) > 0  # A stored dictionary can list values that no row has.
    values = [*python_values(encoded.dictionary), None]
    return Distinct(
        [plain(values[position]) for position in np.flatnonzero(used).tolist()],
        index if used[:-1].all() else (used.cumsum() - 1)[index],
    )


def python_values(array: Any) -> list[Any]:
    kind = array.type
    if is_narrow_float(kind):
        return [None if cell != cell else cell for cell in widened(array.to_numpy(zero_copy_only=False)).tolist()]
    if getattr(kind, "unit", None) == "ns":  # Python's clocks end at microseconds.
        is_stamp, is_time = pa.types.is_timestamp(kind), pa.types.is_time(kind)
        array = array.cast(
            pa.timestamp("us", kind.tz) if is_stamp else pa.time64("us") if is_time else pa.duration("us"), safe=False
        )
    try:
        return array.to_pylist()  # type: ignore[no-any-return]
    except (OverflowError, ValueError, LookupError) as error:
        raise InvalidValue(
            f"A column of type {kind} holds a value that is out of range ({error}). Correct it, or send it as text."
        ) from error


def _distinct_of_list(cells: list[Any]) -> Distinct:
    kinds = set(map(type, cells))
    if kinds & {list, dict}:
        return Distinct([plain(value) for value in cells], np.arange(len(cells)))
    is_mixed = bool in kinds and kinds & {int, float, Decimal}  # True == 1 in a dict.
    keys = list(zip(map(type, cells), cells, strict=True)) if is_mixed else cells
    value_of = dict(zip(keys, cells, strict=True))
    position = dict(zip(value_of, range(len(value_of)), strict=True))
    index = np.fromiter(map(position.__getitem__, keys), np.intp, len(keys))
    return Distinct([plain(value) for value in value_of.values()], index)
