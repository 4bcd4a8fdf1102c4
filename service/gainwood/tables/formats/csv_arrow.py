"""The shortcut for a large text file whose rows all have a cell for each column: Arrow reads it, up to its ending."""

import csv
import re
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from gainwood.tables.formats.charset import Text, all_bytes, blocks, open_bytes, open_for_arrow, size_of
from gainwood.tables.layout.grid import Bulk, may_be_no_data
from gainwood.tables.layout.header import Header, Row, filled
from gainwood.tables.spec import DecimalMark
from gainwood.tables.values.cells import (
    BLANKS,
    MISSING_TEXTS,
    NOT_AVAILABLE,
    Cells,
    ParsedText,
    head,
    may_contain,
    row_at,
    take_rows,
)
from gainwood.tables.values.numbers import read_number

_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?")
_FLOATS, _TEXTS, _REPEATED_TEXTS = pa.float64(), pa.string(), pa.dictionary(pa.int32(), pa.string())
_BLOCK_BYTES_PER_COLUMN = 100_000
_BLOCK_BYTES = (2**20, 2**24)
_END_BYTES = 2**20
_MOST_LINES_OF_ENDING = 10_000


class RegularBody:
    def __init__(
        self,
        text: Text,
        delimiter: str,
        header: Header,
        first_line: int,
        sample: list[Row],
        decimal: DecimalMark | None,
        *,
        bare_na: bool,
    ) -> None:
        names, self._bare_na = header.names, bare_na
        self._has_na = any("?" in row.cells for row in sample)  # Or it shows when the columns have been parsed.
        self._text, self._delimiter, self._header, self._first_line = text, delimiter, header, first_line
        with text.open() as file:
            above = [file.readline() for _ in range(self._first_line - 1)]
        self._start = text.start + len("".join(above).encode())
        self.ending, self._end = self._find_ending()  # Empty rows, and what may be totals and notes.
        # Arrow is faster without quotes, so try that if it may do. Many programs quote only the header.
        self._has_quotes = b'"' in text.head(self._start + _END_BYTES)[self._start - text.start :]
        rows = [row.cells for row in sample if len(row.cells) == len(names)]
        heads = [head([cells[at] for cells in rows], len(rows)) for at in range(len(names))]
        marks = [_mark_of_fractions(values) for values in heads]
        self._decimal: DecimalMark = decimal or ("," if marks.count(",") > marks.count(".") else ".")
        self._text_types = [_REPEATED_TEXTS if 2 * len(values) < len(rows) else _TEXTS for values in heads]
        self._types = [
            _FLOATS if mark == self._decimal else kind for mark, kind in zip(marks, self._text_types, strict=True)
        ]
        self._fits_sample = len(rows) == len(sample)

    def read(self) -> tuple[Bulk, int] | None:
        """The rows before the ending and the line that follows them, or None if some line needs the full rules."""
        if not self._fits_sample:
            return None
        # A float does not tell an empty cell from NA, and totals need their text.
        is_plain = not self.ending.strip(self._delimiter + "\r\n")
        columns = self._parse_with_any_quotes(self._types if is_plain else self._text_types)
        bulk = None if columns is None else self._bulk(columns)
        if bulk is None and is_plain and self._types != self._text_types:
            columns = self._parse(self._text_types)
            bulk = None if columns is None else self._bulk(columns)
        return bulk

    def _bulk(self, columns: list[Any]) -> tuple[Bulk, int] | None:
        lines = self._lines(columns)
        if lines is None:
            return None
        empty, copies = self._no_data(columns)
        written = self._lines_at(lines[empty])  # Arrow does not tell a blank line from a row of empty cells.
        has_floats = any(cells.type == _FLOATS for cells in columns)
        if has_floats and (len(copies) or any(line.strip(self._delimiter) for line in written)):
            return None
        if len(empty) and len(columns) == 1 and self._has_quotes:  # A quoted "" is a row there.
            return None
        is_data = np.ones(len(columns[0]), bool)
        is_data[empty] = is_data[copies] = False
        rows = np.flatnonzero(is_data)
        if not len(rows) or may_be_no_data(row_at(columns, int(rows[-1]))):
            return None
        cells: list[Cells] = [
            ParsedText(column, self._decimal, partial(self._text_of, at)) if column.type == _FLOATS else column
            for at, column in enumerate(columns)
        ]
        cells = cells if is_data.all() else [take_rows(column, rows) for column in cells]
        blank = np.array([not line and len(columns) > 1 for line in written], bool)
        return Bulk(cells, lines[rows], lines[empty[~blank]], lines[empty[blank]], lines[copies]), int(lines[-1])

    def _lines_at(self, numbers: NDArray[np.int64]) -> list[str]:
        is_wanted = np.zeros(numbers.max(initial=0), np.uint8)
        is_wanted[numbers - 1] = 1
        with self._text.open() as file:
            return [line.rstrip("\r\n") for line in compress(file, is_wanted.tobytes())]

    def _find_ending(self) -> tuple[str, int]:
        """The last lines that call for the full rules, and the byte at which they start."""
        size = size_of(self._text.source)
        with open_bytes(self._text.source) as file:
            file.seek(max(size - _END_BYTES, self._start))
            lines = file.read().splitlines(keepends=True)[1:]
        ending: list[str] = []
        for line in map(bytes.decode, reversed(lines[-_MOST_LINES_OF_ENDING:])):
            cells = next(csv.reader([line], delimiter=self._delimiter, skipinitialspace=True))
            is_note = len(cells) == 1 < len(self._header.names)
            if line.count('"') % 2 or (filled(cells) and not is_note and not may_be_no_data(cells)):
                break  # After an odd quote, the lines above may be within a cell.
            ending.append(line)
        text = "".join(reversed(ending))
        return text, size - len(text.encode())

    def _parse_with_any_quotes(self, types: list[Any]) -> list[Any] | None:
        columns = self._parse(types)
        if not self._has_quotes and (columns is None or _texts_contain(columns, b'"')):
            self._has_quotes = any(b'"' in block for block in blocks(self._text.source))
            return self._parse(types) if self._has_quotes else None
        return columns

    def _text_of(self, position: int) -> Any:
        columns = self._parse(self._text_types, only=position)
        assert columns is not None, "The file was read before."
        return columns[0]

    def _parse(self, types: list[Any], only: int | None = None) -> list[Any] | None:
        source, names = self._text.source, [str(position) for position in range(len(types))]
        block_size = int(np.clip(_BLOCK_BYTES_PER_COLUMN * len(types), *_BLOCK_BYTES))
        reading = arrow_csv.ReadOptions(
            column_names=names, block_size=block_size, use_threads=size_of(source) > block_size
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self._delimiter,
            quote_char='"' if self._has_quotes else False,
            newlines_in_values=self._has_quotes,
            ignore_empty_lines=False,
        )
        bare_na = self._bare_na and self._has_na
        converting = arrow_csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)),
            null_values=["NA"] if bare_na else list(MISSING_TEXTS | NOT_AVAILABLE),
            strings_can_be_null=bare_na,
            quoted_strings_can_be_null=not bare_na,
            decimal_point=self._decimal,
            include_columns=[] if only is None else [names[only]],
        )
        with open_for_arrow(source) as file:
            stream = file.get_stream(self._start, self._end - self._start)
            try:
                columns = arrow_csv.read_csv(stream, reading, parsing, converting).columns
            except pa.ArrowInvalid:
                return None
        if self._bare_na and not self._has_na and _texts_contain(columns, b"NA"):
            self._has_na = True
            return self._parse(types, only)
        return [
            _with_question_marks(cells) if cells.type != _FLOATS and cells.null_count else cells for cells in columns
        ]

    def _lines(self, columns: list[Any]) -> NDArray[np.int64] | None:
        """Where each row starts, and then the ending. None if a stray quote may have swallowed rows."""
        heights = np.ones(len(columns[0]), np.int64)
        if self._has_quotes and _texts_contain(columns, b"\n", b"\r", b' "'):
            if not self._is_well_quoted():
                return None
            for cells in columns:
                for line_end, sign in (("\n", 1), ("\r", 1), ("\r\n", -1)):
                    if _texts_contain([cells], line_end.encode()):
                        heights += sign * pc.count_substring(cells.cast(_TEXTS), line_end).to_numpy()
        return np.concatenate([[self._first_line], heights]).cumsum()

    def _is_well_quoted(self) -> bool:
        """Whether each quote that opens a cell is its first character, and each that closes one is its last."""
        ends = rf"\x{ord(self._delimiter):02x}\r\n"
        cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {ends}][^{ends}]*)?)'
        body = pa.array([all_bytes(self._text.source)[self._start : self._end]], pa.large_binary())
        return bool(pc.match_substring_regex(body, rf"^{cell}(?:[{ends}]{cell})*$")[0].as_py())

    def _no_data(self, columns: list[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows that are empty, and those that repeat the header. Among floats, those that may."""
        empty = _rows_holding(columns, [""] * len(columns))
        return empty, _rows_holding(columns, self._header.names) if self._header.is_unlike_data else empty[:0]


def _with_question_marks(text: Any) -> Any:
    """In place of its nulls, as the other reader has them."""
    if text.type == _TEXTS:
        return text.fill_null("?")
    chunks = [  # Arrow's own way decodes the dictionaries.
        pa.DictionaryArray.from_arrays(
            chunk.indices.fill_null(len(chunk.dictionary)), pa.concat_arrays([chunk.dictionary, pa.array(["?"])])
        )
        for chunk in text.chunks
    ]
    return pa.chunked_array(chunks)


def _rows_holding(columns: list[Any], texts: list[str]) -> NDArray[np.intp]:
    """Each column narrows them, the cheapest first, so most are never searched."""
    rows = np.arange(len(columns[0]))
    pairs = zip(columns, texts, strict=True)
    for cells, text in sorted(pairs, key=lambda pair: (pair[0].type != _FLOATS, pair[0].type == _TEXTS)):
        cells = cells if len(rows) == len(cells) else cells.take(rows)
        if cells.type != _FLOATS:
            rows = rows[pc.equal(pc.utf8_trim(cells.cast(_TEXTS), BLANKS), text).to_numpy()]
        elif not read_number(text):  # Otherwise any float could be it.
            rows = rows[cells.is_null().to_numpy()] if cells.null_count else rows[:0]
        if not len(rows):
            break
    return rows


def _texts_contain(columns: list[Any], *needles: bytes) -> bool:
    return any(may_contain(cells, *needles) for cells in columns if cells.type != _FLOATS)


def _mark_of_fractions(values: list[str]) -> DecimalMark | None:
    """The decimal mark, if these are plain numbers and one of them is surely a fraction, and so no code."""
    if all(value in NOT_AVAILABLE or _PLAIN_NUMBER.fullmatch(value) for value in values):
        for number in map(read_number, (value for value in values if not value.isdigit())):
            if number and number.proves and number.under(number.proves) % 1 > 0:
                return number.proves
    return None
