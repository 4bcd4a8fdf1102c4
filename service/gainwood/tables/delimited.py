"""CSV and its kin. Arrow reads a large, regular file; Python's reader takes the rest, and can name a line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from gainwood.errors import InvalidTable
from gainwood.tables.cells import MISSING_TEXTS, NOT_AVAILABLE, Cells, ParsedText, head
from gainwood.tables.grid import Body, may_be_no_data, survey
from gainwood.tables.header import Header, Row
from gainwood.tables.numbers import proven_marks, read_number
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable, Reading
from gainwood.tables.spec import DecimalMark

SMALL_FILE_BYTES = 16_384
_DELIMITERS = "\t;|,"
_SAMPLE_BYTES = 262_144
_SAMPLE_LINES = 50
_BLOCK_BYTES = 4 * 2**20
_QUOTED = re.compile(r'(?<![^\t;|,\r\n ])"(?:[^"]|"")*+"')
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[\t;|,]*[\r\n]', re.IGNORECASE)
_PLAIN_FRACTION = re.compile(r"[+-]?[0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?")

csv.field_size_limit(2**31 - 1)  # The file's own limit bounds a cell.


class DelimitedText:
    """UTF-8 text. Given the `path` that holds the same bytes, it keeps no copy of them."""

    def __init__(self, text: bytes, path: Path | None, options: ReadOptions, reading: Reading, limits: Limits) -> None:
        self.source, self.size, self.options, self.limits = path or text, len(text), options, limits
        sample = text[:_SAMPLE_BYTES].decode(errors="ignore")
        self.declared = _SEPARATOR_LINE.match(sample)
        self.delimiter = options.delimiter or (
            self.declared[1] if self.declared else find_delimiter(sample, options.header_row)
        )
        self.reading = replace(reading, delimiter=self.delimiter)
        self.has_quotes = b'"' in text
        self.suits_arrow = self.size > SMALL_FILE_BYTES and self.delimiter.isascii() and self.delimiter != " "
        if self.size > limits.max_cells and not self.has_quotes:  # Otherwise the rows are counted as they are read.
            limits.check_shape(text.count(self.delimiter.encode()) + 1, 1)

    def read(self) -> RawTable:
        with self._open() as file:
            header, sample, rows = survey(self._rows(file), self.options.header_row, self.reading)
            body = Body(header, self.reading, self.limits)
            columns = self._regular_columns(header, sample) if self.suits_arrow and sample else None
            if columns is None:
                return body.read(rows)
        n_rows = len(columns[0].numbers if isinstance(columns[0], ParsedText) else columns[0])
        return body.table(columns, range(sample[0].line, sample[0].line + n_rows))

    def _open(self) -> io.TextIOWrapper:
        file: BinaryIO = self.source.open("rb") if isinstance(self.source, Path) else io.BytesIO(self.source)
        return io.TextIOWrapper(file, "utf-8", newline="")

    def _rows(self, file: io.TextIOWrapper) -> Iterator[Row]:
        record: list[str] = []

        def lines() -> Iterator[str]:
            for line in file:
                if len(line) > _SAMPLE_BYTES:
                    self.limits.check_shape(0, _QUOTED.sub("", line).count(self.delimiter))
                record.append(line)
                yield line
            record.append("")  # Only a quote that is still open asks for more.

        line = 1
        for cells in csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True):
            if len(record) > 1:
                self._check_quotes(record, line)
            elif cells == [""] and '"' not in record[0]:
                cells = []
            if line > 1 or not self.declared:
                yield Row(line, cells)
            line += len(record)
            record.clear()

    def _check_quotes(self, record: list[str], line: int) -> None:
        """A stray quote would swallow the rows after it."""
        text = re.sub(rf'" +(?=[{re.escape(self.delimiter)}\r\n])', '"', "".join(record))
        try:
            list(
                csv.reader(io.StringIO(text, newline=""), delimiter=self.delimiter, skipinitialspace=True, strict=True)
            )
        except csv.Error:
            raise InvalidTable(
                f"A quote on line {line} opens a cell and nothing closes it. Close it, or double a quote that is part of the text.",
                line=line,
            ) from None

    def _regular_columns(self, header: Header, sample: list[Row]) -> list[Cells] | None:
        """The columns, if every line under the header is one row of data."""
        width = len(header.names)
        if any(len(row.cells) != width for row in sample):
            return None
        heads = [head([row.cells[at] for row in sample], len(sample)) for at in range(width)]
        marks = [_mark_of_fractions(values) for values in heads]
        mark: DecimalMark = self.options.decimal or ("," if marks.count(",") > marks.count(".") else ".")
        repetitive = pa.dictionary(pa.int32(), pa.string())
        text_types = [repetitive if 2 * len(set(values)) < len(sample) else pa.string() for values in heads]
        types = [pa.float64() if own == mark else kind for own, kind in zip(marks, text_types, strict=True)]
        parse = partial(self._parse, sample[0].line - 1, mark)
        columns = parse(types) or (parse(text_types) if types != text_types else None)
        n_rows = None if columns is None else self._count_regular_rows(columns, header.names)
        if columns is None or n_rows is None:
            return None

        def text(position: int) -> Any:
            return parse(text_types, position)[0][:n_rows]  # type: ignore[index]

        return [
            ParsedText(cells[:n_rows], mark, partial(text, at)) if cells.type == pa.float64() else cells[:n_rows]
            for at, cells in enumerate(columns)
        ]

    def _parse(
        self, n_lines_above: int, mark: DecimalMark, types: list[Any], only: int | None = None
    ) -> list[Any] | None:
        with self._open() as file:
            start = sum(len(file.readline().encode()) for _ in range(n_lines_above))
        names = [str(position) for position in range(len(types))]
        reading = arrow_csv.ReadOptions(
            column_names=names, block_size=_BLOCK_BYTES, use_threads=self.size > _BLOCK_BYTES
        )
        parsing = arrow_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=self.has_quotes, ignore_empty_lines=False)
        converting = arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=dict(zip(names, types, strict=True)),
            null_values=list(MISSING_TEXTS | NOT_AVAILABLE),
            decimal_point=mark,
            include_columns=[] if only is None else [names[only]],
        )
        with pa.OSFile(str(self.source)) if isinstance(self.source, Path) else pa.BufferReader(self.source) as stream:
            stream.seek(start)
            try:
                table = arrow_csv.read_csv(stream, reading, parsing, converting)
            except pa.ArrowInvalid:
                return None
        self.limits.check_shape(table.num_rows, 1)
        return table.columns  # type: ignore[no-any-return]

    def _count_regular_rows(self, columns: list[Any], names: list[str]) -> int | None:
        """Without the empty ones at the end. None if any other needs the full rules."""
        texts = [cells for cells in columns if cells.type != pa.float64()]
        if self.has_quotes and any(_rows_matching(cells, r'[\r\n]|^ +"').any() for cells in texts):
            return None
        # Each column narrows the rows that could be empty or copy the header, so most are never searched.
        suspects = np.arange(len(columns[0]))
        for cells, name in sorted(zip(columns, names, strict=True), key=lambda pair: pair[0].type == pa.string()):
            cells = cells if len(suspects) == len(cells) else cells.take(suspects)
            is_float, literal = cells.type == pa.float64(), "".join(rf"\x{{{ord(letter):x}}}" for letter in name[:100])
            suspects = suspects[
                cells.is_null().to_numpy()
                if is_float
                else _rows_matching(cells, rf"^[\s\pZ]*({literal}|$)" if name else r"^[\s\pZ]*$")
            ]
            if not len(suspects):
                break
        n_rows = len(columns[0]) - len(suspects)
        if len(suspects) and (suspects[0] < n_rows or not self._ends_in_empty_lines(len(suspects))):
            return None
        last = [cells[n_rows - 1].as_py() for cells in columns]
        return None if may_be_no_data(last) else n_rows

    def _ends_in_empty_lines(self, n_lines: int) -> bool:
        with self._open() as file:
            file.buffer.seek(max(self.size - _SAMPLE_BYTES, 0))
            lines = file.buffer.read().splitlines()[1:]
        return len(lines) >= n_lines and not b"".join(lines[-n_lines:]).strip(self.delimiter.encode())


def _rows_matching(cells: Any, pattern: str) -> Any:
    if pa.types.is_dictionary(cells.type):
        found = [pc.match_substring_regex(chunk.dictionary, pattern).take(chunk.indices) for chunk in cells.chunks]
        return pa.chunked_array(found, pa.bool_()).to_numpy()
    return pc.match_substring_regex(cells, pattern).to_numpy()


def _mark_of_fractions(values: list[str]) -> DecimalMark | None:
    """The decimal mark of plain numbers that are surely no codes."""
    values = [value for value in values[:_SAMPLE_LINES] if value not in NOT_AVAILABLE]
    marks = proven_marks(values) if all(map(_PLAIN_FRACTION.fullmatch, values)) else None
    if not marks or len(marks) > 1:
        return None
    mark = marks.pop()
    return mark if any(number.under(mark) % 1 for number in map(read_number, values) if number) else None


def find_delimiter(sample: str, header_row: int | None) -> str:
    lines = [
        line
        for line in re.split("\r\n?|\n", _QUOTED.sub("q", sample), maxsplit=(header_row or 0) + 2 * _SAMPLE_LINES)[
            max((header_row or 0) - 1, 0) :
        ][: 2 * _SAMPLE_LINES]
        if line.strip()
    ]
    counts = Counter({mark: sum(mark in line for line in lines) for mark in _DELIMITERS})
    if (
        len(lines) > 1
        and not any(mark in lines[0] for mark in _DELIMITERS)
        and all(read_number(line.strip()) for line in lines[1:])
    ):
        return ";" if counts[","] else ","  # One column, whose commas are in its numbers.
    most = max(counts.values())
    candidates = [mark for mark in _DELIMITERS if counts[mark] == most]
    if not most or (2 * most < len(lines) and not any(mark in lines[0] for mark in candidates)):
        return min(",;\t|", key=counts.__getitem__)
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv  # Slow to import, and seldom needed.

    dialect = clevercsv.Detector().detect("\n".join(lines[-_SAMPLE_LINES:])[:SMALL_FILE_BYTES], delimiters=candidates)
    return str(dialect.delimiter) if dialect and dialect.delimiter else candidates[0]
