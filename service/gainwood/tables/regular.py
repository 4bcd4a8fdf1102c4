"""The shortcut for a large text file in which each line under the header is one row of data: Arrow reads it."""

import re
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from gainwood.tables.cells import BLANKS, MISSING_TEXTS, NOT_AVAILABLE, Cells, ParsedText, head, may_contain
from gainwood.tables.grid import may_be_no_data
from gainwood.tables.header import Row
from gainwood.tables.numbers import read_number
from gainwood.tables.spec import DecimalMark
from gainwood.tables.text import Text, blocks, open_bytes, open_for_arrow, size_of

_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?")
_FLOATS, _TEXTS, _REPEATED_TEXTS = pa.float64(), pa.string(), pa.dictionary(pa.int32(), pa.string())
_BLOCK_BYTES_PER_COLUMN = 100_000
_BLOCK_BYTES = (2**20, 2**24)
_END_BYTES = 2**20


class RegularBody:
    def __init__(
        self, text: Text, delimiter: str, names: list[str], sample: list[Row], decimal: DecimalMark | None
    ) -> None:
        self._text, self._delimiter, self._names, self._first_line = text, delimiter, names, sample[0].line
        self._has_quotes = b'"' in text.head(_END_BYTES)  # Arrow is faster without quotes, so try that if it may do.
        rows = [row.cells for row in sample if len(row.cells) == len(names)]
        heads = [head([cells[at] for cells in rows], len(rows)) for at in range(len(names))]
        marks = [_mark_of_fractions(values) for values in heads]
        self._decimal: DecimalMark = decimal or ("," if marks.count(",") > marks.count(".") else ".")
        self._text_types = [_REPEATED_TEXTS if 2 * len(values) < len(rows) else _TEXTS for values in heads]
        self._types = [
            _FLOATS if mark == self._decimal else kind for mark, kind in zip(marks, self._text_types, strict=True)
        ]
        self._fits_sample = len(rows) == len(sample)

    def read(self) -> tuple[list[Cells], range] | None:
        """The columns and the line of each row, or None if some line needs the full rules."""
        if not self._fits_sample:
            return None
        columns = self._parse(self._types)
        if not self._has_quotes and (columns is None or _texts_contain(columns, b'"')):
            self._has_quotes = any(b'"' in block for block in blocks(self._text.source))
            columns = self._parse(self._types) if self._has_quotes else None
        if columns is None and self._types != self._text_types:
            columns = self._parse(self._text_types)
        n_rows = 0 if columns is None else self._count_rows(columns)
        if columns is None or not n_rows:
            return None
        cells: list[Cells] = [
            ParsedText(column[:n_rows], self._decimal, partial(self._text_of, at, n_rows))
            if column.type == _FLOATS
            else column[:n_rows]
            for at, column in enumerate(columns)
        ]
        return cells, range(self._first_line, self._first_line + n_rows)

    def _text_of(self, position: int, n_rows: int) -> Any:
        columns = self._parse(self._text_types, only=position)
        assert columns is not None, "The file was read before."
        return columns[0][:n_rows]

    def _parse(self, types: list[Any], only: int | None = None) -> list[Any] | None:
        with self._text.open() as file:
            start = self._text.start + sum(len(file.readline().encode()) for _ in range(self._first_line - 1))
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
        converting = arrow_csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)),
            null_values=list(MISSING_TEXTS | NOT_AVAILABLE),  # For the floats only.
            decimal_point=self._decimal,
            include_columns=[] if only is None else [names[only]],
        )
        with open_for_arrow(source) as stream:
            stream.seek(start)
            try:
                return arrow_csv.read_csv(stream, reading, parsing, converting).columns  # type: ignore[no-any-return]
            except pa.ArrowInvalid:
                return None

    def _count_rows(self, columns: list[Any]) -> int:
        """Without the empty ones at the end; 0 if any other row may be no data, or may have been misquoted."""
        if self._has_quotes and _texts_contain(columns, b"\n", b"\r", b' "'):
            return 0
        suspects = self._empty_or_header(columns)
        n_rows = len(columns[0]) - len(suspects)
        if not n_rows or (len(suspects) and (suspects[0] < n_rows or not self._ends_in_empty_lines(len(suspects)))):
            return 0
        return 0 if may_be_no_data([cells[n_rows - 1].as_py() for cells in columns]) else n_rows

    def _empty_or_header(self, columns: list[Any]) -> Any:
        """The rows that may be either. Each column narrows them, the cheapest first, so most are never searched."""
        suspects = np.arange(len(columns[0]))
        cheapest_first = sorted(
            zip(columns, self._names, strict=True), key=lambda pair: (pair[0].type != _FLOATS, pair[0].type == _TEXTS)
        )
        for cells, name in cheapest_first:
            cells = cells if len(suspects) == len(cells) else cells.take(suspects)
            if cells.type == _FLOATS:
                if read_number(name):  # It could equal its column's name.
                    continue
                fits = cells.is_null()
            else:
                fits = pc.is_in(pc.utf8_trim(cells.cast(_TEXTS), BLANKS), pa.array(["", name]))
            suspects = suspects[fits.to_numpy()]
            if not len(suspects):
                break
        return suspects

    def _ends_in_empty_lines(self, n_lines: int) -> bool:
        with open_bytes(self._text.source) as file:
            file.seek(max(size_of(self._text.source) - _END_BYTES, 0))
            lines = file.read().splitlines()[1:]
        return len(lines) >= n_lines and not b"".join(lines[-n_lines:]).strip(self._delimiter.encode())


def _texts_contain(columns: list[Any], *needles: bytes) -> bool:
    return any(may_contain(cells, *needles) for cells in columns if cells.type != _FLOATS)


def _mark_of_fractions(values: list[str]) -> DecimalMark | None:
    """The decimal mark, if these are plain numbers and one of them is surely a fraction, and so no code."""
    if all(value in NOT_AVAILABLE or _PLAIN_NUMBER.fullmatch(value) for value in values):
        for number in map(read_number, (value for value in values if not value.isdigit())):
            if number and number.proves and number.under(number.proves) % 1 > 0:
                return number.proves
    return None
